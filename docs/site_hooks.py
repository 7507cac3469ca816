"""Adds to the documentation site what is not in docs/: the README, the notebooks and the API reference."""

import re
from functools import cached_property
from inspect import isclass, isfunction
from pathlib import Path

from mkdocs.structure.files import File

import nanselect

PROJECT = Path(__file__).parents[1]
BESIDE_DOCS = ("CHANGELOG.md", "LICENSE", "notebooks/*.ipynb")


def on_files(files, config):
    readme = (PROJECT / "README.md").read_text(encoding="utf-8")
    files.append(File.generated(config, "index.md", content=readme.replace("](docs/", "](")))
    files.append(File.generated(config, "api.md", content=api_reference()))
    for path in (path for pattern in BESIDE_DOCS for path in PROJECT.glob(pattern)):
        files.append(File.generated(config, path.relative_to(PROJECT).as_posix(), abs_src_path=str(path)))
    return files


def on_page_markdown(markdown, **_):
    """On the site, the pages of docs/ are at the top."""
    return re.sub(r"\]\(\.\./(docs/)?", "](", markdown).replace("](README.md", "](index.md")


def api_reference():
    """Functions first, then classes."""
    public = sorted((getattr(nanselect, name) for name in nanselect.__all__), key=isclass)
    entries = [entry(each) for each in public]
    return "\n\n".join(["# API reference", "Import each of these from `nanselect`.", *entries])


def entry(public):
    """With a class's own methods and properties. Its docstring explains the other attributes."""
    members = vars(public) if isclass(public) else {}
    methods = [
        name for name, each in members.items() if isfunction(each) or isinstance(each, property | cached_property)
    ]
    shown = [name for name in methods if not name.startswith("_")]
    return f"::: {public.__module__}.{public.__name__}\n    options:\n      members: {shown}"
