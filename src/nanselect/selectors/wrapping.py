"""What the selectors that run another selector have in common."""

from typing import Any

from nanselect.selectors.base import Selector
from nanselect.selectors.estimators import seeded
from nanselect.selectors.options import Tunable
from nanselect.selectors.registry import make_selector


class _TasksOfInner:
    """`tasks` for a wrapper: those of the selector inside it, or on the class those of the default."""

    def __get__(self, wrapper: "UsesSelector | None", owner: type) -> tuple[str, ...]:
        return Selector.tasks if wrapper is None else wrapper._inner().tasks


class UsesSelector(Tunable):
    """`selector` is a selector or the name of one."""

    tasks = _TasksOfInner()  # type: ignore[assignment]
    allows_for_kept = True  # the selector inside sees to it

    selector: Any = None

    def _inner(self) -> Selector:
        return self.selector if isinstance(self.selector, Selector) else make_selector(self.selector)

    def _quiet_inner(self, seed: int) -> Selector:
        inner = self._inner()
        return seeded(inner, seed).set_params(progress=False) if hasattr(inner, "progress") else inner

    def _check_options(self) -> None:
        self._inner()._check_options()

    def _task(self) -> str:
        return self._inner()._task() if self.task == "auto" else self.task

    def _needs_text(self) -> bool:
        return self._inner()._needs_text()
