"""Which tensors of a model go in and come out."""

from typing import Any, NamedTuple

from tensorrill.cli.model import Model
from tensorrill.graph_util.subgraphs import node_name, reachable
from tensorrill.saved_model.names import DEFAULT_SERVING_SIGNATURE_DEF_KEY, INIT_OP_SIGNATURE_KEY

# Nodes that serve training, saving or summaries have these in their op's name, or read a node that has.
_UPKEEP = (
    "Assign",
    "Apply",
    "Assert",
    "Enqueue",
    "Grad",
    "Initialize",
    "NoOp",
    "Restore",
    "Save",
    "Summary",
    "QueueClose",
    "QueueSize",
)
_IDLE = (
    "Const",
    "Placeholder",
    "PlaceholderWithDefault",
    "ReadVariableOp",
    "Exit",
    "Switch",
    "VariableV2",
    "Variable",
    "VarHandleOp",
)


class Interface(NamedTuple):
    """Each maps a key to a tensor's name."""

    inputs: dict[str, str]
    outputs: dict[str, str]


def signatures_of(model: Model) -> dict[str, Any]:
    return {
        key: each
        for key, each in sorted(model.meta_graph.signature_def.items())
        if key != INIT_OP_SIGNATURE_KEY
    }


def tensor_names(infos: Any) -> dict[str, str]:
    """A sparse tensor has a key for each of its parts."""
    names = {}
    for key, info in sorted(infos.items()):
        parts = {
            f"{key}/{field.name.removesuffix('_tensor_name')}": name
            for field, name in info.coo_sparse.ListFields()
        }
        names.update(parts or {key: info.name})
    return names


def _likely_outputs(nodes: Any) -> list[str]:
    """The last nodes that only compute."""
    readers: dict[str, list[str]] = {}
    for node in nodes:
        for name in node.input:
            readers.setdefault(node_name(name), []).append(node.name)
    upkeep = {node.name for node in nodes if any(word in node.op for word in _UPKEEP) and node.op != "Assert"}
    upkeep = reachable(readers, upkeep | {node.name for node in nodes if "gradients" in node.name})
    fed = reachable(readers, [node.name for node in nodes if node.op.startswith("Placeholder")])
    last = [
        node.name
        for node in nodes
        if node.name not in upkeep
        and node.op not in (*_IDLE, "Assert")
        and not node.name.endswith(("/read", "/switch_t", "/switch_f"))
        and upkeep.issuperset(readers.get(node.name, ()))
    ]
    return [name for name in last if name in fed] or [name for name in last if name not in readers]


def interface_of(model: Model, signature: str | None = None) -> Interface:
    """That of a signature. Without one, the placeholders and a guess at the outputs."""
    nodes, signatures = model.graph_def.node, signatures_of(model)
    if signature is None and signatures:
        default = DEFAULT_SERVING_SIGNATURE_DEF_KEY
        signature = default if default in signatures else next(iter(signatures))
    if signature is not None:
        if signature not in signatures:
            raise ValueError(
                f"{model.path} has no signature {signature!r}. It has: {', '.join(signatures) or 'none'}."
            )
        return Interface(
            tensor_names(signatures[signature].inputs), tensor_names(signatures[signature].outputs)
        )
    savers = {node.name.rpartition("/")[0] + "/" for node in nodes if node.op in ("SaveV2", "SaveSlices")}
    nodes = [node for node in nodes if not node.name.startswith(tuple(savers))]
    inputs = [node.name for node in nodes if node.op.startswith("Placeholder")]
    return Interface(*({name: f"{name}:0" for name in side} for side in (inputs, _likely_outputs(nodes))))


def needed_nodes(graph_def: Any, fetches: list[str], feeds: list[str]) -> set[str]:
    """What is left after pruning. A fed node is among them, but not what it reads."""
    fed = {name.removesuffix(":0") for name in feeds}
    edges = {
        node.name: [node_name(name) for name in node.input if name.removesuffix(":0") not in fed]
        for node in graph_def.node
    }
    for name in map(node_name, [*fetches, *feeds]):
        if name not in edges:
            raise ValueError(
                f"The graph has no node named {name!r}. `tensorrill inspect` lists its inputs and outputs."
            )
    computed = [node_name(name) for name in fetches if name.removesuffix(":0") not in fed]
    return reachable(edges, computed) | set(map(node_name, feeds))
