"""Each thread's stacks of default graphs and sessions."""

import threading
from typing import Any, Generic, TypeVar

from tensorrill.framework.exports import export

_T = TypeVar("_T")


class _Defaults(threading.local):
    def __init__(self) -> None:
        self.graphs: list[Any] = []
        self.sessions: list[Any] = []
        # The default while `graphs` is empty; made on first use.
        self.base_graph: Any = None


defaults = _Defaults()


class AsDefault(Generic[_T]):
    """Keeps a value on one of the stacks. It may be left out of order, or from another thread."""

    def __init__(self, stack_name: str, value: _T) -> None:
        self._stack_name = stack_name
        self._value = value

    def __enter__(self) -> _T:
        self._stack = getattr(defaults, self._stack_name)
        self._stack.append(self._value)
        return self._value

    def __exit__(self, *exception: object) -> None:
        stack = self._stack
        for position in range(len(stack) - 1, -1, -1):
            if stack[position] is self._value:
                del stack[position]
                return


def default_session(session: _T) -> AsDefault[_T]:
    return AsDefault("sessions", session)


@export("get_default_session")
def get_default_session() -> Any:
    """This thread's innermost default session, or None."""
    sessions = defaults.sessions
    return sessions[-1] if sessions else None
