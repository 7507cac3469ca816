"""Flags, `--params`, and the command that repeats a run."""

import json
import shlex

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nanselect.__main__ import main
from nanselect.study.command import as_command
from nanselect.workflow.arguments import split_params

QUICK = shlex.split("--selectors anova --classifiers logistic_regression --missing-rates 0 --n_jobs 1 --folds 3")


def parse(text):
    return split_params(click.Context(click.Command("run")), None, text)


def run(*arguments):
    main(list(arguments), standalone_mode=False)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def summary_in(folder):
    (path,) = folder.glob("data/*/summary.json")
    return json.loads(path.read_text())


@pytest.mark.parametrize("name", ["02", "010", "12:30", "no", "Sample #2", "%fat", "-", "?", "*", "|", "1e3", "[mg]"])
def test_a_name_stays_as_it_was_typed(name):
    assert parse(f"target={name},k=2") == {"target": name, "k": 2}


def test_what_kedro_took_still_works():
    assert parse("target='02', ignore=[a],groups=null,selector_options.lasso.alpha=0.1,mine=true,") == {
        "target": "02",
        "ignore": ["a"],
        "groups": None,
        "selector_options": {"lasso": {"alpha": 0.1}},
        "mine": True,
    }
    with pytest.raises(click.UsageError, match="not 'mrmr'"):
        parse("selectors=anova,mrmr")


@settings(max_examples=300, derandomize=True, database=None)
@given(st.text("ab ,'\"[]#=0:", min_size=1))
def test_any_name_survives_the_printed_command(name):
    typed = shlex.split(as_command({"target": name, "seed": 0}))[-1]
    assert {key: str(value) for key, value in parse(typed).items()} == {"target": name, "seed": "0"}


def test_kedro_run_predicts_the_column_called_02(project_for, planted):
    project = project_for(planted().rename(columns={"label": "02"}))
    process = project.start(target="02")
    assert (process.communicate(), process.returncode)[1] == 0
    assert project.read("summary.json")["target"] == "02"


def test_a_file_and_flags_then_a_selection(here, planted):
    planted().rename(columns={"label": "Sample #2", "x3": "a,b"}).to_csv("one, two #3.csv", index=False)
    run("one, two #3.csv", "--target", "Sample #2", "--ignore", "a,b", "--ignore", "x0", "-k", "1", *QUICK)
    summary = summary_in(here)
    assert (summary["selected"], set(summary["excluded"])) == (["x7"], {"a,b", "x0"})
    (selection,) = here.glob("data/*/selection.json")
    run("one, two #3.csv", "--selection", str(selection))
    assert len(list(here.glob("data/*-applied-*/selected.csv"))) == 1


def test_the_printed_command_repeats_a_typed_default(here, planted):
    planted().to_csv("table.csv", index=False)
    run("--copy-conf", "conf")
    (here / "conf/local/parameters.yml").write_text("k: 5")
    run("table.csv", "--target", "label", "--k", "auto", "--conf-source", "conf", *QUICK)
    first = summary_in(here)
    run("--conf-source", "conf", "--n-jobs", "1", *shlex.split(first["command"])[2:])
    assert first["k"] == 2
    assert summary_in(here) == first


def test_beneath_another_kedro_project_it_writes_where_the_user_is(here, planted, monkeypatch):
    (here / "pyproject.toml").write_text('[tool.kedro]\npackage_name = "other"\n')
    (here / "inner").mkdir()
    monkeypatch.chdir(here / "inner")
    planted().to_csv("table.csv", index=False)
    run("table.csv", "--target", "label", "-k", "2", *QUICK)
    assert summary_in(here / "inner")["k"] == 2
    assert sorted(path.name for path in here.iterdir()) == ["inner", "pyproject.toml"]
