"""What a run prints when it ends."""

import sys
from pathlib import Path

from kedro.io import CatalogProtocol
from kedro.pipeline import Pipeline

from nanselect.evaluation.experiment import Failure
from nanselect.workflow.study import Study


def print_outcome(study: Study, pipeline: Pipeline, catalog: CatalogProtocol) -> list[str]:
    """Print the study's answer, or where its stages were saved. Gives the failures that the run met."""
    prefix = study.prefix
    made = {name.removeprefix(prefix) for name in pipeline.all_outputs() if name.startswith(prefix)}
    folder = _short(study.folder)
    if "summary" in made:
        summary = catalog.load(f"{prefix}summary")
        low, high = summary["interval"]
        _print(
            "",
            *(f"Warning: {warning}" for warning in summary["warnings"] if warning not in summary["failures"]),
            f"{study.name}: {summary['headline']}" if study.name else summary["headline"],
            f"Columns: {', '.join(summary['selected'])}",
            f"Score:   {summary['score']:.3f} ({low:.3f} to {high:.3f}) {summary['metric']}, "
            f"by {summary['selector']} with {summary['classifier']}",
            f"Report:  {folder / 'report.html'}",
        )
        return summary["failures"]
    if "apply_checks" in made:
        checks = catalog.load(f"{prefix}apply_checks")
        shape = f"{checks['rows']:,} rows of {len(checks['columns'])} columns"
        _print(*(f"Note: {note}" for note in checks["warnings"]), f"Wrote {shape} to {folder / 'selected.csv'}")
        return []
    if made:
        _print(f"Saved in {folder}")
    if "shapes" in made:
        return catalog.load(f"{prefix}shapes").predictions.failures
    if "predictions" in made:
        return catalog.load(f"{prefix}predictions").failures
    rankings = [catalog.load(prefix + name) for name in sorted(made) if name.endswith("_rankings")]
    return [
        f"{ranking.label} failed: {result.message}"
        for ranking in rankings
        for result in (ranking.on_all_rows, *ranking.by_trial.values())
        if isinstance(result, Failure) and not result.is_finding
    ]


def print_comparison(folder: Path) -> None:
    _print("", f"Comparison: {_short(folder) / 'report.html'}")


def _short(folder: Path) -> Path:
    return folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder


def _print(*lines: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    for line in lines:
        # A column's name must not be able to steer the terminal.
        plain = "".join(character if character.isprintable() else " " for character in line)
        print(plain.encode(encoding, "backslashreplace").decode(encoding))
