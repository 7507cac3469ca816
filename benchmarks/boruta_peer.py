"""The `boruta` selector beside BorutaPy (pip install boruta), on complete tables and with the same settings.

    python benchmarks/boruta_peer.py

Agreement is the Jaccard index of the chosen columns. Both methods are random, so BorutaPy's agreement with itself under
another seed is the most that can be expected. Speed is a ratio of CPU times on one core, after compilation.
"""

from time import process_time

import numpy as np
from boruta import BorutaPy
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from nanselect import make_selector


def with_noise(X, y):
    return np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 50))]), y


TABLES = {
    "breast cancer": with_noise(*datasets.load_breast_cancer(return_X_y=True)),
    "diabetes": with_noise(*datasets.load_diabetes(return_X_y=True)),
    "digits": with_noise(*datasets.load_digits(return_X_y=True)),
    "Friedman 1": datasets.make_friedman1(1000, 100, noise=1, random_state=0),
    "wide classes": datasets.make_classification(500, 500, n_informative=10, n_redundant=10, random_state=0),
}


def ours(X, y, seed):
    return make_selector("boruta", random_state=seed).fit(X, y).get_support()


def theirs(X, y, seed):
    forest = (RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier)(
        max_depth=5, max_features="sqrt"
    )
    return BorutaPy(forest, n_estimators=100, max_iter=51, random_state=seed).fit(X, y).support_  # 51 gives 50 rounds


def timed(method, X, y):
    start = process_time()
    return [method(X, y, seed) for seed in (0, 1)], process_time() - start


def jaccard(first, second):
    return (first & second).sum() / max((first | second).sum(), 1)


def main() -> None:
    ours(*TABLES["diabetes"], 0)
    for name, (X, y) in TABLES.items():
        our_choices, our_seconds = timed(ours, X, y)
        their_choices, their_seconds = timed(theirs, X, y)
        agreement = np.mean([jaccard(first, second) for first in our_choices for second in their_choices])
        print(
            f"{name:14} chosen {our_choices[0].sum():3} against {their_choices[0].sum():3}  agreement {agreement:.2f}  "
            f"BorutaPy with itself {jaccard(*their_choices):.2f}  {their_seconds / our_seconds:.0f} times as fast",
            flush=True,
        )


if __name__ == "__main__":
    main()
