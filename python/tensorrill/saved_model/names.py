"""The standard names of a SavedModel's files, collections, tags and signatures."""

from tensorrill.framework.exports import export_value

ASSETS_DIRECTORY = "assets"
ASSETS_KEY = "saved_model_assets"
LEGACY_INIT_OP_KEY = "legacy_init_op"
MAIN_OP_KEY = "saved_model_main_op"
SAVED_MODEL_FILENAME_PB = "saved_model.pb"
SAVED_MODEL_FILENAME_PBTXT = "saved_model.pbtxt"
SAVED_MODEL_SCHEMA_VERSION = 1
VARIABLES_DIRECTORY = VARIABLES_FILENAME = "variables"

GPU = "gpu"
SERVING = "serve"
TPU = "tpu"
TRAINING = "train"

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
CLASSIFY_INPUTS = PREDICT_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES = "classes"
CLASSIFY_OUTPUT_SCORES = "scores"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"

for _name, _value in list(globals().items()):
    if _name.isupper():
        _is_signature = _name.startswith(("DEFAULT", "CLASSIFY", "PREDICT", "REGRESS"))
        _group = "signature_constants" if _is_signature else "constants" if "_" in _name else "tag_constants"
        export_value(_value, f"saved_model.{_name}", f"saved_model.{_group}.{_name}")

# Not a real signature: its one output names the op to run after restoring.
INIT_OP_SIGNATURE_KEY = "__saved_model_init_op"
