"""The selectors for NNFS as published: train one network, then rank each input by the weights attached to it."""

from typing import TYPE_CHECKING, ClassVar

from nanselect.selectors.options import Tunable, check_running
from nanselect.selectors.problem import Problem, Ranking
from nanselect.targets.base import Task

if TYPE_CHECKING:
    from nanselect.selectors.neural.published import Design


class PaperNNFSSelector(Tunable):
    """NNFS as Bagherpour and Ebrahimi published it, for comparison. `NNFSSelector` chooses better.

    `X` has the shape (rows, columns). Each column is scaled to (0, 1] and a gap (NaN or None) is 0. The paper names no
    layer sizes, optimiser or aggregate; here training runs with weight decay until the loss stops falling.

    Parameters
    ----------
    depth : int
        The number of hidden layers.
    width : int
        The number of units in each hidden layer.
    hidden_activation : {"tanh", "sigmoid", "relu", "silu", "linear"}
        The activation of every hidden unit.
    output_activation : {"tanh", "sigmoid", "linear", "softmax"}
        "softmax" trains on cross-entropy and needs classes. The others train on squared error.
    aggregate : {"sum_abs", "norm", "max_abs", "paths"}
        How an input's weights become its score: the sum, Euclidean length or largest of their sizes in the first
        layer, or the products of their sizes summed over every path to an output.
    device : str
        "auto" is the CPU. A GPU such as "cuda:0" is used when named, but has not been tested.
    progress : bool or "auto"
        Whether to show a progress bar. "auto" shows one on long fits.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        The aggregate; for a text column, that of its strongest level.
    feature_importances_ : ndarray of shape (n_features_in_,)
        `scores_`, scaled to sum to 1.
    loss_path_ : ndarray of shape (1, 2)
        The number of columns and the final training loss. Nothing is pruned, so there is one row.
    architecture_ : tuple of int
        The widths of the hidden layers.

    References
    ----------
    Bagherpour and Ebrahimi (2025). Neural Network Feature Selection (NNFS) for Incomplete and High-Dimensional Data.
    Journal of Algorithms and Computation 57(1), 80-95.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((300, 10))
    >>> selector = PaperNNFSSelector(k=2, output_activation="sigmoid", random_state=0)
    >>> selector.fit(X, X[:, 2] > X[:, 7]).get_support(indices=True).tolist()
    [2, 7]
    """

    tasks: ClassVar[tuple[Task, ...]] = ("classification", "regression")

    depth: int = 2
    width: int = 64
    hidden_activation: str = "tanh"
    output_activation: str = "tanh"
    aggregate: str = "sum_abs"
    device: str = "auto"
    progress: bool | str = "auto"

    def _check_options(self) -> None:
        from nanselect.selectors.neural.runtime import find_device

        check_running(self.progress)
        find_device(self.device)
        self._design()

    def _design(self) -> "Design":
        from nanselect.selectors.neural.published import Design

        return Design(self.depth, self.width, self.hidden_activation, self.output_activation, self.aggregate)

    def _rank(self, problem: Problem) -> Ranking:
        from nanselect.selectors.neural.published import rank_by_weights
        from nanselect.selectors.neural.runtime import running

        with running(problem.seed, self.device, self.progress) as runtime:
            return rank_by_weights(problem, self._design(), runtime)


class PaperAutoencoderSelector(PaperNNFSSelector):
    """The published autoencoder, which ignores `y` and counts only observed cells in its loss.

    Options, attributes, shapes and the treatment of gaps are those of `PaperNNFSSelector`.

    References
    ----------
    Bagherpour and Ebrahimi (2025). Neural Network Feature Selection (NNFS) for Incomplete and High-Dimensional Data.
    Journal of Algorithms and Computation 57(1), 80-95.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((100, 8))
    >>> PaperAutoencoderSelector(k=3, random_state=0).fit_transform(X).shape
    (100, 3)
    """

    tasks: ClassVar[tuple[Task, ...]] = ("unsupervised",)
