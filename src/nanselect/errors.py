"""The error for mistakes that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_LISTED = 8


class InputError(ValueError):
    """Bad data or settings. The message is one line that names the cause."""


class NoCompleteRows(InputError):
    """Deleting the rows with gaps leaves nothing to learn from. In a study that is a finding, not a fault."""


def unknown(what: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    spellings = {str(option).casefold(): str(option) for option in known}
    if nearest := get_close_matches(str(name).casefold(), spellings, n=1, cutoff=0.5):
        return InputError(f"Unknown {what} {name!r}. Did you mean {spellings[nearest[0]]!r}?")
    listed = ", ".join(repr(option) for option in list(spellings.values())[:MAX_LISTED])
    if len(spellings) > MAX_LISTED:
        listed += f" and {len(spellings) - MAX_LISTED:,} more"
    return InputError(f"Unknown {what} {name!r}." + (f" Choose from {listed}." if listed else ""))
