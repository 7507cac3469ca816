"""What the selectors that run another selector have in common."""

from typing import Any

from nanselect.selectors.base import Selector
from nanselect.selectors.estimators import seeded
from nanselect.selectors.options import Tunable
from nanselect.selectors.registry import make_selector


class _TasksOfInner:
    """`tasks` for a wrapper: those of the selector inside it, or on the class those of the default."""

    def __get__(self, wrapper: "Wrapping | None", owner: type) -> tuple[str, ...]:
        return Selector.tasks if wrapper is None else getattr(wrapper._inner(), "tasks", Selector.tasks)


class Wrapping(Tunable):
    """`selector` is a selector or the name of one."""

    tasks = _TasksOfInner()  # type: ignore[assignment]

    selector: Any = None

    def _inner(self) -> Any:
        return make_selector(self.selector) if isinstance(self.selector, str) else self.selector

    def _quiet_inner(self, seed: int) -> Any:
        inner = self._inner()
        return seeded(inner, seed).set_params(progress=False) if hasattr(inner, "progress") else inner

    def _task(self) -> str:
        inner = self._inner()
        return inner._task() if self.task == "auto" and isinstance(inner, Selector) else self.task
