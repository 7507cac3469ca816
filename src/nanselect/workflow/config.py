"""Reads conf and the command line into studies, and shapes the catalog and the parameters to them."""

import warnings
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from kedro.config import OmegaConfigLoader
from kedro.utils import find_kedro_project

from nanselect.errors import unknown
from nanselect.replications.downloads import download
from nanselect.study.settings import Settings
from nanselect.study.storage import replacing
from nanselect.workflow.catalog import expand
from nanselect.workflow.study import Study, short_hash

PER_RUN = ("tables", "datasets", "comparison")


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
            parameters = dict(self._parameters)
            for study in self.studies:
                stages = {"stages": study.node_parameters()}
                parameters |= {study.name: stages} if study.name else stages
            return parameters
        if key == "catalog":
            return expand(self._catalog, self.studies, self.comparison_folder)
        return super().__getitem__(key)

    @cached_property
    def studies(self) -> list[Study]:
        root = Settings.checked(self._parameters)
        if not root.tables or "input" in self.runtime_params:
            return [self._study(None, root)]
        shared = {key: value for key, value in self._parameters.items() if key not in PER_RUN}
        typed = {key: value for key, value in shared.items() if key in self.runtime_params}
        tables = {name: Settings.checked(shared | own | typed) for name, own in root.tables.items()}
        # A file's name stands for every table that reads it.
        names = {name: {name, Path(settings.input or name).stem} for name, settings in tables.items()}
        for wanted in root.datasets:
            if not any(wanted in known for known in names.values()):
                raise unknown("dataset", wanted, tables)
        chosen = [name for name in tables if not root.datasets or names[name] & set(root.datasets)]
        return [self._study(name, tables[name]) for name in chosen]

    @property
    def comparison(self) -> str | None:
        return self._parameters.get("comparison") if self.studies[0].name else None

    @property
    def comparison_folder(self) -> Path | None:
        mark = short_hash([study.folder.name for study in self.studies])
        return None if self.comparison is None else self.studies[0].out / f"{self.comparison}-{mark}"

    @cached_property
    def _parameters(self) -> dict[str, Any]:
        return super().__getitem__("parameters")

    @cached_property
    def _catalog(self) -> dict[str, Any]:
        return super().__getitem__("catalog")

    def _study(self, name: str | None, settings: Settings) -> Study:
        entry = self._catalog.get(settings.input or "")
        entry = None if entry is None or "stage" in entry else entry
        file = None if settings.input is None or entry is not None else self._table_path("input", settings)
        if file is not None and settings.download is not None and not file.exists():
            table = download(settings.download, file)
            with replacing(file) as draft:
                table.to_parquet(draft)
        holdout = self._table_path("holdout", settings)
        return Study(
            name,
            settings,
            out=self._path("out", settings.out),
            file=file,
            catalog_entry=entry,
            holdout_file=holdout if settings.holdout is not None and holdout.is_file() else None,
            selection_file=None if settings.selection is None else self._path("selection", settings.selection),
        )

    def _table_path(self, parameter: str, settings: Settings) -> Path:
        value = str(getattr(settings, parameter))
        if settings.data_dir is None or parameter in self.runtime_params:
            return self._path(parameter, value)
        return self._path("data_dir", settings.data_dir) / value

    def _path(self, parameter: str, value: str) -> Path:
        """A typed path starts where the user is; one in conf starts at the project."""
        here = Path.cwd()
        start = here if parameter in self.runtime_params else find_kedro_project(here) or here
        return start / Path(value).expanduser()
