"""What a network is trained to output. Outputs have the shape (members, outputs, rows)."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from torch import Tensor

from nanselect.selectors.neural.network import ACTIVATIONS

LOWEST_RISK = -60.0  # below the highest; float32 holds both its exponential and the inverse of that


@dataclass(frozen=True)
class CrossEntropy:
    """Classes under a softmax."""

    targets: Tensor  # (rows, classes), a 1 in each row

    @property
    def n_outputs(self) -> int:
        return self.targets.shape[1]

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

    @property
    def n_outputs(self) -> int:
        return self.targets.shape[1]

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


@dataclass(frozen=True)
class PartialLikelihood:
    """Cox's partial likelihood, with Breslow's rule for ties. The rows of a batch are each other's risk sets."""

    n_outputs: ClassVar[int] = 1  # the log hazard ratio

    event: Tensor  # 1 where the event happened, 0 where the row was censored
    time: Tensor
    offset: Tensor  # the log hazard ratio that the kept columns already explain

    def loss(self, outputs: Tensor, rows: Tensor) -> float:
        risk = self._risk(outputs, rows)
        at_risk_totals = risk.exp() @ self._at_risk(rows).T
        return -float(((risk - at_risk_totals.log()) * self.event[rows]).mean())

    def error(self, outputs: Tensor, rows: Tensor) -> Tensor:
        return self._expected_events(outputs, rows) - self.event[rows]

    def random_error(self, outputs: Tensor, rows: Tensor, draws: Tensor) -> Tensor:
        """The expected events are the curvature's diagonal, but for terms that fall as the risk sets grow."""
        return self._expected_events(outputs, rows).sqrt() * draws

    def _risk(self, outputs: Tensor, rows: Tensor) -> Tensor:
        """Only differences of risk matter, and measured from the highest they cannot overflow."""
        risk = outputs + self.offset[rows]
        return (risk - risk.amax(dim=-1, keepdim=True)).clamp(min=LOWEST_RISK)

    def _at_risk(self, rows: Tensor) -> Tensor:
        """1 at [i, j] if row j was still followed at row i's time."""
        time = self.time[rows]
        return (time >= time[:, None]).float()

    def _expected_events(self, outputs: Tensor, rows: Tensor) -> Tensor:
        hazard = self._risk(outputs, rows).exp()
        at_risk = self._at_risk(rows)
        return hazard * ((self.event[rows] / (hazard @ at_risk.T)) @ at_risk)


Objective: TypeAlias = CrossEntropy | SquaredError | PartialLikelihood
