"""A network with one hidden layer, trained by Adam.

At this size a step is mostly Python overhead, so all weights share one vector and are updated together.
"""

import numpy as np

from nanselect.models.predictors import Network
from nanselect.models.training import Training

HIDDEN = 64
BATCH = 128
STEP_SIZE = 0.01
PENALTY = 0.1  # on squared weights, as scikit-learn's alpha
EPOCHS, MIN_STEPS, MAX_STEPS = 25, 200, 1500


def training_steps(n_rows: int) -> int:
    return int(np.clip(EPOCHS * n_rows // BATCH, MIN_STEPS, MAX_STEPS))


def fit_network(training: Training) -> Network:
    n_rows, n_columns = training.values.shape
    n_classes = training.n_classes
    rng = np.random.default_rng(training.seed)
    inputs = np.hstack([training.compact, np.ones((n_rows, 1), np.float32)])  # the last input is the bias
    wanted = (np.eye(n_classes)[training.y].T if n_classes else training.y[None, :]).astype(np.float32)
    n_inputs, n_outputs = inputs.shape[1], len(wanted)
    weights, gradient, momentum, variance = np.zeros((4, (n_inputs + n_outputs) * HIDDEN + n_outputs), np.float32)
    first, second, bias = _layers(weights, n_inputs, n_outputs)
    first_gradient, second_gradient, bias_gradient = _layers(gradient, n_inputs, n_outputs)
    first[:] = rng.uniform(-1, 1, first.shape) * np.sqrt(6 / (n_columns + HIDDEN))
    second[:] = rng.uniform(-1, 1, second.shape) * np.sqrt(6 / (n_outputs + HIDDEN))

    n_steps = training_steps(n_rows)
    batches = rng.choice(n_rows, (n_steps, BATCH), p=training.weights / training.weights.sum())
    for step, rows in enumerate(batches, start=1):
        batch = inputs[rows]
        hidden = np.maximum(batch @ first, 0)
        error = second @ hidden.T + bias  # a row per class, so that the softmax runs along long rows
        if n_classes:
            error = np.exp(error - error.max(axis=0))
            error /= error.sum(axis=0)
        error -= wanted[:, rows]
        np.matmul(error, hidden, out=second_gradient)
        error.sum(axis=1, keepdims=True, out=bias_gradient)
        np.matmul(batch.T, np.dot(error.T, second) * (hidden > 0), out=first_gradient)
        gradient += PENALTY * weights
        momentum += 0.1 * (gradient - momentum)
        variance += 0.001 * (gradient * gradient - variance)
        size = STEP_SIZE * min(1, 3 * (1 - step / n_steps)) * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        # Adding and removing a little flushes dying weights to 0 before they become slow subnormal numbers.
        weights -= size * momentum / (np.sqrt(variance) + 1e-6) - 1e-9
        weights -= 1e-9
    return Network(training.widen(first[:-1]), first[-1], second.T, bias[:, 0])


def _layers(vector: np.ndarray, n_inputs: int, n_outputs: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    first, second, bias = np.split(vector, [n_inputs * HIDDEN, (n_inputs + n_outputs) * HIDDEN])
    return first.reshape(n_inputs, HIDDEN), second.reshape(n_outputs, HIDDEN), bias.reshape(n_outputs, 1)
