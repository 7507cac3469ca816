import re

import numpy as np
import pandas as pd
import pytest
from kedro.framework.project import pipelines
from kedro.framework.session import KedroSession
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.preprocessing import StandardScaler

from nanselect import make_selector, read_table, run_study


def test_the_default_job_from_the_command_line(project):
    process = project.start(k=..., sizes=..., selectors=..., classifiers=..., missing_rates="0;0.3")
    printed, progress = process.communicate()
    assert process.returncode == 0, progress
    summary, scores = project.read("summary.json"), project.read("scores.csv")
    assert set(summary["selected"]) == {"x3", "x7"}
    assert summary["chance"] == 0.5 < summary["interval"][0] < summary["score"] < summary["interval"][1]
    assert (summary["metric"], summary["split"], summary["rows"]) == ("balanced_accuracy", "stratified", 160)
    assert set(scores["selector"]) == {"nnfs", "lasso", "chi2", "anova", "mutual_info", "all"}
    assert scores.groupby(["selector", "k", "missing_rate"]).size().eq(5 * 3).all()
    assert project.read("ranking.csv")["column"][:2].tolist() == summary["selected"]
    assert summary["headline"] in printed
    assert printed.strip().endswith("report.html")
    assert all(" job" in line for line in progress.splitlines()), "a run is quiet apart from its progress"


def test_scores_match_a_plain_scikit_learn_loop(project):
    project.run()
    with project.session() as session:
        folds = session.load_context().catalog.load("folds")
    X = pd.read_csv(project.input)
    y, expected = X.pop("label"), []
    for fold in folds:
        chosen = make_selector("anova", k=2).fit(X.iloc[fold.train], y[fold.train]).transform(X)
        values = np.nan_to_num(StandardScaler().fit(chosen.iloc[fold.train]).transform(chosen))
        model = LogisticRegression(class_weight="balanced", tol=1e-3).fit(values[fold.train], y[fold.train])
        expected.append(balanced_accuracy_score(y[fold.test], model.predict(values[fold.test])))
    assert project.read("scores.csv").query("selector == 'anova' and k == 2")["score"].tolist() == pytest.approx(
        expected
    )


def test_library_and_pipeline_rank_alike(project_for, planted):
    project = project_for(planted().assign(site=np.tile(["a", "b", "c", None], 40)))
    names = ["nnfs", "nnfs_autoencoder", "nnfs_paper", "chi2", "mutual_info"]
    ranking = project.run(selectors=";".join(names), k=4, seed=3, folds=2).read("ranking.csv").set_index("column")
    X = read_table(project.input)
    y = X.pop("label")
    for name in names:
        expected = make_selector(name, k=4, random_state=3).fit(X, y).ranking_
        assert ranking[f"rank_{name}"][X.columns].tolist() == expected.tolist(), name


def test_one_seed_gives_one_result_whatever_n_jobs_is(project):
    grid = {"selectors": "nnfs;chi2", "classifiers": ..., "missing_rates": 0.3, "cache_mb": 0}
    alone = project.run(**grid).results()
    assert project.run(**grid, n_jobs=2).results() == alone
    assert project.run(**grid, seed=1).results()["scores.csv"] != alone["scores.csv"]


def test_each_stock_session_runs_its_own_selectors(project):
    first, second = (project.session(kind=KedroSession, selectors=name) for name in ("anova", "mrmr;chi2"))
    for session, expected in (second, {"mrmr", "chi2"}), (first, {"anova"}):
        session.run()
        assert set(project.read("scores.csv")["selector"]) == {*expected, "all"}
        assert {node.namespace for node in pipelines["selection"].nodes} == expected


def test_replicates_are_held_out_whole(project_for):
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(40), 8)
    frame = pd.DataFrame(rng.normal(size=(40, 6))[subjects] + 0.05 * rng.normal(size=(320, 6))).add_prefix("x")
    project = project_for(frame.assign(patient=subjects, label=rng.permutation(np.arange(40) % 2)[subjects]))
    grid = {"k": 4, "classifiers": "random_forest"}
    assert project.run(**grid, groups="none", ignore="patient").read("summary.json")["score"] > 0.95
    summary = project.run(**grid, groups="patient").read("summary.json")
    assert (summary["split"], summary["beats_chance"]) == ("groups", False)


