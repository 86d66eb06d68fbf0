"""The version that we follow, and the switches by which programs ask for 1.x behaviour."""

from tensorrill.framework.exports import export, export_value, namespace
from tensorrill.ops.variables import disable_resource_variables

TENSORFLOW_VERSION = "1.15.5"

export_value(TENSORFLOW_VERSION, "VERSION", "version.VERSION")
export_value(namespace(""), "compat.v1")


@export("executing_eagerly")
def executing_eagerly() -> bool:
    return False


@export(
    "disable_eager_execution", "disable_control_flow_v2", "disable_tensor_equality", "disable_v2_tensorshape"
)
def keep_v1_behavior() -> None:
    """Asks for what always holds here: graphs, with the tensors, shapes and control flow of 1.x."""


@export("disable_v2_behavior")
def disable_v2_behavior() -> None:
    """Resource variables are the only part of 2.x behaviour that can have been turned on."""
    disable_resource_variables()
