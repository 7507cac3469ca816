from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("quick_start", ["nnfs: ", "pixel_"]),
        ("exploring_a_run", ["heatmap", "misread"]),
        ("searches", ["0.938", "0.977", "0.994"]),
    ],
)
def test_notebook_runs(name, expected, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTEBOOK_OUT", str(tmp_path))
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": NOTEBOOKS}}).execute()
    shown = str([cell.get("outputs") for cell in notebook.cells])
    assert [text for text in expected if text not in shown] == []
