from collections.abc import Callable
from typing import Any

from nanselect.replications import imputation, nips, paper
from nanselect.replications.comparison import Comparison
from nanselect.replications.sections import Outcome
from nanselect.reporting.page import render
from nanselect.study.settings import Missingness

PAGES = {"paper": paper, "imputation": imputation, "nips": nips}


def collect_outcome(settings: Missingness, **results: Any) -> Outcome:
    """`results` holds the outputs of whichever runs the table has had."""
    rankings = {each.label: each for name, each in results.items() if name.endswith("_rankings")}
    main = Comparison.of(results["table"], results["predictions"], settings.seed) if rankings else None
    return Outcome(main, rankings, results.get("shapes"), results.get("imputer_errors"))


def comparing(kind: str) -> Callable[..., tuple[dict[str, Any], str]]:
    def compare_tables(**outcomes: Outcome) -> tuple[dict[str, Any], str]:
        page = {"title": PAGES[kind].TITLE, "sections": [each.as_data() for each in PAGES[kind].sections(outcomes)]}
        return page, render("sections.html", page=page)

    return compare_tables
