"""The page's numbers, read from its HTML, against independent calculations."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import mean_absolute_error, precision_score, recall_score

from nanselect import run_study
from nanselect.reporting.cautions import without_advice
from nanselect.reporting.figures import pruning_path
from nanselect.reporting.performance import HeldOut, Reliability

QUICK = {"selectors": "anova", "classifiers": "logistic_regression", "missing_rates": 0, "n_jobs": 1, "progress": False}
MARKUP = "</script><img src=x onerror=alert(1)>"


def text_of(page):
    visible = re.sub(r"(?s)<(script|style).*?</\1>", "", page)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", visible)).split()).replace(" ,", ",")


def data_in(page, name):
    return json.loads(re.search(rf'(?s)id="{name}".*?application/json">(.*?)</script>', page)[1])


def number_after(words, page):
    return float(re.search(rf"{re.escape(words)} (-?[\d,]*\.?\d+)", text_of(page))[1].replace(",", ""))


def held_out(result, frame):
    predictions = result._predictions
    return frame.iloc[predictions.rows].assign(predicted=predictions.values[result._headline.place])


def fate_of(name, page):
    columns = data_in(page, "columns")
    return columns["fates"][columns["fate"][columns["names"].index(name)]]


@pytest.fixture(scope="module")
def customers():
    rng = np.random.default_rng(0)
    n = 600
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["spend", "noise", "age"])
    frame["spend_again"] = frame["spend"] + 0.1 * rng.normal(size=n)
    frame["contract"] = rng.choice(["monthly", "yearly"], n)
    frame[MARKUP] = rng.normal(size=n)
    frame["risk"] = frame["spend"] + frame[MARKUP] + frame["age"] + 2 * (frame["contract"] == "monthly")
    frame["churn"] = np.where(frame["risk"] + rng.logistic(size=n) > 2.5, "yes", "no")
    frame["weight"] = np.where(frame["churn"] == "yes", 1, rng.integers(1, 4, n))
    frame.loc[rng.random(n) < 0.1, "contract"] = None
    return frame.assign(site=rng.choice(list("ABCDEF"), n), constant=1)


@pytest.fixture(scope="module")
def churn(customers):
    roles = {"weights": "weight", "adjust": "age", "groups": "site", "ignore": "risk"}
    return run_study(customers, "churn", metric="balanced_accuracy", **roles, **QUICK)


def test_the_questions_come_in_order_and_parameters_come_last(churn):
    titles = re.findall(r"<h2[^>]*>(.*?)</h2>", churn.report)
    assert titles[:3] == ["What to measure", "How good it is", "What could be wrong"]
    before, _ = text_of(churn.report).split(titles[-1])
    assert not re.search(r"\b[a-z_]+=\S", before.replace(MARKUP, ""))


def test_a_columns_bars_and_sentence_are_weighted_shares(churn, customers):
    by_level = customers.assign(left=customers["churn"] == "yes").groupby(customers["contract"].fillna("missing"))
    shares = {level: f"{np.average(rows['left'], weights=rows['weight']):.0%}" for level, rows in by_level}
    text = text_of(churn.report)
    for level, n_rows in by_level.size().items():
        assert f"{level} ({n_rows}) {shares[level]}" in text
    assert (
        f"Where contract is 'monthly', {shares['monthly']} of rows have churn = 'yes', "
        f"against {shares['yearly']} where it is 'yearly'."
    ) in text


def test_the_cut_offs_agree_with_scikit_learn_and_brute_force(churn, customers):
    rows = held_out(churn, customers)
    is_case = rows["churn"] == "yes"

    def figures(flagged):
        found = recall_score(is_case, flagged, sample_weight=rows["weight"])
        others = recall_score(~is_case, flagged, sample_weight=rows["weight"])
        return f"{found:.0%} {others:.0%} {1 - precision_score(is_case, flagged, sample_weight=rows['weight']):.0%}"

    text = text_of(churn.report)
    own = figures(rows["predicted"] > 0)
    assert f"Its own {own}" in text
    assert f"flags as churn = 'yes', {own.split()[-1]} are not" in text
    cases = np.sort(rows["predicted"][is_case])[::-1]
    assert figures(rows["predicted"] >= cases[int(np.ceil(0.95 * len(cases))) - 1]) in text


def test_the_baseline_the_sites_and_the_chance_line_are_the_summarys(churn):
    summary = churn.summary
    text = text_of(churn.report)
    assert f"The baseline: 'age'. {summary['baseline']:.0%}" in text
    assert len(summary["per_group"]) == 6
    for row in summary["per_group"]:
        assert f"{row['group']} {row['rows']} {row['score']:.0%}" in text
    lines = {line["name"]: line["y"] for line in data_in(churn.report, "score-by-size")["data"]}
    assert lines["chance"] == [summary["chance"]] * 2
    assert churn.report.count('class="tag confirmed"') - 1 == len({*summary["confirmed"]} & {*churn.selected})


def test_every_column_can_be_looked_up(customers):
    result = run_study(customers, "churn", k=1, ignore=["risk", "contract", "age", MARKUP, "weight"], **QUICK)
    page = result.report
    names = data_in(page, "columns")["names"]
    assert sorted(names) == sorted(customers)
    assert names[: len(result.ranking)] == result.ranking["column"].tolist()
    (chosen,) = result.selected
    (twin,) = {"spend", "spend_again"} - {chosen}
    assert f"the same information as {chosen}" in fate_of(twin, page)
    assert "no clear relation" in fate_of("noise", page)
    assert fate_of("constant", page).startswith("Set aside")


def test_users_text_stays_text_and_no_cell_appears(churn, customers):
    page = churn.report
    assert MARKUP in churn.selected
    assert "<img src=x" not in page
    assert MARKUP in text_of(page)
    assert MARKUP in data_in(page, "columns")["names"]
    numbers = set(re.findall(r"\d\.\d{5}", page[: page.index("</main>")]))
    assert not numbers & {f"{abs(cell):.9f}"[:7] for cell in customers["spend"]}


def test_a_quantitys_error_is_in_its_units_and_weighted(customers):
    frame = customers.drop(columns="churn").assign(risk=1000 * customers["risk"])
    result = run_study(frame, "risk", k=2, weights="weight", metric="neg_mean_absolute_error", **QUICK)
    rows = held_out(result, frame)
    mean = mean_absolute_error(rows["risk"], rows["predicted"], sample_weight=rows["weight"])
    median = np.median(np.repeat((rows["risk"] - rows["predicted"]).abs(), rows["weight"]))
    assert number_after("The average error is", result.report) == pytest.approx(mean, rel=0.01)
    assert number_after("The typical error is", result.report) == pytest.approx(median, rel=0.01)
    assert "tickformat" not in data_in(result.report, "score-by-size")["layout"]["yaxis"]


def test_predicted_ranks_are_turned_back_into_units():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((400, 3)), columns=["a", "b", "c"])
    frame["price"] = 5000 + 1000 * frame["a"] + 50 * rng.normal(size=400)
    page = run_study(frame, "price", k=1, metric="rank_correlation", **QUICK).report
    assert number_after("The typical error is", page) == pytest.approx(50 * stats.norm.ppf(0.75), rel=0.25)


def test_survival_curves_agree_with_scipy(customers):
    rng = np.random.default_rng(1)
    until_event = rng.exponential(100 * np.exp(-customers["spend"]))
    followed = rng.uniform(20, 200, len(customers))
    frame = customers[["spend", "noise"]].assign(days=np.minimum(until_event, followed), died=until_event < followed)
    result = run_study(frame, "days", event="died", **QUICK | {"classifiers": "cox_regression"})
    highest = held_out(result, frame).nlargest(len(frame) // 3, "predicted")
    expected = stats.ecdf(stats.CensoredData.right_censored(highest["days"], ~highest["died"])).sf
    curve = data_in(result.report, "survival")["data"][-1]
    shown = pd.Series(curve["y"], curve["x"]).dropna()
    assert len(shown) > 10
    np.testing.assert_allclose(shown, expected.evaluate(shown.index), atol=1e-4)


def test_calibration_shows_true_probabilities_as_true_and_distorted_ones_as_not():
    rng = np.random.default_rng(0)
    margins = 2 * rng.normal(size=6000)
    truth = (rng.logistic(size=6000) < margins).astype(int)

    def gap(predicted):
        return Reliability.of(HeldOut(truth, predicted, np.ones(6000), np.arange(6000) % 3), 1).mean_gap

    assert gap(5 * margins + 1) < 0.025  # the stored model mends a wrong scale or offset
    assert gap(np.exp(margins)) > 0.05


def test_with_costs_the_curve_is_drawn_against_cost(customers):
    costs = pd.DataFrame({"column": ["spend", "age", "noise"], "cost": [10, 25, 40]})
    result = run_study(customers[["spend", "age", "noise", "churn"]], "churn", costs=costs, budget=36, **QUICK)
    assert "The cost is 35, within a budget of 36; all columns would cost 75." in text_of(result.report)
    assert set(data_in(result.report, "score-by-size")["data"][0]["x"]) <= set(result.summary["budgets"])


def test_a_class_that_cannot_be_told_from_another_is_a_caution(customers):
    kind = np.where(customers["spend"] > 0, "high", np.where(np.arange(len(customers)) % 5, "low", "hidden"))
    result = run_study(customers[["spend", "noise"]].assign(kind=kind), "kind", metric="accuracy", **QUICK)
    assert "finds 0% of the rows of 'hidden', and most often takes the others for 'low'" in text_of(result.report)


def test_without_a_target_the_bars_are_a_histogram(customers):
    frame = customers[["spend", "spend_again", "noise"]]
    text = text_of(run_study(frame, k=2, **QUICK | {"selectors": "variance"}).report)
    bars = re.findall(r"\((\d+)\) (\d+)%", text)
    assert sum(int(n_rows) for n_rows, _ in bars) == 2 * len(frame)
    assert all(abs(100 * int(n_rows) / len(frame) - int(share)) <= 0.5 for n_rows, share in bars)


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("Rows are grouped. Override with groups=none.", "Rows are grouped."),
        ("If so, it answers another question: set target=a,event=b.", "If so, it answers another question."),
        ("It is odd. Check 'dose x=1' again.", "It is odd. Check 'dose x=1' again."),
    ],
)
def test_only_the_advice_is_taken_from_a_warning(text, plain):
    assert without_advice(text) == plain


def test_the_pruning_axis_has_its_numbers_in_full():
    axis = pruning_path(np.array([[77, 0.1], [30, 0.2], [8, 0.9]])).layout.xaxis
    assert axis.ticktext == ("10", "20", "30", "50")
