"""The rule that picks a selector, a size and a model from their held-out scores.

The single best of hundreds of noisy scores is mostly luck, and changes with the seed. So the rule averages over models
and neighbouring sizes, and leaves the first selector only for one that is clearly better.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from nanselect.selectors.sizing import compact_place, paired_noise, recommended_place

CLEAR_LEAD = 1.5  # standard errors of the paired difference by which another selector must beat the first


@dataclass(frozen=True)
class Choice:
    """For each weighting of the rows, places among the configurations."""

    recommended: np.ndarray
    compact: np.ndarray  # the same selector and model, with the fewest columns that keep most of the gain


def choose(grid: pd.DataFrame, gains: np.ndarray, k: int | None, n_kept: int = 0) -> Choice:
    """`gains` has a column for each row of `grid`. Its first row is for all scored rows, and the rest for resamples.

    A gain is a score less the score without columns. With `k`, only the selector and the model are chosen.
    """
    sizes = np.unique(grid["k"])
    if k is not None:
        sizes = sizes[sizes <= k]
    ladders = _ladders(grid, sizes)
    if not ladders:  # failed fits have left no selector and model with every size
        best = np.where(grid["k"] <= sizes[-1], gains, -np.inf).argmax(axis=1)
        return Choice(best, best)
    offers = [_offer(places, sizes - n_kept, gains, is_sized=k is not None) for places in ladders]
    worth, recommended, compact = (np.column_stack(part) for part in zip(*offers, strict=True))
    lead = worth - worth[:, :1]
    selector = (lead - CLEAR_LEAD * lead[1:].std(axis=0)).argmax(axis=1)
    weightings = np.arange(len(gains))
    return Choice(recommended[weightings, selector], compact[weightings, selector])


def _ladders(grid: pd.DataFrame, sizes: np.ndarray) -> list[np.ndarray]:
    """For each selector, the places of shape (sizes, models) of its models that were scored at every size."""
    ladders = []
    for _, rows in grid.assign(place=np.arange(len(grid))).groupby("selector", sort=False):
        places = rows.pivot(index="k", columns="classifier", values="place").reindex(sizes)
        places = places[rows["classifier"].unique()].dropna(axis=1)
        if places.shape[1]:
            ladders.append(places.to_numpy(int))
    return ladders


def _offer(
    places: np.ndarray, sizes: np.ndarray, gains: np.ndarray, *, is_sized: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One selector's worth under each weighting, with its recommended and its compact configuration."""
    by_model = gains[:, places]
    # The better half of the models, since one that cannot see a curve says nothing of the columns that hold it.
    curves = np.sort(by_model, axis=2)[:, :, places.shape[1] // 2 :].mean(axis=2)
    weightings = np.arange(len(gains))
    size = (
        np.full(len(gains), len(sizes) - 1) if is_sized else recommended_place(sizes, curves, paired_noise(curves[1:]))
    )
    # Fewer columns may lack one that matters, so the neighbour is the next larger size, where there is one.
    neighbour = np.minimum(size + 1, len(sizes) - 1)
    worth = (curves[weightings, size] + curves[weightings, neighbour]) / 2
    model = (2 * by_model[weightings, size] + by_model[weightings, neighbour]).argmax(axis=1)
    return worth, places[size, model], places[compact_place(curves, size), model]
