"""The kinds of value that parameters take, and one plain error for a wrong one."""

import os
import re
from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from nanselect.errors import InputError, unknown

URL = re.compile(r"[a-z][a-z0-9+.-]+(://|::)", re.IGNORECASE)  # two letters at least: C: is a drive


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls, parameters: dict[str, Any]) -> Self:
        """None stands for the default."""
        given = {name: value for name, value in parameters.items() if value is not None or name not in cls.model_fields}
        try:
            return cls(**given)
        except ValidationError as error:
            fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        if fault["type"] == "extra_forbidden":
            raise unknown("parameter", fault["loc"][0], cls.model_fields)
        if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
            raise cause
        name = str(fault["loc"][0])
        reason = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"Bad parameter {name}={parameters[name]!r}: {reason[0].lower()}{reason[1:]}.")

    def part(self, group: type[BaseModel]) -> dict[str, Any]:
        return self.model_dump(include=set(group.model_fields))


def among(what: str, known: Iterable[str]) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise unknown(what, name, known)
        return name

    return AfterValidator(check)


def _no_truth_value(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a whole number")
    return value


def _listed(value: Any) -> Any:
    """A list, "a;b;c", "a,b,c" or one bare value. Not for names of columns, which can hold a comma."""
    if isinstance(value, str):
        entries = [entry.strip() for entry in re.split("[;,]", value) if entry.strip()]
    elif isinstance(value, list | tuple | range) or getattr(value, "ndim", None) == 1:
        entries = list(value)
    else:
        entries = [value]
    return list(dict.fromkeys(entries))


def _local(path: Any) -> str:
    if URL.match(str(path)):
        raise ValueError(
            "give a local path, not a URL. To read from elsewhere, name a dataset in the catalog or pass a data frame"
        )
    return str(path)


def _column(value: Any) -> Any:
    """In YAML, a column called 1.5 arrives as a number."""
    return str(value) if isinstance(value, bool | float | os.PathLike) else value


Auto = BeforeValidator(lambda value: None if isinstance(value, str) and value == "auto" else value)
Listed = BeforeValidator(_listed)
Count = Annotated[int, Field(ge=1), BeforeValidator(_no_truth_value)]
Rate = Annotated[float, Field(ge=0, lt=1)]
Label = Annotated[str, Field(pattern=r"^[\w-]+$")]  # part of a dataset's name and of its path
Text = Annotated[str, BeforeValidator(str)]
Location = Annotated[str, BeforeValidator(_local)]
Column = Annotated[str | int | None, BeforeValidator(_column)]
