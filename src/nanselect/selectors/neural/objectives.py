"""What a network is trained to output. Outputs have the shape (members, outputs, rows)."""

from dataclasses import dataclass
from typing import TypeAlias

from torch import Tensor

from nanselect.selectors.neural.network import ACTIVATIONS


@dataclass(frozen=True)
class CrossEntropy:
    """Classes under a softmax."""

    targets: Tensor  # (rows, classes), a 1 in each row

    def loss(self, outputs: Tensor, rows: Tensor) -> float:
        """The mean over members and rows."""
        return -float((outputs.log_softmax(1) * self.targets[rows].T).sum(1).mean())

    def error(self, outputs: Tensor, rows: Tensor) -> Tensor:
        """The gradient of each member's loss on each row."""
        return outputs.softmax(1).sub_(self.targets.index_select(0, rows).T.contiguous())

    def random_error(self, outputs: Tensor, rows: Tensor, draws: Tensor) -> Tensor:
        """Independent `draws` of variance 1, mixed so that their covariance is the loss's curvature at `outputs`."""
        chances = outputs.softmax(1)
        scaled = chances.sqrt() * draws
        return scaled - chances * scaled.sum(1, keepdim=True)


@dataclass(frozen=True)
class SquaredError:
    """Half the squared error after an output activation, over observed targets only."""

    targets: Tensor  # (rows, outputs), NaN where there is nothing to learn from
    activation: str = "linear"

    def loss(self, outputs: Tensor, rows: Tensor) -> float:
        residuals = ACTIVATIONS[self.activation].forward(outputs) - self.targets[rows].T
        return float(residuals.square().nansum(1).mean()) / 2

    def error(self, outputs: Tensor, rows: Tensor) -> Tensor:
        activation = ACTIVATIONS[self.activation]
        predicted = activation.forward(outputs)
        residuals = (predicted - self.targets.index_select(0, rows).T.contiguous()).nan_to_num_()
        return activation.backward(residuals, outputs, predicted)

    def random_error(self, outputs: Tensor, rows: Tensor, draws: Tensor) -> Tensor:
        activation = ACTIVATIONS[self.activation]
        return activation.backward(draws * ~self.targets[rows].T.isnan(), outputs, activation.forward(outputs))


Objective: TypeAlias = CrossEntropy | SquaredError
