"""A whole study in one call, without Kedro."""

import os
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from nanselect.errors import InputError
from nanselect.study.cache import FitCache
from nanselect.study.result import StudyResult
from nanselect.study.settings import TABLE_PARAMETERS, Settings
from nanselect.study.stages.evaluation import explain_choice, fit_final_model, pick_winner, plan_grid, predict_held_out
from nanselect.study.stages.ingestion import audit, repair
from nanselect.study.stages.missingness import simulate_gaps
from nanselect.study.stages.preprocessing import fit_scaling, make_folds
from nanselect.study.stages.reporting import write_summary
from nanselect.study.stages.selection import rank_columns
from nanselect.study.storage import locked
from nanselect.study.study import Study
from nanselect.study.workers import one_thread


def run_study(
    data: "pd.DataFrame | str | os.PathLike[str] | Any",
    target: str | int | None = None,
    *,
    progress: bool = True,
    **parameters: Any,
) -> StudyResult:
    """Find the few columns of a table that predict `target`, and score them on held-out rows.

    It gives the same answer as `kedro run`, through the same functions.

    Parameters
    ----------
    data : pandas or polars data frame, or path
        The table as it is: missing values, text and identifiers are dealt with.
    target : str or int, optional
        The column to predict, by name or position. Without one, the columns that best rebuild the table are found.
    progress : bool, default=True
        Whether each step prints a line to standard error.
    **parameters
        Any parameter of a run, such as `k=10`, `groups="patient"` or `selectors=["mrmr", "lasso"]`;
        `nanselect --help` lists them. Those that name a table, such as `holdout`, also take a data frame.
        `selectors` and `classifiers` also take unfitted scikit-learn objects.
        Nothing is written unless `out` is given: the results are then saved under it, and fits are cached there.

    Returns
    -------
    StudyResult

    Raises
    ------
    InputError
        For a table or a parameter that cannot be used. The message names the cause.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> result = run_study(flowers, "target", k=2, selectors="anova", classifiers="svm", n_jobs=1, progress=False)
    >>> result.selected
    ['petal length (cm)', 'petal width (cm)']
    >>> result.score > 0.9
    True
    """
    if "input" in parameters:
        raise InputError("run_study takes its table as the first argument, not as input=.")
    parameters = {"input": data, "target": target, **parameters}
    frames = {name: parameters.pop(name) for name in TABLE_PARAMETERS if _is_frame(parameters.get(name))}
    if "input" not in frames and not isinstance(data, str | os.PathLike):
        raise InputError(f"run_study needs a pandas or polars data frame, or a path, not {type(data).__name__}.")
    study = _describe_study({name: value for name, value in parameters.items() if value is not None}, tuple(frames))
    if study.out is None:
        return _run_stages(study, frames, progress)
    with locked(study.folder):
        result = _run_stages(study, frames, progress)
        result.save(study.folder)
    FitCache(study.cache_folder, study.settings.cache_mb).trim()
    return result


def _describe_study(parameters: dict[str, Any], frames: tuple[str, ...]) -> Study:
    given = Settings.of(parameters)
    files = given.files(lambda _, path: Path(path).expanduser())
    out = Path(given.out).expanduser().absolute() if "out" in parameters else None
    title = files["input"].name if "input" in files else "data frame"
    return Study(given, title, out, files, frames, typed=frozenset(parameters))


@one_thread()
def _run_stages(study: Study, frames: dict[str, Any], progress: bool) -> StudyResult:
    settings = study.settings
    origin = study.origin()
    work = study.work(progress)
    tables = frames | study.files
    costs = tables.pop("costs", None)
    table, findings, repairs, steps = audit(repair(settings, **tables), settings, costs)
    grid = plan_grid(table, settings, settings)
    masks = simulate_gaps(table, settings)
    folds = make_folds(table, settings)
    statistics = fit_scaling(table, masks, folds, settings)
    labels = settings.selectors or []
    rankings = [rank_columns(table, masks, folds, settings, settings, work, label=label) for label in labels]
    predictions = predict_held_out(table, masks, folds, statistics, grid, settings, work, *rankings)
    headline = pick_winner(table, predictions, settings)
    evidence = explain_choice(table, masks, folds, headline, settings, work, *rankings)
    model = fit_final_model(table, masks, folds, findings, steps, grid, headline, settings, work, *rankings)
    summary = write_summary(table, findings, repairs, predictions, headline, evidence, model, origin)
    for failure in summary["failures"]:
        warnings.warn(f"{failure} The other results were kept.", RuntimeWarning, stacklevel=3)
    return StudyResult(summary, model, table, predictions, headline, evidence)


def _is_frame(value: object) -> bool:
    return isinstance(value, pd.DataFrame) or hasattr(value, "to_pandas")
