"""Makes `import tensorflow` give tensorrill."""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from tensorrill.compat.behavior import TENSORFLOW_VERSION
from tensorrill.compat.private_modules import PRIVATE_MODULES
from tensorrill.framework import messages
from tensorrill.framework.exports import Namespace, export, export_value, namespace

_ROOT = "tensorflow"


def _module(name: str, look_up: Callable[[str], Any]) -> ModuleType:
    """A package whose attributes come from `look_up`, or are its submodules."""
    module = ModuleType(name)
    vars(module).update(__path__=[], __spec__=ModuleSpec(name, None, is_package=True), __package__=name)

    def get(attribute: str) -> Any:
        try:
            return look_up(attribute)
        except AttributeError:
            if _maker(f"{name}.{attribute}") is not None:
                return import_module(f"{name}.{attribute}")
        raise AttributeError(f"tensorrill does not provide tf{name.removeprefix(_ROOT)}.{attribute}")

    vars(module)["__getattr__"] = get
    return module


def _root_module() -> ModuleType:
    """Like `tensorrill` itself, but with TensorFlow's version."""
    source = namespace("")
    module = _module(_ROOT, partial(getattr, source))
    vars(module).update({name: value for name, value in vars(source).items() if not name.startswith("_")})
    vars(module).update(__version__=TENSORFLOW_VERSION, __file__=source.__file__, __dir__=source.__dir__)
    return module


def _private_module(name: str, sources: tuple[str, ...]) -> ModuleType:
    def look_up(attribute: str) -> Any:
        for source in () if attribute.startswith("__") else sources:
            module = import_module(source)
            if hasattr(module, attribute):
                return getattr(module, attribute)
        raise AttributeError(attribute)

    return _module(name, look_up)


def _message_module(name: str, file: Any) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(messages.contents(file))
    return module


def _maker(name: str) -> Callable[[], ModuleType] | None:
    """What makes the module `tensorflow.…`, if we provide it."""
    path = name.removeprefix(_ROOT + ".")
    found: Any = namespace("")
    for part in path.split("."):
        found = vars(found).get(part) if isinstance(found, ModuleType) else None
    if isinstance(found, Namespace) or found is sys.modules[_ROOT]:
        return lambda: found
    if path in PRIVATE_MODULES or any(known.startswith(path + ".") for known in PRIVATE_MODULES):
        return partial(_private_module, name, PRIVATE_MODULES.get(path, ()))
    if path.endswith("_pb2"):
        file = messages.find_file(name.removesuffix("_pb2").replace(".", "/") + ".proto")
        return None if file is None else partial(_message_module, name, file)
    return None


class _InstallWhenUnpickled:
    def __reduce__(self) -> tuple[Any, ...]:
        return install_as_tensorflow, ()


def _install_in_children(spawn: Any) -> None:
    """A spawned child unpickles its preparation data before it imports the program's main module."""
    prepare = spawn.get_preparation_data
    spawn.get_preparation_data = lambda name: {**prepare(name), "tensorrill": _InstallWhenUnpickled()}


def _spec_that_installs_in_children(name: str, path: Any) -> ModuleSpec | None:
    """Waits for the program to import `multiprocessing.spawn`, which is too slow to import up front."""
    spec: Any = PathFinder.find_spec(name, path)
    if spec is not None:
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            _install_in_children(module)

        spec.loader.exec_module = exec_module
    return spec


class _Finder:
    """Finds and loads the submodules of `tensorflow`."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name == "multiprocessing.spawn":
            return _spec_that_installs_in_children(name, path)
        if not name.startswith(_ROOT + "."):
            return None
        make = _maker(name)
        if make is None and path:
            # The parent is one of our source packages, whose files must not load a second time.
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        loader: Any = self
        return None if make is None else ModuleSpec(name, loader, loader_state=make, is_package=True)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        # Replacing the entry leaves the name and spec of a shared namespace as they are.
        made = sys.modules[module.__name__] = module.__spec__.loader_state()
        # Python looks for submodules only in a package.
        vars(made).setdefault("__path__", [])
        made.__spec__ = made.__spec__ or module.__spec__


_finder = _Finder()


@export("install_as_tensorflow")
def install_as_tensorflow() -> None:
    """Makes `import tensorflow` give tensorrill, for the rest of this process."""
    if _finder in sys.meta_path:
        return
    if sys.modules.get(_ROOT) is not None:
        raise RuntimeError(
            "TensorFlow is already imported. Call install_as_tensorflow() before anything imports it; "
            "in a notebook, restart the kernel first."
        )
    messages.share_with_other_packages()
    sys.modules[_ROOT] = _root_module()
    export_value(sys.modules[_ROOT], "compat.v1")
    sys.meta_path.insert(0, _finder)
    if "multiprocessing.spawn" in sys.modules:
        _install_in_children(sys.modules["multiprocessing.spawn"])
