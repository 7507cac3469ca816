"""Train, remove the most replaceable columns, and repeat. The order of leaving is the ranking."""

import numpy as np

from nanselect.preprocessing.scaling import Scaling
from nanselect.selectors.neural.network import Ensemble
from nanselect.selectors.neural.neurons import evidence, make_neurons
from nanselect.selectors.neural.objectives import CrossEntropy, Objective, SquaredError
from nanselect.selectors.neural.runtime import Runtime
from nanselect.selectors.neural.surgeon import curvature_root, remove_columns
from nanselect.selectors.neural.training import Batches, Trainer
from nanselect.selectors.problem import Problem, Ranking


def rank_by_pruning(problem: Problem, runtime: Runtime) -> Ranking:
    shares = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    objective: Objective
    if problem.task == "classification":
        shares = shares / np.bincount(problem.y, shares)[problem.y]
        raw = np.eye(problem.n_classes)[problem.y]
    elif problem.task == "regression":
        raw = problem.y[:, None]
    else:
        raw = problem.columns.select(runtime.rng.permutation(problem.columns.n_columns)[:256]).one_hot().values
    targets = Scaling.standard(raw).apply(raw, gap=np.nan).clip(-5, 5)
    if problem.task == "classification":
        objective = CrossEntropy(runtime.tensor(raw))
    else:
        objective = SquaredError(runtime.tensor(targets))
    targets = np.nan_to_num(targets)
    alone = evidence(problem.columns, targets)
    entered = np.union1d(np.argsort(-alone, kind="stable")[:1000], problem.kept)
    neurons = make_neurons(problem.columns.select(entered), targets)
    owner, is_absence = entered[neurons.owner], neurons.is_absence
    noise = 0.3 if len(targets) > 300 else 1.0
    inputs = runtime.tensor(neurons.values)
    covariance = inputs.T @ inputs / len(inputs)
    covariance.diagonal().add_(0.1 + noise**2)
    network = Ensemble.random((len(owner), 64, 32, targets.shape[1]), 4, "silu", 0.3, runtime)
    trainer = Trainer(network, objective, Batches(inputs, shares, noise, runtime), shared_moment=True)
    order: list[int] = []
    scores, absence, path = np.zeros(len(alone)), np.zeros(len(alone)), []
    while (left := len(entered) - len(order)) > len(problem.kept):
        rate = 0.01 * min(1, (100 / len(owner)) ** 0.5)
        trainer.train(40 if order else 300, min(128, len(targets)), rate, 0.005, 0.01, pull=0.01 * rate * 16)
        rows, probe = next(trainer.batches.draw(1, 512))
        outputs = network.forward(probe)
        path.append((left, objective.loss(outputs, rows)))
        errors = network.backward(objective.random_error(outputs, rows, runtime.normal(*outputs.shape)))
        count = min(max(1, int(left * (0.4 if left > 500 else 0.15))), left - len(problem.kept))
        gone, costs = remove_columns(network.first, curvature_root(errors[0]), covariance, owner, problem.kept, count)
        scores[owner] = np.bincount(owner, costs)[owner]
        absence[owner] = np.bincount(owner, costs * is_absence)[owner] / np.maximum(scores[owner], 1e-30)
        order.extend(gone)
        stays = np.flatnonzero(~np.isin(owner, gone))
        owner, is_absence, covariance = owner[stays], is_absence[stays], covariance[stays][:, stays]
        trainer.keep_inputs(runtime.tensor(stays))
    scores[order] = np.maximum.accumulate(scores[order])
    rest = np.setdiff1d(np.arange(len(alone)), entered)
    return Ranking(
        scores,
        np.r_[order[::-1], rest[np.argsort(-alone[rest], kind="stable")]].astype(int),
        per_column={"feature_importances_": scores / max(scores.sum(), 1e-30), "absence_share_": absence},
        attributes={"loss_path_": np.array(path), "architecture_": network.widths},
    )
