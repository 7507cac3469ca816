import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.fixture
def run_notebook(tmp_path, monkeypatch):
    """Runs a notebook, with one more cell of checks if given, and returns all that it showed."""
    monkeypatch.setenv("NOTEBOOK_OUT", str(tmp_path))

    def run(name, checks=""):
        notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
        notebook.cells.append(nbformat.v4.new_code_cell(checks))
        NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOKS}}).execute()
        return str([cell.get("outputs") for cell in notebook.cells])

    return run


def test_the_quick_start_beats_chance_and_shows_the_report(run_notebook):
    shown = run_notebook("quick_start")
    assert float(re.search(r"nnfs: ([\d.]+)%", shown)[1]) > 40  # ten classes
    assert "<iframe" in shown


def test_the_misread_rows_agree_with_the_score(run_notebook):
    checks = "assert abs(1 - wrong.mean() - catalog.load('summary')['uncorrected_score']) < 0.01"
    assert "heatmap" in run_notebook("exploring_a_run", checks)


def test_no_search_beats_the_exhaustive_one(run_notebook):
    checks = (
        "found = [search(name, standardised, y, 2)['accuracy'] for name in ('one_pass', 'forward', 'exhaustive')]\n"
        "assert 0.8 < min(found) <= max(found) == found[-1]"
    )
    assert "evaluations" in run_notebook("searches", checks)
