"""Gives each selector's docstring the parameters and attributes that its base classes describe."""

import re
from inspect import cleandoc

INHERITED = ("Parameters", "Attributes")
HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^\S.*(?:\n +.*)*", re.MULTILINE)  # "name : type", and the indented lines below it


def with_inherited_entries(cls: type) -> str:
    """The NumPy-style docstring of `cls`. Where it describes a name itself, its own words stand."""
    summary, sections = _split(cls)
    owners = [owner for owner in cls.__mro__ if owner is cls or owner.__module__.startswith("nanselect.")]
    merged = {}
    for title in INHERITED:
        entries: dict[str, str] = {}
        for owner in owners:
            for entry in ENTRY.findall(_split(owner)[1].get(title, "")):
                entries.setdefault(re.split(r"\s*[:\n]", entry)[0], entry)
        # A search's own options come before those of all searches, and k, which everyone needs, before both.
        merged[title] = "\n".join(entries[name] for name in sorted(entries, key=lambda name: name != "k"))
    # How a family treats gaps is said once, in its base class.
    if notes := next(filter(None, (_split(owner)[1].get("Notes") for owner in owners)), None):
        merged["Notes"] = notes
    merged |= {title: text for title, text in sections.items() if title not in INHERITED}
    return "\n\n".join([summary, *(f"{title}\n{'-' * len(title)}\n{text}" for title, text in merged.items())]) + "\n"


def _split(cls: type) -> tuple[str, dict[str, str]]:
    summary, *rest = HEADING.split(cleandoc(cls.__doc__ or ""))
    return summary.strip(), {title: text.strip() for title, text in zip(rest[::2], rest[1::2], strict=True)}