def test_on_pure_noise_nothing_beats_chance(project_for):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2000)).round(3)).add_prefix("g")
    project = project_for(frame.assign(label=np.arange(80) % 2))
    project.run(k=..., sizes=..., selectors="anova;mutual_info", classifiers="logistic_regression;svm;random_forest")
    assert "<h1>Nothing beats chance" in project.read("report.html")


def test_regression_gets_the_matching_models(project_for, planted):
    frame = planted()
    project = project_for(frame.assign(label=1e6 + 100 * (frame["x1"] + frame["x5"])))
    summary = project.run(classifiers=..., selectors="anova;fisher").read("summary.json")
    assert (summary["metric"], set(summary["selected"])) == ("r2", {"x1", "x5"})
    assert summary["rows"] == frame[["x1", "x5"]].notna().all(axis=1).sum()
    scores = project.read("scores.csv").query("selector == 'anova' and k == 2").groupby("classifier")["score"].mean()
    assert len(scores) == 5
    assert scores["ridge_regression"] > 0.99
    assert scores.min() > 0.7


def test_a_typo_in_a_quantity_does_not_hide_the_answer(project_for):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 10))).add_prefix("x")
    label = (frame["x1"] + frame["x5"] + 0.3 * rng.normal(size=300)).mask(frame.index == 17, 4321)
    summary = project_for(frame.assign(label=label)).run(selectors="nnfs").read("summary.json")
    assert (summary["metric"], set(summary["selected"])) == ("rank_correlation", {"x1", "x5"})
    assert summary["score"] > 0.9
    assert "4321" in summary["warnings"][0]


def test_a_typo_in_a_column_costs_little_of_the_score(project_for):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 10))).add_prefix("x")
    frame["label"] = frame[["x1", "x5", "x6"]].sum(axis=1) + 0.3 * rng.normal(size=600)
    frame.loc[17, "x1"] = 123456789
    summary = project_for(frame).run(selectors="nnfs", k=3).read("summary.json")
    assert (summary["metric"], set(summary["selected"])) == ("r2", {"x1", "x5", "x6"})
    assert summary["score"] > 0.85


def test_a_long_tail_is_not_taken_for_typos(project_for):
    frame = pd.DataFrame(np.random.default_rng(0).lognormal(sigma=1.5, size=(1000, 4))).add_prefix("x")
    summary = project_for(frame.assign(label=frame["x1"] + frame["x2"])).run(metric="r2").read("summary.json")
    assert summary["score"] > 0.97


def test_a_rare_class_is_scored_by_average_precision(project_for, planted):
    frame = planted(400)
    summary = project_for(frame.assign(label=np.where(frame["x2"] > 1.5, "event", "quiet"))).run().read("summary.json")
    assert summary["metric"] == "average_precision"
    assert summary["chance"] == pytest.approx((frame["x2"] > 1.5).mean())
    assert summary["score"] > 0.9


