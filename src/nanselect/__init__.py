"""Feature selection for tables that are wide and full of gaps."""

from importlib import import_module
from typing import Any

# Loaded on first use: every Kedro command and every worker imports this package.
_HOMES = {
    "InputError": "nanselect.errors",
    "NNFSSelector": "nanselect.selectors.neural.nnfs",
    "make_selector": "nanselect.selectors.registry",
    "read_table": "nanselect.tables.reading",
    "run_study": "nanselect.study.run",
    "simulate_missing": "nanselect.missingness.simulation",
}
__all__ = ["InputError", "NNFSSelector", "make_selector", "read_table", "run_study", "simulate_missing"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nanselect' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
