"""Groups of parameters, with one plain error for a wrong one."""

import textwrap
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from nanselect.errors import InputError, unknown

LONGEST_SHOWN = 60  # characters of a wrong value, which may be a whole column


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def of(cls, parameters: dict[str, Any]) -> Self:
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
        shown = textwrap.shorten(repr(parameters[name]), LONGEST_SHOWN, placeholder=" ...")
        raise InputError(f"Bad parameter {name}={shown}: {reason[0].lower()}{reason[1:]}.")

    def part(self, group: type[BaseModel]) -> dict[str, Any]:
        return self.model_dump(include=set(group.model_fields))
