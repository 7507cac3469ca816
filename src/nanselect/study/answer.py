"""A study's answer in a few lines of text."""

from typing import Any

from nanselect.errors import MAX_LISTED


def answer_lines(summary: dict[str, Any], name: str | None = None) -> list[str]:
    """`name` says which table it is, where a run has several."""
    low, high = summary["interval"]
    winner = f"by {summary['selector']} with {summary['classifier']}"
    lines = [
        *summary["remarks"],
        *(f"Warning: {warning}" for warning in summary["warnings"] if warning not in summary["failures"]),
        f"{name}: {summary['headline']}" if name else summary["headline"],
        f"Columns: {', '.join(summary['selected']) or 'none'}",
        f"Score:   {summary['score']:.3f} ({low:.3f} to {high:.3f}) {summary['metric']}, {winner}",
    ]
    if "cost" in summary:
        lines.append(f"Cost:    {summary['cost']:,.10g}, against {summary['cost_of_all']:,.10g} for all columns")
    if summary["target"] is not None:
        lines.append(f"Confirmed at a false discovery rate of {summary['fdr']:.0%}: {_first(summary['confirmed'])}")
    return [printable(line) for line in lines]


def _first(names: list[str]) -> str:
    rest = f" and {len(names) - MAX_LISTED:,} more" if len(names) > MAX_LISTED else ""
    return ", ".join(names[:MAX_LISTED]) + rest if names else "no column"


def printable(line: str) -> str:
    """A column's name must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in line)
