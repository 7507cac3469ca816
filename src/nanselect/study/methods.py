"""Selectors from outside the package, among a study's settings."""

import re
from itertools import count
from typing import Any

from nanselect.plugins import is_dotted_path
from nanselect.study.parameter_types import as_list

AFTER = "_after_"  # anova_after_knn
METHOD_OPTIONS = ("selector", "estimator", "score_func")  # the options that can name other code
PLAIN_VALUES = (str, int, float, list, tuple, dict, type(None))


def label_plugins(parameters: dict[str, Any]) -> dict[str, Any]:
    """A dotted path or an object in `selectors` becomes a label, its last name, whose options give the method.

    A label is what names a selector in result files, in the DAG and in `selector_options`.
    """
    options = parameters.get("selector_options", {})
    try:
        selectors = as_list(parameters.get("selectors", []))
    except ValueError:
        return parameters  # the parameter's own check names the fault
    if not any(map(_is_plugin, selectors)) or not isinstance(options, dict):
        return parameters
    options = dict(options)
    labels = [selector for selector in selectors if not _is_plugin(selector)]
    for place, selector in enumerate(selectors):
        if _is_plugin(selector):
            name = _last_name(selector)
            numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
            label = next(each for each in numbered if each not in labels)
            labels.insert(place, label)
            options[label] = {**options.get(label, {}), "method": selector}
    return parameters | {"selectors": labels, "selector_options": options}


def methods_in(method: Any, options: dict[str, Any]) -> list[Any]:
    """A selector, and whatever else in its options is code."""
    code = [value for name, value in options.items() if name in METHOD_OPTIONS or not isinstance(value, PLAIN_VALUES)]
    return [method, *(value for value in code if value is not None)]


def _is_plugin(selector: Any) -> bool:
    return is_dotted_path(selector) or hasattr(selector, "fit")


def _last_name(selector: Any) -> str:
    if isinstance(selector, str):
        return re.sub(r"\W", "_", selector.rpartition(".")[2])
    return getattr(selector, "__name__", type(selector).__name__)
