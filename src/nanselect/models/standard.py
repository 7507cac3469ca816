"""The models that scikit-learn and XGBoost supply."""

from collections.abc import Iterator

import numpy as np

from nanselect.models.split import Split
from nanselect.preprocessing.folds import class_weights, thin_rows

SVM_ROWS = 3000  # its time grows with the square of the rows
SVM_C = 3.0
KERNEL_ROWS = 128
VARIANCE_FLOOR = 0.1  # for naive Bayes: without it, a rare value in a sparse column outvotes the rest
ADABOOST_ROUNDS = 20
BOOSTING_ROUNDS = 30
BOOSTING = {"max_depth": 4, "learning_rate": 0.3, "max_bin": 64}


def linear(split: Split) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression, Ridge

    train, held_out = np.split(split.filled.astype(np.float64), [split.n_train])
    if not split.n_classes:
        return Ridge().fit(train, split.y).predict(held_out)
    model = LogisticRegression(tol=1e-3).fit(train, split.y, split.weights)
    return model.decision_function(held_out) if split.n_classes == 2 else model.predict(held_out)


def svm(split: Split) -> np.ndarray:
    """An RBF machine on a kernel from one matrix product, which is faster than the solver's own pair-by-pair sums."""
    from sklearn import config_context
    from sklearn.svm import SVC, SVR

    strata = split.y if split.n_classes else np.zeros(split.n_train, dtype=int)
    rows = thin_rows(strata, SVM_ROWS, split.seed)
    weights = class_weights(strata[rows], np.bincount(strata, split.weights))
    train, held_out = split.filled[rows], split.filled[split.n_train :]
    gamma = 1 / max(float(train.var(axis=0).sum()), 1e-12)
    model = SVC(C=SVM_C, kernel="precomputed") if split.n_classes else SVR(kernel="precomputed")
    kernel = np.empty((len(train), len(train)))
    for span, block in _rbf_blocks(train, train, gamma):
        kernel[span] = block
    with config_context(assume_finite=True):
        model.fit(kernel, split.y[rows], weights)
        if split.n_classes > 2:
            return np.concatenate([model.predict(block) for _, block in _rbf_blocks(held_out, train, gamma)])
    blocks = _rbf_blocks(held_out, train[model.support_], gamma)
    return np.concatenate([block @ model.dual_coef_[0] for _, block in blocks]) + model.intercept_


def _rbf_blocks(rows: np.ndarray, others: np.ndarray, gamma: float) -> Iterator[tuple[slice, np.ndarray]]:
    """The kernel, in pieces that stay in the processor's cache."""
    doubled, lengths = 2 * gamma * others.T, gamma * (others**2).sum(axis=1)
    for start in range(0, len(rows), KERNEL_ROWS):
        span = slice(start, start + KERNEL_ROWS)
        block = np.dot(rows[span], doubled)
        block -= gamma * (rows[span] ** 2).sum(axis=1, keepdims=True)
        block -= lengths
        np.clip(block, -80, 0, out=block)  # rounding can pass 0, and subnormal results below are slow
        yield span, np.exp(block, out=block)


def xgboost(split: Split) -> np.ndarray:
    import xgboost

    objective = {0: "reg:squarederror", 2: "binary:logistic"}.get(split.n_classes, "multi:softprob")
    settings = {**BOOSTING, "objective": objective, "nthread": 1, "seed": split.seed}
    if split.n_classes > 2:
        settings["num_class"] = split.n_classes
    train, held_out = np.split(split.values, [split.n_train])
    data = xgboost.DMatrix(train, split.y, weight=split.weights, nthread=1)
    margins = xgboost.train(settings, data, BOOSTING_ROUNDS).inplace_predict(held_out, predict_type="margin")
    return margins.argmax(axis=1) if split.n_classes > 2 else margins


def naive_bayes(split: Split) -> np.ndarray:
    from sklearn.naive_bayes import GaussianNB

    train, held_out = np.split(np.nan_to_num(split.values), [split.n_train])
    model = GaussianNB(var_smoothing=VARIANCE_FLOOR).fit(train, split.y, split.weights)
    return split.decide(model.predict_joint_log_proba(held_out))


def adaboost(split: Split) -> np.ndarray:
    """AdaBoost over naive Bayes."""
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.naive_bayes import GaussianNB

    train, held_out = np.split(np.nan_to_num(split.values), [split.n_train])
    model = AdaBoostClassifier(GaussianNB(var_smoothing=VARIANCE_FLOOR), n_estimators=ADABOOST_ROUNDS)
    return split.decide(model.fit(train, split.y, split.weights).predict_proba(held_out))
