import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click import ClickException

from nanselect import load_model

SAMPLES = Path(__file__).parent / "samples"


def test_a_new_file_is_cut_down_by_name(project, planted):
    selection = project.run().path("selection.json")
    new = planted(seed=1)[["x7", "x0", "x3"]].assign(x7=lambda frame: frame["x7"].mask(frame.index < 100))
    new.to_csv(project.folder / "new.csv", index=False, sep=";", decimal=",")
    project.run("apply", input=project.folder / "new.csv", selection=selection)
    pd.testing.assert_frame_equal(project.read("selected.csv"), new[project.read("summary.json")["selected"]])
    shifts = [line for line in project.read("checks.json")["warnings"] if "is missing in" in line]
    assert [line.split()[0] for line in shifts] == ["'x7'"]

    new.drop(columns="x3").to_csv(project.folder / "new.csv", index=False)
    with pytest.raises(ClickException, match=r"lacks .*'x3'"):
        project.run("apply", input=project.folder / "new.csv", selection=selection.parent)


def test_apply_and_load_model_predict_alike(project, planted):
    selection = project.run().path("selection.json")
    new = planted(seed=1)
    new.iloc[:, ::-1].drop(columns="label").to_csv(project.folder / "new.csv", index=False)
    predictions = project.run("apply", input=project.folder / "new.csv", selection=selection).read("predictions.csv")
    assert (predictions["prediction"] == new["label"]).mean() > 0.8
    assert predictions["prediction"].tolist() == load_model(selection).predict(new).tolist()

    project.path("model.npz").unlink()
    project.run("apply", input=project.folder / "new.csv", selection=selection)
    assert not list(project.out.glob("*/predictions.csv")), "nor is the earlier file left"
    assert "model.npz" in project.read("checks.json")["why_no_predictions"]


def test_format_version_1_still_opens_whole(project_for):
    new = pd.DataFrame({"other": 1, "site": ["NORTH", "moon", "south", "=2+2"], "dose": [1.5, -999, 2.5, 3.5]})
    project = project_for(new).run("apply", selection=SAMPLES / "selection_v1.json")
    selected = pd.read_parquet(project.path("selected.parquet"))
    assert list(selected) == ["site", "dose"]
    np.testing.assert_array_equal(selected["dose"], [1.5, np.nan, 2.5, 3.5])
    assert selected["site"].tolist() == ["north", "moon", "south", "=2+2"]
    assert project.read("selected.csv")["site"][3] == "'=2+2"
    assert any("moon" in line for line in project.read("checks.json")["warnings"])


@pytest.mark.parametrize(
    ("content", "message"),
    [(json.dumps({"format_version": 99}), "format version 99"), ("[1", "damaged"), ("[]", "damaged")],
)
def test_a_selection_that_cannot_be_read_says_why(project, content, message):
    (project.folder / "selection.json").write_text(content)
    with pytest.raises(ClickException, match=message):
        project.run("apply", selection=project.folder / "selection.json")
