"""The paper, imputation and NIPS environments, on small made-up tables under the real ones' names."""

import gzip
import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
from click import ClickException
from sklearn.datasets import dump_svmlight_file

from nanselect import InputError
from nanselect.replications.downloads import download

FROM_CONF = dict.fromkeys(["input", "target", "selectors"], ...)


def page_tables(project):
    sections = project.read("results.json")["sections"]
    return {each["title"]: each["table"] and pd.DataFrame(**each["table"]) for each in sections}


@pytest.fixture
def mice(project, planted):
    table = planted().rename(columns={"label": "target"}).assign(group=np.arange(160) // 4)
    table.to_parquet(project.folder / "mice.parquet")
    return project


def test_the_papers_study_gives_figures_and_verdicts(mice):
    mice.run(
        env="paper",
        data_dir=mice.folder,
        datasets="mice",
        **FROM_CONF,
        missing_rates=0.3,
        folds=2,
        classifiers="random_forest",
    )
    tables = page_tables(mice)
    assert {"Figure 1: Mice", "Figure 7: rising missing rates", "Training beside validation error"} <= set(tables)
    # The columns are independent, so an autoencoder cannot know which two predict the class.
    first = tables["Verdicts"].query("Source == 'Figure 1'")
    assert dict(zip(first["Table"], first["Verdict"], strict=True)) == dict.fromkeys(
        ["mice", "mice_by_mouse"], "does not hold"
    )
    scores = mice.read("mice-*/scores.csv")
    assert {"random", "pca", "lda"} <= set(scores["selector"])
    assert (scores["metric"] == "accuracy").all()
    assert mice.read("mice_by_mouse-*/summary.json")["split"] == "groups"


def test_the_imputation_study_reports_each_alternative(mice):
    changes = FROM_CONF | {
        "selectors": "nnfs;anova_after_deletion;anova_after_em",
        "missing_rates": 0.7,
        "mechanisms": "mar",
    }
    mice.run(env="imputation", data_dir=mice.folder, datasets="mice", folds=2, **changes)
    alternatives = page_tables(mice)["Each alternative against nnfs"].set_index("selector")
    assert alternatives["mar"]["anova_after_deletion"] == "too few rows left"
    assert " to " in alternatives["mar"]["anova_after_em"]
    assert mice.read("imputers.csv").set_index("imputer")["error"]["mean"] == pytest.approx(1, abs=0.1)


def test_the_nips_study_scores_the_validation_file(project):
    rng = np.random.default_rng(0)
    for part, n_rows, n_columns in ("train", 200, 40), ("valid", 80, 35):
        X = (rng.random((n_rows, n_columns)) < 0.3).astype(float)
        dump_svmlight_file(X, 2 * X[:, 4] - 1, str(project.folder / f"{part}.svm"), zero_based=False)
        (project.folder / f"dexter_{part}.svm.gz").write_bytes(
            gzip.compress((project.folder / f"{part}.svm").read_bytes())
        )
    changes = FROM_CONF | {"selectors": "info_supervised;info_semisupervised;info_merged", "classifiers": ...}
    project.run(env="nips", data_dir=project.folder, datasets="dexter", **changes)
    errors = page_tables(project)["Balanced error and columns kept"].set_index("selector")
    assert errors.loc["info_merged", ["published", "svm", "naive_bayes", "adaboost"]].tolist() == [
        "1,017",
        *["0.0"] * 3,
    ]
    assert project.read("summary.json")["rows"] == 80


def test_sensitivity_runs_on_a_users_table(project):
    shapes = project.run("sensitivity", depths="1;2", widths="8;16", folds=2).read("sensitivity.csv")
    assert shapes[["depth", "width"]].to_numpy().tolist() == [[1, 8], [1, 16], [2, 8], [2, 16]]
    assert shapes["score"].min() > 0.7
    options = {"nnfs_paper": {"depth": 2, "width": 8}}
    alone = project.run(selectors="nnfs_paper", selector_options=options, sizes=2, folds=2).read("summary.json")
    assert shapes["score"][2] == pytest.approx(alone["uncorrected_score"])
    assert (shapes["low"] <= shapes["difference"]).all() and (shapes["difference"] <= shapes["high"]).all()


@pytest.fixture
def server():
    """A web server on loopback that answers each path from `pages`, and records what was asked."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self.path)
            page = server.pages[self.path]
            self.send_response(200)
            self.end_headers()
            self.wfile.write((page if isinstance(page, str) else json.dumps(page)).encode())

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.requests, server.pages, server.url = [], {}, f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def archive(server, planted, monkeypatch):
    """The server, answering as UCI's client expects."""
    table = planted().rename(columns={"label": "class"})
    table = table.assign(MouseID=[f"30{row // 4}_{row % 4 + 1}" for row in range(160)], Genotype=table["class"])
    roles = [{"name": name, "role": {"MouseID": "ID", "class": "Target"}.get(name, "Feature")} for name in table]
    about = {
        "name": "",
        "data_url": f"{server.url}/data.csv",
        "variables": roles,
        "additional_info": 0,
        "intro_paper": 0,
    }
    server.pages |= {"/api?id=342": {"status": 200, "data": about}, "/data.csv": table.to_csv(index=False)}
    monkeypatch.setattr("ucimlrepo.fetch.API_BASE_URL", f"{server.url}/api")
    return server


def test_an_absent_table_is_downloaded_once_with_its_subjects(project, archive):
    with project.session(env="paper", data_dir=project.folder / "tables", **FROM_CONF) as session:
        assert session.load_context().catalog.get("mice.source")
    assert archive.requests == [], "loading config downloads nothing"
    for _ in range(2):
        project.run("ingestion", env="paper", data_dir=project.folder / "tables", datasets="mice", **FROM_CONF)
    assert archive.requests == ["/api?id=342", "/data.csv"]
    stored = pd.read_parquet(project.folder / "tables" / "mice.parquet")
    assert list(stored)[-3:] == ["x11", "target", "group"]
    assert stored["group"].value_counts().eq(4).all()


def test_offline_the_error_says_which_file_to_put_where(project, archive):
    archive.shutdown()
    archive.server_close()
    with pytest.raises(ClickException, match=r"Save UCI data set 75 as .*tables/musk2.parquet"):
        project.run("ingestion", env="paper", data_dir=project.folder / "tables", datasets="musk2", **FROM_CONF)


def test_a_silent_server_is_given_up(monkeypatch, tmp_path):
    monkeypatch.setattr("nanselect.replications.downloads.SILENT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr("ucimlrepo.fetch.API_BASE_URL", f"http://127.0.0.1:{silent.getsockname()[1]}/api")
        with pytest.raises(InputError, match="could not be downloaded"):
            download("mice", tmp_path)
    assert socket.getdefaulttimeout() is None


def test_mnist_comes_from_openml_with_its_official_split(server, monkeypatch, tmp_path):
    arff = "@relation m\n@attribute pixel1 real\n@attribute class {0,1}\n@data\n0,0\n255,1\n7,1\n"
    description = {
        "id": "554",
        "name": "mnist",
        "version": "1",
        "status": "active",
        "format": "ARFF",
        "url": f"{server.url}/mnist.arff",
    }
    description["md5_checksum"] = hashlib.md5(arff.encode()).hexdigest()
    flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {"index": "0", "name": "pixel1", "data_type": "numeric", "is_target": "false", **flags},
        {"index": "1", "name": "class", "data_type": "nominal", "is_target": "true", **flags},
    ]
    server.pages |= {
        "/_DATA_INFO/554": {"data_set_description": description | {"description": ""}},
        "/_DATA_FEATURES/554": {"data_features": {"feature": features}},
        "/_DATA_QUALITIES/554": {"data_qualities": {"quality": []}},
        "/mnist.arff": arff,
    }
    for address in "_DATA_INFO", "_DATA_FEATURES", "_DATA_QUALITIES":
        monkeypatch.setattr(f"sklearn.datasets._openml.{address}", f"{server.url}/{address}/{{}}")
    monkeypatch.setattr("nanselect.replications.downloads.MNIST_TRAINING_ROWS", 2)
    expected = {"pixel1": [0, 255, 7], "target": [0, 1, 1], "split": ["train", "train", "test"]}
    assert download("mnist", tmp_path).to_dict("list") == expected
