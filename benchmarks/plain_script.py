"""The peer of a whole run: the scikit-learn and joblib script that a competent user would write for the same grid.

python benchmarks/plain_script.py TABLE.parquet SCORES.csv "0;0.25"
"""

import sys
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import chi2, f_classif, mutual_info_classif
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler, minmax_scale
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50)
FOLDS = 3
SVM_ROWS = 3000
SELECTORS = {
    "chi2": lambda X, y: chi2(minmax_scale(X), y)[0],
    "anova": lambda X, y: f_classif(X, y)[0],
    "mutual_info": lambda X, y: mutual_info_classif(X, y, random_state=0),
}


def models(n_rows, n_columns):
    """nanselect's settings, as docs/models.md gives them."""
    epochs = round(np.clip(15 * n_rows // 128, 100, 1500) * 128 / n_rows)
    network = {"batch_size": 128, "learning_rate_init": 0.02, "alpha": max(500 / n_rows, 0.1), "max_iter": epochs}
    splits = {"max_bin": int(np.clip(n_rows**0.5, 32, 64)), "colsample_bynode": np.clip(8 / n_columns, 1 / 3, 1)}
    return {
        "logistic_regression": LogisticRegression(tol=1e-3),
        "neural_network": MLPClassifier(64, **network, random_state=0),
        "random_forest": RandomForestClassifier(random_state=0),
        "svm": SVC(C=3, tol=0.02),
        "xgboost": XGBClassifier(n_estimators=30, max_depth=4, learning_rate=0.3, **splits, n_jobs=1),
    }


def rank(name, X, y):
    with warnings.catch_warnings(action="ignore"):
        return np.argsort(-np.nan_to_num(SELECTORS[name](SimpleImputer().fit_transform(X), y)), kind="stable")


def score(X, y, train, test, columns):
    raw = X[:, columns]
    scaled = np.nan_to_num(StandardScaler().fit(raw[train]).transform(raw))
    scores = {}
    for name, model in models(len(train), raw.shape[1]).items():
        values = raw if name in ("random_forest", "xgboost") else scaled
        rows = np.random.default_rng(0).permutation(train)[: SVM_ROWS if name == "svm" else None]
        with warnings.catch_warnings(action="ignore"):
            model.fit(values[rows], y[rows], sample_weight=compute_sample_weight("balanced", y[rows]))
        scores[name] = balanced_accuracy_score(y[test], model.predict(values[test]))
    return scores


def main(table, output, rates):
    frame = pd.read_parquet(table)
    y, whole = pd.factorize(frame.pop("target"))[0], frame.loc[:, frame.nunique() > 1].to_numpy("float32")
    risk = np.random.default_rng(0).random(whole.shape)
    gappy = {rate: np.where(risk < rate, np.nan, whole) for rate in map(float, rates.split(";"))}
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(whole, y))
    trials = [(name, rate, fold) for name in SELECTORS for rate in gappy for fold in range(FOLDS)]
    with Parallel(-1) as parallel:
        orders = parallel(delayed(rank)(name, gappy[rate][folds[f][0]], y[folds[f][0]]) for name, rate, f in trials)
        subsets = {("all", rate, fold, whole.shape[1]): slice(None) for rate in gappy for fold in range(FOLDS)}
        subsets |= {(*trial, k): order[:k] for trial, order in zip(trials, orders, strict=True) for k in SIZES}
        scores = parallel(delayed(score)(gappy[key[1]], y, *folds[key[2]], columns) for key, columns in subsets.items())
    index = pd.MultiIndex.from_tuples(subsets, names=["selector", "missing_rate", "fold", "k"])
    pd.DataFrame(scores, index).melt(ignore_index=False, var_name="classifier", value_name="score").to_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
