"""The installed command, a conf of one's own, several tables, and the DAG in kedro-viz."""

import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

import yaml

from nanselect.study.settings import Settings
from nanselect.workflow.locations import CONF

NANSELECT = Path(sys.executable).with_name("nanselect")


def add_environment(conf, **files):
    (conf / "team").mkdir()
    for name, content in files.items():
        (conf / "team" / f"{name}.yml").write_text(yaml.safe_dump(content))


def test_help_lists_every_parameter():
    printed = subprocess.run([NANSELECT, "--help"], capture_output=True, text=True, check=True).stdout
    assert set(Settings.model_fields) <= {line.split()[0] for line in printed.splitlines() if line.strip()}


def test_a_copied_conf_runs_several_tables_as_one_dag(project, planted):
    planted(seed=1).rename(columns={"label": "outcome", "x3": "dose"}).to_parquet(project.folder / "other.parquet")
    subprocess.run([NANSELECT, "--copy-conf", "conf"], cwd=project.folder, check=True, capture_output=True)
    tables = {
        "first": {"input": "table.csv", "target": "label"},
        "second": {"input": "other.parquet", "target": "outcome"},
    }
    add_environment(project.folder / "conf", parameters={"tables": tables, "out": "out"})
    arguments = ("--conf-source", "conf", "--env", "team")
    process = project.start(*arguments, program=["nanselect"], cwd=project.folder, input=..., target=..., out=...)
    _, progress = process.communicate()
    assert process.returncode == 0, progress
    assert set(project.read("first-*/summary.json")["selected"]) == {"x3", "x7"}
    assert set(project.read("second-*/summary.json")["selected"]) == {"dose", "x7"}


def test_a_sql_table_can_stand_in_for_the_file(project, planted):
    with sqlite3.connect(project.folder / "clinic.db") as database:
        planted().to_sql("visits", database, index=False)
    conf = shutil.copytree(CONF, project.folder / "conf")
    entry = {"type": "pandas.SQLTableDataset", "table_name": "visits", "credentials": "clinic"}
    credentials = {"clinic": {"con": f"sqlite:///{project.folder / 'clinic.db'}"}}
    add_environment(conf, catalog={"visits": entry}, credentials=credentials)
    project.run(input="visits", env="team", conf_source=str(conf))
    assert set(project.read("summary.json")["selected"]) == {"x3", "x7"}


def test_every_saved_dataset_has_a_layer_and_previews(project):
    project.run(missing_rates=0.2)
    with project.session(missing_rates=0.2) as session:
        catalog = session.load_context().catalog
    for name in "source", "table", "predictions", "evidence", "scores", "ranking":
        assert catalog.get(name).preview()["data"]
    for name in "findings", "masks", "folds", "fold_statistics", "anova_rankings", "headline", "summary", "selection":
        assert json.loads(catalog.get(name).preview())
        assert catalog.get(name).metadata["kedro-viz"]["layer"]
    assert {trace["name"] for trace in catalog.get("score_by_size").preview()["data"]} == {
        "anova",
        "all columns",
        "chance",
    }
