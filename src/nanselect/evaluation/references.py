"""Yardsticks that are no candidates for the answer: all columns, the kept ones, random ones, and projections."""

from dataclasses import replace

import numpy as np

from nanselect.models.split import Split

ALL_COLUMNS = "all"
BASELINE = "baseline"  # the kept and adjusting columns alone
OPTIONAL_REFERENCES = ("random", "pca", "lda")
REFERENCES = (ALL_COLUMNS, *OPTIONAL_REFERENCES, BASELINE)


def project(split: Split, projection: str, n_dimensions: int) -> Split:
    """The split in the leading directions of PCA or LDA, learned from its training rows."""
    from sklearn.decomposition import PCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    values = split.filled.astype(np.float64)
    train = values[: split.n_train]
    if projection == "pca":
        model = PCA(min(n_dimensions, *train.shape), random_state=split.seed)
    else:
        model = LinearDiscriminantAnalysis(solver="eigen", shrinkage=0.05)
    projected = model.fit(train, split.y).transform(values)[:, :n_dimensions]
    projected -= projected[: split.n_train].mean(axis=0)
    # One factor for all, so that each direction keeps its weight.
    return replace(split, values=(projected / (projected[: split.n_train].std() or 1)).astype(np.float32))
