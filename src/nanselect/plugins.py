"""Selectors and models from outside the package."""

from pkgutil import resolve_name
from typing import Any

from nanselect.errors import InputError


def is_dotted_path(name: object) -> bool:
    """No name of ours has a dot in it."""
    return isinstance(name, str) and "." in name


def import_plugin(path: str) -> Any:
    """The class, function or object at a dotted path, such as `sklearn.neighbors.KNeighborsClassifier`."""
    try:
        return resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"{path!r} cannot be imported: {error}. Is its package installed, or on PYTHONPATH?") from None
