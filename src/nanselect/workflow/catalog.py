"""Turns the catalog's templates into entries for each study of a run."""

from pathlib import Path
from typing import Any

from nanselect.tables.options import ReadOptions
from nanselect.workflow.study import Study

Entries = dict[str, dict[str, Any]]


def expand(entries: Entries, studies: list[Study], comparison_folder: Path | None) -> Entries:
    """An entry that names a `stage` exists once for each study; one with {selector}, for each of its selectors too."""
    catalog = {}
    for pattern, template in entries.items():
        entry = dict(template)
        stage = entry.pop("stage", None)
        if stage is None:
            catalog[pattern] = entry
        elif stage == "comparison" and comparison_folder is not None:
            catalog[pattern] = entry | {"filepath": str(comparison_folder / entry["filepath"])}
        elif stage != "comparison":
            for study in studies:
                for selector in (study.settings.selectors or []) if "{selector}" in pattern else [""]:
                    name = study.prefix + pattern.replace("{selector}", selector)
                    catalog[name] = _settled(entry, stage, study, selector)
    return catalog


def _settled(entry: dict[str, Any], stage: str, study: Study, selector: str) -> dict[str, Any]:
    """Give a dataset what only the study knows."""
    if "filepath" in entry:
        entry = entry | {"filepath": str(study.folder / entry["filepath"].replace("{selector}", selector))}
    kind = entry["type"].rpartition(".")[2]
    if kind == "SourceDataset" and study.catalog_entry is not None:
        return {"metadata": entry.get("metadata"), **study.catalog_entry}
    if kind == "SourceDataset":
        files = {"filepath": study.file, "holdout": study.holdout_file}
        return (
            entry
            | {key: file and str(file) for key, file in files.items()}
            | {"options": study.settings.part(ReadOptions)}
        )
    if kind == "SelectionDataset":
        return entry | {"filepath": study.selection_file and str(study.selection_file)}
    if kind in ("StageDataset", "StageTableDataset"):
        return entry | {"stage": stage, "folder": str(study.folder), "settings": study.made_with(stage)}
    return entry
