"""The tutorial runs as written, and prints what it says."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from nanselect.__main__ import main

TUTORIAL = (Path(__file__).parents[1] / "docs" / "tutorial.md").read_text(encoding="utf-8")


def score_in(text):
    return float(re.search(r"Score: +([\d.]+)", text)[1])


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, block in re.findall(r"(?s)```(python|sh)\n(.*?)```", TUTORIAL):
        if language == "python":
            exec(block, variables)
        else:
            words = [str(next(Path().glob(word))) if "*" in word else word for word in shlex.split(block)]
            main(words[1:], standalone_mode=False)
    printed, progress = capsys.readouterr()
    assert re.search(r"nnfs: (\d+) jobs, \1 from the cache", progress)
    assert score_in(printed) == pytest.approx(score_in(TUTORIAL), abs=0.03)
    assert "Warning" not in printed
    assert all(f"\n{label}" in printed for label in ("Set aside", "Split", "Columns", "Confirmed"))

    (written,) = tmp_path.glob("data/*/predictions.csv")
    predictions = pd.read_csv(written)
    assert ",".join(predictions) in TUTORIAL
    assert (predictions["prediction"] == variables["table"]["diagnosis"][469:].to_numpy()).mean() > 0.9
    assert variables["result"].predict(pd.read_csv("new_tumours.csv")).tolist() == predictions["prediction"].tolist()
