"""The scikit-learn estimator that every selection method extends."""

from abc import abstractmethod
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from nanselect.errors import InputError, unknown
from nanselect.preprocessing.encoding import Encoding, take_rows
from nanselect.preprocessing.user_input import Table, as_table
from nanselect.selectors.problem import Problem, Ranking
from nanselect.selectors.row_data import RowData
from nanselect.selectors.sizing import MAX_AUTO_K, choose_size
from nanselect.targets.base import Task

Size = int | str
Keep = Sequence[str | int] | str | None
Seed = int | np.random.RandomState | None


class Selector(SelectorMixin, BaseEstimator):
    """Chooses columns from an array, a sparse matrix or a raw data frame. A subclass supplies `_rank`.

    Parameters
    ----------
    k : int or "auto"
        How many columns to choose, `keep` included. "auto" takes the fewest, up to 50, that score within noise of
        the best in inner folds.
    keep : list of names or positions, optional
        Columns that are always chosen.
    task : {"auto", "classification", "regression"}
        "auto" infers it from `y`.
    random_state : int, optional

    Attributes
    ----------
    ranking_ : ndarray of shape (n_features_in_,)
        1 for the best column, with no ties. Empty, constant and all-distinct text columns come last.
    scores_ : ndarray of shape (n_features_in_,)
        The method's evidence for each column; higher is better.
    k_ : int
        How many columns were chosen.
    task_ : {"classification", "regression", "unsupervised"}
    """

    # The problems the method can serve. One that serves only "unsupervised" ignores `y`.
    tasks: ClassVar[tuple[Task, ...]] = ("classification", "regression")
    # Whether, under k="auto", the method finds its own size in place of the inner folds.
    sizes_itself: ClassVar[bool] = False
    # The most columns that k="auto" may choose beside the kept ones; None sets no limit.
    max_auto_k: ClassVar[int | None] = MAX_AUTO_K
    # Whether no column at all is an answer. Otherwise a method that finds nothing still gives its best column.
    may_choose_none: ClassVar[bool] = False

    def __init__(self, k: Size = "auto", *, keep: Keep = None, task: str = "auto", random_state: Seed = None) -> None:
        self.k = k
        self.keep = keep
        self.task = task
        self.random_state = random_state

    @abstractmethod
    def _rank(self, problem: Problem) -> Ranking:
        """Rank the problem's columns. It also runs on inner folds, so it stores nothing on `self`."""

    def fit(
        self,
        X: Any,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Rank the columns of `X`, of shape (rows, columns), in which NaN and None are gaps.

        `y`, `groups` (a row's subject), `sample_weight` and `time` have one entry per row. Rows with no target or
        no weight are left out. Any inner validation holds out whole groups and runs forward in time.
        """
        table = as_table(X)
        validate_data(self, X if hasattr(X, "columns") else table, skip_check_array=True)
        rows = RowData.check(table.shape[0], self._target(y), self._task(), groups, sample_weight, time)
        if rows.task not in self.tasks:
            raise InputError(f"{type(self).__name__} cannot serve {rows.task}; it serves {' and '.join(self.tasks)}.")
        kept = self._kept_positions()
        problem = self._pose(table, rows, kept)

        ranking, size = Ranking(np.zeros(len(problem.origin))), problem.k
        if problem.k > len(problem.kept):
            ranking = self._rank(problem)
            if self.k == "auto" and not self.sizes_itself:
                size = choose_size(problem, self._rank)
            size = size if ranking.size is None else min(size, ranking.size)
        size = max(size, len(problem.kept)) + len(kept) - len(problem.kept)
        if not self.may_choose_none:
            size = max(size, 1)
        if self.k != "auto" and ranking.size is None and not self.may_choose_none:
            size = min(int(self.k), self.n_features_in_)

        ranked = Ranking(np.zeros(self.n_features_in_), problem.origin[ranking.full_order(problem.kept)])
        self.ranking_ = np.empty(self.n_features_in_, dtype=int)
        self.ranking_[ranked.full_order(kept)] = np.arange(1, self.n_features_in_ + 1)
        self.k_, self.task_ = size, rows.task
        for name, values in {"scores_": ranking.scores, **ranking.per_column}.items():
            padded = np.full((self.n_features_in_, *values.shape[1:]), ranking.fills.get(name, 0), values.dtype)
            padded[problem.origin] = values
            setattr(self, name, padded)
        for name, value in ranking.attributes.items():
            setattr(self, name, value)
        return self

    def transform(self, X: Any) -> Any:
        """The chosen columns, unchanged and in their original order.

        A data frame is matched by name, so its columns may come in any order and the dropped ones may be absent.
        """
        check_is_fitted(self)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            names = self.get_feature_names_out()
            if lacking := [name for name in names if name not in X.columns]:
                raise InputError(f"The table lacks the chosen column {', '.join(map(repr, lacking))}.")
            return X[names]
        if not hasattr(X, "columns"):
            X = check_array(X, accept_sparse=["csr", "csc"], dtype=None, ensure_all_finite=False)
        validate_data(self, X, reset=False, skip_check_array=True)
        return _safe_indexing(X, self.get_support(indices=True), axis=1)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.ranking_ <= self.k_

    def _task(self) -> str:
        """The task asked for. A wrapper takes it from the user's estimator."""
        return self.task

    def _target(self, y: ArrayLike | None) -> ArrayLike | None:
        if y is None and "unsupervised" not in self.tasks:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return None if self.tasks == ("unsupervised",) else y

    def _kept_positions(self) -> np.ndarray:
        names = list(getattr(self, "feature_names_in_", []))
        entries = [] if self.keep is None else [self.keep] if isinstance(self.keep, str | Integral) else self.keep
        positions = []
        for entry in entries:
            if entry in names:
                positions.append(names.index(entry))
            elif isinstance(entry, Integral) and 0 <= int(entry) < self.n_features_in_:
                positions.append(int(entry))
            else:
                raise unknown("column in keep", entry, names)
        return np.array(list(dict.fromkeys(positions)), dtype=int)

    def _pose(self, table: Table, rows: RowData, kept: np.ndarray) -> Problem:
        if self.k != "auto" and (not isinstance(self.k, Integral) or isinstance(self.k, bool) or int(self.k) < 1):
            raise InputError(f"k must be a whole number from 1, or 'auto', not {self.k!r}.")
        wanted = (self.max_auto_k or table.shape[1]) + len(kept) if self.k == "auto" else int(self.k)
        if wanted < len(kept):
            raise InputError(f"k={wanted} is fewer than the {len(kept)} columns in keep.")
        training = table if len(rows.used) == table.shape[0] else take_rows(table, rows.used)
        encoding = Encoding.fit(training)
        usable = encoding.usable(training)
        usable_kept = np.searchsorted(usable, kept[np.isin(kept, usable)])
        seed = self.random_state
        return Problem(
            columns=encoding.transform(training, usable),
            origin=usable,
            row_origin=rows.used,
            task=rows.task,
            y=rows.y,
            weights=rows.weights,
            groups=rows.groups,
            time=rows.time,
            kept=usable_kept,
            k=min(wanted - len(kept) + len(usable_kept), len(usable)),
            k_is_limit=self.k == "auto" and self.sizes_itself,
            seed=int(seed) if isinstance(seed, Integral) else int(check_random_state(seed).randint(2**31 - 1)),
            unlabelled=encoding.transform(take_rows(table, rows.unlabelled), usable) if len(rows.unlabelled) else None,
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required = "unsupervised" not in self.tasks
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
