"""Cox's proportional hazards: risk sets, the partial likelihood and its derivatives. Ties follow Breslow.

A `risk` is a row's log hazard ratio. A row censored at the time of an event was at risk of it. A weight is a repeat.
"""

from dataclasses import dataclass

import numpy as np

from nanselect.stats.matrices import ratio

MAX_NEWTON_STEPS = 50
MAX_HALVINGS = 30
TOLERANCE = 1e-9  # of a step's gain in log likelihood, per event
LOWEST_RISK = -300.0  # below the highest; further down, the square of its exponential would be 0


@dataclass(frozen=True)
class RiskSets:
    """Who was still at risk at each distinct time of an event. Rows keep the caller's order."""

    event: np.ndarray  # true where the event happened, false where the row was censored
    weights: np.ndarray
    times: np.ndarray  # the distinct times of events, rising
    n_events: np.ndarray  # the weight of the events at each of `times`
    latest_first: np.ndarray  # the rows, sorted by falling time
    n_at_risk: np.ndarray  # for each of `times`, how many leading rows of `latest_first` are at risk
    n_times_seen: np.ndarray  # for each row, at how many of `times` it was at risk

    @classmethod
    def of(cls, event: np.ndarray, time: np.ndarray, weights: np.ndarray | None = None) -> "RiskSets":
        weights = np.ones(len(time)) if weights is None else weights
        event = event.astype(bool) & (weights > 0)
        times, which = np.unique(time[event], return_inverse=True)
        return cls(
            event=event,
            weights=weights,
            times=times,
            n_events=np.bincount(which, weights[event]),
            latest_first=np.argsort(time, kind="stable")[::-1],
            n_at_risk=len(time) - np.searchsorted(np.sort(time), times),
            n_times_seen=np.searchsorted(times, time, side="right"),
        )

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each of `times`, the sum of `values` over the rows at risk. Rows lie along the first axis."""
        return np.cumsum(values[self.latest_first], axis=0)[self.n_at_risk - 1]

    def log_likelihood(self, risk: np.ndarray) -> float:
        """The log partial likelihood."""
        relative = _relative(risk)
        own = (self.weights * relative)[self.event].sum()
        return float(own - self.n_events @ np.log(self.sums(self.weights * np.exp(relative))))

    def expected_events(self, risk: np.ndarray | None = None) -> np.ndarray:
        """Each row's cumulative hazard over its follow-up. With no `risk`, this is the Nelson-Aalen estimate."""
        hazard = np.ones(len(self.event)) if risk is None else np.exp(_relative(risk))
        baseline = np.cumsum(self.n_events / self.sums(self.weights * hazard))
        return hazard * np.r_[0, baseline][self.n_times_seen]

    def residuals(self, risk: np.ndarray | None = None) -> np.ndarray:
        """Martingale residuals: events seen less events expected. Times the weights, the likelihood's gradient."""
        return self.event - self.expected_events(risk)

    def information(self, values: np.ndarray, risk: np.ndarray) -> np.ndarray:
        """Minus the Hessian of the log likelihood in the coefficients of `values`, of shape (rows, columns)."""
        mass = self.weights * np.exp(_relative(risk))
        means = self.sums(values * mass[:, None]) / self.sums(mass)[:, None]
        return (values.T * self.weights * self.expected_events(risk)) @ values - (means.T * self.n_events) @ means

    def survival_curve(self) -> np.ndarray:
        """The Kaplan-Meier estimate of the share with no event yet, just after each of `times`."""
        return np.cumprod(1 - ratio(self.n_events, self.sums(self.weights)))


def fit_cox(values: np.ndarray, risk_sets: RiskSets, penalty: float) -> np.ndarray:
    """The coefficients that maximise the log likelihood less `penalty` / 2 times their sum of squares.

    It takes Newton steps, so its cost grows with the cube of the columns. `values` has no gaps.
    """

    def objective(coefficients: np.ndarray) -> float:
        return risk_sets.log_likelihood(values @ coefficients) - penalty / 2 * coefficients @ coefficients

    coefficients = np.zeros(values.shape[1])
    for _ in range(MAX_NEWTON_STEPS):
        risk = values @ coefficients
        gradient = (risk_sets.weights * risk_sets.residuals(risk)) @ values - penalty * coefficients
        step = np.linalg.solve(risk_sets.information(values, risk) + penalty * np.eye(len(gradient)), gradient)
        if gradient @ step <= TOLERANCE * risk_sets.n_events.sum():
            return coefficients + step
        before = objective(coefficients)
        for _ in range(MAX_HALVINGS):
            if objective(coefficients + step) >= before:
                break
            step /= 2
        coefficients = coefficients + step
    return coefficients


def _relative(risk: np.ndarray) -> np.ndarray:
    """Only differences of risk matter, and measured from the highest they cannot overflow."""
    return np.maximum(risk - risk.max(), LOWEST_RISK, dtype=float)
