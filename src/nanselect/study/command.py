"""The command that repeats a study."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from typing import Any

from nanselect.tables.options import MARK_NAMES

MARK_PARAMETERS = ("separator", "decimal")


def as_command(parameters: dict[str, Any]) -> str:
    pairs = ",".join(_pairs(parameters))
    quoted = subprocess.list2cmdline([pairs]) if os.name == "nt" else shlex.quote(pairs)
    return f"kedro run --params {quoted}"


def as_call(parameters: dict[str, Any], frames: Sequence[str]) -> str:
    """For a study of a data frame or of objects, which no command line can name."""
    arguments = [repr(parameters["input"]) if "input" in parameters else "frame"]
    arguments += [f"{name}={value!r}" for name, value in parameters.items() if name != "input"]
    arguments += [f"{name}={name}" for name in frames if name != "input"]
    return f"run_study({', '.join(arguments)})"


def _pairs(parameters: dict[str, Any], prefix: str = "") -> list[str]:
    pairs = []
    for name, value in parameters.items():
        if isinstance(value, dict):
            pairs += _pairs(value, f"{prefix}{name}.")
        elif prefix and not isinstance(value, str):  # a selector's options are read as YAML
            pairs.append(f"{prefix}{name}={json.dumps(value)}")
        else:
            pairs.append(f"{prefix}{name}={_as_typed(name, value)}")
    return pairs


def _as_typed(name: str, value: Any) -> str:
    if value is None:
        return "null"
    if name in MARK_PARAMETERS and value in MARK_NAMES:
        return MARK_NAMES[value]
    text = ";".join(map(str, value)) or "[]" if isinstance(value, list) else str(value)
    needs_quotes = isinstance(value, str | list) and value and re.search(r"""^[\s'"\[]|,|\s$|^null$""", text)
    if not needs_quotes:
        return text
    return "'" + text.replace("'", "''") + "'" if '"' in text else f'"{text}"'
