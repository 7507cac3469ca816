"""Reads conf and the command line into studies, and shapes the catalog and the parameters to them."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from kedro.config import OmegaConfigLoader
from kedro.utils import find_kedro_project

from nanselect.errors import unknown
from nanselect.tables.options import ReadOptions
from nanselect.workflow.parameters import Settings
from nanselect.workflow.study import Study

PER_RUN = ("tables", "datasets", "data_dir")


class StudyConfigLoader(OmegaConfigLoader):
    """The pipeline registry is given no config, so it asks `latest`, which Kedro creates before it builds the DAG."""

    latest: ClassVar["StudyConfigLoader | None"] = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Kedro registers its resolvers in a way that omegaconf 2.4 deprecates.
        warnings.filterwarnings("ignore", message=r".*register_new_resolver.*")
        super().__init__(*args, **kwargs)
        StudyConfigLoader.latest = self

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters":
            parameters = super().__getitem__(key)
            for study in self.studies:
                parameters = parameters | _within(study.name, {"stages": study.node_parameters()})
            return parameters
        if key == "catalog":
            entries = super().__getitem__(key)
            catalog = {name: entry for name, entry in entries.items() if "stage" not in entry}
            for study in self.studies:
                catalog |= _study_catalog(study, {name: entry for name, entry in entries.items() if "stage" in entry})
            return catalog
        return super().__getitem__(key)

    @cached_property
    def studies(self) -> list[Study]:
        parameters = super().__getitem__("parameters")
        root = Settings.checked(parameters)
        if not root.tables or "input" in self.runtime_params:
            return [self._study(None, root)]
        for name in root.datasets:
            if name not in root.tables:
                raise unknown("dataset", name, root.tables)
        studies = []
        for name in root.datasets or root.tables:
            merged = parameters | root.tables[name] | {key: parameters[key] for key in self.runtime_params}
            settings = Settings.checked({key: value for key, value in merged.items() if key not in PER_RUN})
            studies.append(self._study(name, settings, root.data_dir))
        return studies

    def _study(self, name: str | None, settings: Settings, data_dir: str | None = None) -> Study:
        entry = super().__getitem__("catalog").get(settings.input or "")
        entry = None if entry is None or "stage" in entry else entry
        file = None
        if settings.input is not None and entry is None:
            file = (
                self._path("data_dir", data_dir) / settings.input if data_dir else self._path("input", settings.input)
            )
        selection = None if settings.selection is None else self._path("selection", settings.selection)
        return Study(name, settings, self._path("out", settings.out), file, entry, selection)

    def _path(self, parameter: str, value: str) -> Path:
        """A typed path starts where the user is; one in conf starts at the project."""
        here = Path.cwd()
        return (here if parameter in self.runtime_params else find_kedro_project(here) or here) / Path(
            value
        ).expanduser()


def _within(namespace: str | None, content: dict[str, Any]) -> dict[str, Any]:
    return content if namespace is None else {namespace: content}


def _study_catalog(study: Study, templates: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Entries that name a `stage` exist once for each study, and those with {selector} once for each selector."""
    catalog = {}
    for pattern, template in templates.items():
        for selector in study.settings.selectors or [] if "{selector}" in pattern else [""]:
            entry = dict(template)
            if "filepath" in entry:
                entry["filepath"] = str(study.folder / entry["filepath"].replace("{selector}", selector))
            name = pattern.replace("{selector}", selector)
            catalog[f"{study.name}.{name}" if study.name else name] = _settled(entry, study)
    return catalog


def _settled(entry: dict[str, Any], study: Study) -> dict[str, Any]:
    """Give our own datasets what only the study knows."""
    stage, kind = entry.pop("stage"), entry["type"].rpartition(".")[2]
    if kind == "SourceDataset" and study.catalog_entry is not None:
        return {"metadata": entry.get("metadata"), **study.catalog_entry}
    if kind == "SourceDataset":
        return entry | {"filepath": study.file and str(study.file), "options": study.settings.part(ReadOptions)}
    if kind == "SelectionDataset":
        return entry | {"filepath": study.selection_file and str(study.selection_file)}
    if kind in ("StageDataset", "StageTableDataset"):
        return entry | {"stage": stage, "folder": str(study.folder), "settings": study.made_with(stage)}
    return entry