def test_without_a_target_the_chosen_columns_rebuild_the_table(project_for):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(np.repeat(rng.normal(size=(200, 3)), 4, axis=1) + 0.2 * rng.normal(size=(200, 12)))
    summary = project_for(frame.add_prefix("x")).run(target=..., selectors=..., k=3).read("summary.json")
    assert summary["selector"] == "nnfs_autoencoder"
    assert {int(name[1:]) // 4 for name in summary["selected"]} == {0, 1, 2}
    assert summary["score"] == pytest.approx(0.94, abs=0.03)


def test_a_time_to_an_event_goes_from_the_file_to_predictions(project_for, planted):
    rng = np.random.default_rng(0)
    frame = planted(300).drop(columns="label")
    risk = 1.5 * (frame["x3"].fillna(0) - frame["x7"].fillna(0))
    lifetime, follow_up = rng.exponential(np.exp(-risk)), rng.exponential(3, size=300)
    project = project_for(frame.assign(label=np.minimum(lifetime, follow_up), died=(lifetime < follow_up) * 1))
    summary = project.run(event="died").read("summary.json")
    assert (summary["metric"], set(summary["selected"])) == ("concordance", {"x3", "x7"})
    assert summary["score"] > 0.75
    predicted = project.run("apply", selection=project.path("selection.json")).read("predictions.csv")["prediction"]
    assert predicted.corr(risk) > 0.95


def test_an_adjusting_column_is_given_to_the_model_but_not_chosen(project):
    summary = project.run(adjust="x3", k=1, sizes=1).read("summary.json")
    assert summary["selected"] == ["x7"]
    assert summary["score"] > 0.8


def test_weights_decide_which_rows_count(project_for, planted):
    frame = planted(400).fillna(0)
    matters = frame.index < 150
    label = np.where(matters, frame["x1"], frame["x2"]) > 0
    project = project_for(frame.assign(label=label, size=np.where(matters, 20, 1)).sample(frac=1, random_state=0))
    assert project.run(k=1, sizes=1, ignore="size").read("summary.json")["selected"] == ["x2"]
    assert project.run(k=1, sizes=1, weights="size").read("summary.json")["selected"] == ["x1"]


def test_keep_and_ignore(project):
    summary = project.run(keep="x0", ignore="x3").read("summary.json")
    assert summary["selected"] == ["x0", "x7"]
    assert "x3" in summary["excluded"]


def test_a_holdout_column_and_a_holdout_file_agree(project_for, planted):
    frame = planted()
    marked = project_for(frame.assign(part=np.repeat(["train", "test"], [100, 60]))).run(holdout="part")
    two_files = project_for(frame[:100])
    frame[100:].iloc[:, ::-1].to_csv(two_files.folder / "test.csv", index=False)
    two_files.run(holdout=two_files.folder / "test.csv")
    assert marked.read("summary.json")["rows"] == 60
    pd.testing.assert_frame_equal(marked.read("scores.csv"), two_files.read("scores.csv"))


def test_a_sample_sheet_is_joined_to_a_table_with_a_column_for_each_sample(project_for, planted):
    frame = planted().set_axis([f"S{number}" for number in range(160)])
    project = project_for(frame.drop(columns="label").T.rename_axis("gene").reset_index())
    sheet = frame["label"].rename_axis("sample").sample(frac=1, random_state=0).reset_index()
    sheet.to_csv(project.folder / "sheet.csv", index=False)
    summary = project.run(samples=project.folder / "sheet.csv").read("summary.json")
    assert set(summary["selected"]) == {"x3", "x7"}
    parameters = project.parameters({"samples": sheet, "out": ...})
    assert run_study(parameters.pop("input"), **parameters).score == summary["score"]


def test_a_name_that_the_terminal_cannot_show_is_escaped(project_for, planted, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    process = project_for(planted().rename(columns={"x3": "größe"})).start()
    printed, progress = process.communicate()
    assert process.returncode == 0, progress
    assert r"gr\xf6\xdfe" in printed


def test_users_text_stays_text(project_for, planted):
    frame = planted().rename(columns={"x3": "<script>alert(1)</script>", "x7": "=1+1"})
    project = project_for(frame.replace({"sick": "<img src=x onerror=alert(2)>"})).run()
    page = project.read("report.html")
    assert "<script>alert" not in page
    assert "<img src=x" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert "'=1+1" in project.read("ranking.csv")["column"].tolist()
    assert "=1+1" in project.read("summary.json")["selected"]


def test_run_study_writes_the_same_files_as_kedro(project):
    grid = {"selectors": "anova;mrmr", "classifiers": "logistic_regression;svm", "missing_rates": 0.2, "cache_mb": 0}
    parameters = project.parameters(grid)
    by_kedro = project.run(**grid).results()
    del parameters["out"]
    folder = run_study(parameters.pop("input"), **parameters).save(project.folder / "saved")
    by_call = {name: (folder / name).read_bytes() for name in by_kedro}
    for results in by_kedro, by_call:  # a figure that has been through the catalog has its keys in another order
        results["report.html"] = re.sub(rb"(?s)<script.*?</script>", b"", results["report.html"])
    assert by_call == by_kedro
