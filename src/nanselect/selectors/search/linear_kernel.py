"""Compiled least squares for many subsets of columns, each continuing the Cholesky factor of the one before."""

import numpy as np

from nanselect.compiling import cached_njit

# Shares of a column's training variance that the earlier columns leave unexplained. Worked out from X'X, the share
# in training rows carries far more rounding error than that in held-out rows, which comes from the values.
DEPENDENT_IN_TRAINING = 1e-9
DEPENDENT_WHEN_HELD_OUT = 1e-14
UNSTABLE = 1e-10  # the same, as a share of the largest column's; near it scikit-learn starts to drop directions


@cached_njit(nogil=True, fastmath={"reassoc", "contract"})
def predictions(
    gram: np.ndarray, products: np.ndarray, test: np.ndarray, order: np.ndarray, sizes: np.ndarray, shared: np.ndarray
) -> np.ndarray:
    """Centred predictions by (subset, output, held-out row); NaN for a subset too ill-conditioned to trust.

    `gram` and `products` are X'X and X'Y of the training rows, and `test` is by (column, row). The subsets are as
    `reuse_plan` lays them out.
    """
    depth = sizes.max()
    n_outputs = products.shape[1]
    n_rows = test.shape[1]
    result = np.empty((len(order), n_outputs, n_rows))
    factor = np.zeros((depth, depth))
    inverse_pivot = np.zeros(depth)
    effects = np.zeros((depth, n_outputs))
    orthogonal = np.zeros((depth, n_rows))
    fitted = np.zeros((depth + 1, n_outputs, n_rows))
    smallest = np.full(depth + 1, np.inf)
    largest = np.zeros(depth + 1)
    for subset in range(len(order)):
        columns = order[subset]
        for level in range(shared[subset], sizes[subset]):
            column = columns[level]
            residual = orthogonal[level]
            pivot = gram[column, column]
            for row in range(n_rows):
                residual[row] = test[column, row]
            for output in range(n_outputs):
                effects[level, output] = products[column, output]
            for earlier in range(level):
                overlap = gram[column, columns[earlier]]
                for inner in range(earlier):
                    overlap -= factor[level, inner] * factor[earlier, inner]
                overlap *= inverse_pivot[earlier]
                factor[level, earlier] = overlap
                pivot -= overlap**2
                for output in range(n_outputs):
                    effects[level, output] -= overlap * effects[earlier, output]
                for row in range(n_rows):
                    residual[row] -= overlap * orthogonal[earlier, row]
            # A column that is constant in training, or repeats earlier ones in held-out rows too, changes nothing.
            idle = pivot <= DEPENDENT_IN_TRAINING * gram[column, column] and (
                gram[column, column] == 0 or (residual**2).sum() <= DEPENDENT_WHEN_HELD_OUT * gram[column, column]
            )
            scale = inverse_pivot[level] = 0 if idle or pivot <= 0 else pivot**-0.5
            smallest[level + 1] = smallest[level] if idle else min(smallest[level], pivot)
            largest[level + 1] = max(largest[level], gram[column, column])
            for row in range(n_rows):
                residual[row] *= scale
            for output in range(n_outputs):
                effect = effects[level, output] = effects[level, output] * scale
                for row in range(n_rows):
                    fitted[level + 1, output, row] = fitted[level, output, row] + effect * residual[row]
        size = sizes[subset]
        trusted = smallest[size] > UNSTABLE * largest[size]
        for output in range(n_outputs):
            for row in range(n_rows):
                result[subset, output, row] = fitted[size, output, row] if trusted else np.nan
    return result
