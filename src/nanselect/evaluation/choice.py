"""The rule that picks a selector, a size and a model from their held-out scores.

The single best of hundreds of noisy scores is mostly luck, and changes with the seed. So the rule averages over models
and neighbouring sizes, and leaves the first selector only for one that is clearly better.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.selectors.sizing import compact_place, fewest_within_noise, paired_noise, recommended_place

CLEAR_LEAD = 1.5  # standard errors of the paired difference by which another selector must beat the first


@dataclass(frozen=True)
class Choice:
    """For each weighting of the rows, places among the configurations."""

    recommended: np.ndarray
    compact: np.ndarray  # the same selector and model, with the fewest columns that keep most of the gain
    n_compared: int


@dataclass(frozen=True)
class _Offer:
    """One selector's best, for each weighting."""

    worth: np.ndarray
    recommended: np.ndarray
    compact: np.ndarray


def choose(
    grid: pd.DataFrame,
    gains: np.ndarray,
    scores: np.ndarray,
    k: int | None,
    n_kept: int,
    *,
    is_priced: bool,
    screening_sizes: list[int] | None = None,
) -> Choice:
    """`gains` over no columns settle the selector and the size, and `scores` the model.

    Both have a column for each row of `grid`. Their first row is for all scored rows, and the rest for resamples.
    With `k` the size is given. Where the study `is_priced`, sizes stand for budgets.

    Selectors are compared at the `screening_sizes`. Only the winner's other sizes are looked at, so the choice is the
    same whether or not the others were scored there.
    """
    sizes = np.unique(grid["k"])
    if k is not None:
        sizes = sizes[sizes <= k]
    screened = sizes if screening_sizes is None else np.intersect1d(sizes, screening_sizes)
    ladders = _ladders(grid, screened)
    if not ladders:  # failed fits have left no selector and model with every size
        best = np.where(grid["k"] <= sizes[-1], scores, -np.inf).argmax(axis=1)
        return Choice(best, best, len(grid))

    weightings = np.arange(len(gains))

    def offer(places: np.ndarray, sizes: np.ndarray) -> _Offer:
        # The better half of the models, since one that cannot see a curve says nothing of the columns that hold it.
        curves = np.sort(gains[:, places], axis=2)[:, :, places.shape[1] // 2 :].mean(axis=2)
        size = _size(curves, sizes - n_kept, is_priced) if k is None else np.full(len(gains), len(sizes) - 1)
        # Fewer columns may lack one that matters, so the neighbour is the next larger size, where there is one.
        neighbour = np.minimum(size + 1, len(sizes) - 1)
        by_model = scores[:, places]
        model = (2 * by_model[weightings, size] + by_model[weightings, neighbour]).argmax(axis=1)
        worth = (curves[weightings, size] + curves[weightings, neighbour]) / 2
        return _Offer(worth, places[size, model], places[compact_place(curves, size), model])

    offers = {label: offer(places, screened) for label, places in ladders.items()}
    worth = np.column_stack([each.worth for each in offers.values()])
    lead = worth - worth[:, :1]
    selector = (lead - CLEAR_LEAD * lead[1:].std(axis=0)).argmax(axis=1)
    winner = list(offers)[selector[0]]
    if (places := _ladders(grid, sizes).get(winner)) is not None:
        ladders[winner] = places
        offers[winner] = offer(places, sizes)
    return Choice(
        recommended=np.column_stack([each.recommended for each in offers.values()])[weightings, selector],
        compact=np.column_stack([each.compact for each in offers.values()])[weightings, selector],
        n_compared=sum(each.size if k is None else each.shape[1] for each in ladders.values()),
    )


def _size(curves: np.ndarray, sizes: np.ndarray, is_priced: bool) -> np.ndarray:
    if not is_priced:
        return recommended_place(sizes, curves, paired_noise(curves[1:]))
    # The one-standard-error rule: another column costs little, but another test may double the bill.
    return fewest_within_noise(curves, curves[1:].std(axis=0)[curves.argmax(axis=1), None])


def _ladders(grid: pd.DataFrame, sizes: np.ndarray) -> dict[str, np.ndarray]:
    """For each selector, the places of shape (sizes, models) of its models that were scored at every size."""
    ladders = {}
    for label, rows in grid.assign(place=np.arange(len(grid))).groupby("selector", sort=False):
        places = rows.pivot(index="k", columns="classifier", values="place").reindex(sizes)
        places = places[rows["classifier"].unique()].dropna(axis=1)
        if places.shape[1]:
            ladders[str(label)] = places.to_numpy(int)
    return ladders
