"""Fits the gate's weights to the model-labelled examples in gate/, and cross-validates them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from breeze.orchestrator.tools.deciding import gate

PLAIN, FOLLOW_UPS, DOUBTFUL = (
    (Path(__file__).parent / f"gate/{name}.txt").read_text("utf-8").splitlines()
    for name in ("plain", "follow_ups", "doubtful")
)
FOLDS = 8
STEPS = 200
PENALTY = 0.005
# Features with less weight are left out.
MIN_WEIGHT = 0.45


def fit(plain: Sequence[str], doubtful: Sequence[str]) -> dict[str, float]:
    """Accelerated gradient descent. What is doubtful in an example stands in its last sentence."""
    examples = [(each, 1) for message in plain for each in gate.sentences(message)]
    examples += [(each, 0) for message in doubtful for each in gate.sentences(message)[-1:]]
    found = [sorted(gate.features(sentence)) for sentence, _ in examples]
    labels = np.array([label for _, label in examples])
    numbers: dict[str, int] = {}
    columns = np.array([numbers.setdefault(name, len(numbers)) for row in found for name in row])
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    values = np.bincount(rows)[rows] ** -0.5
    curvature = np.bincount(columns) / 4 + PENALTY
    weights = ahead = np.zeros(len(numbers))
    for step in range(STEPS):
        errors = 1 / (1 + np.exp(-np.bincount(rows, values * ahead[columns]))) - labels
        slope = np.bincount(columns, values * errors[rows]) + PENALTY * ahead
        earlier, weights = weights, ahead - slope / curvature
        ahead = weights + step / (step + 3) * (weights - earlier)
    return {
        name: round(weights[n], 1) for name, n in numbers.items() if abs(weights[n]) > MIN_WEIGHT
    }


def cross_validate() -> None:
    groups = (PLAIN + FOLLOW_UPS, DOUBTFUL)
    scores: tuple[list[float], ...] = ([], [])
    for fold in range(FOLDS):
        weights = fit(*([m for n, m in enumerate(each) if n % FOLDS != fold] for each in groups))
        for group, scored in zip(groups, scores, strict=True):
            scored.extend(gate.score(message, weights) for message in group[fold::FOLDS])
    for threshold in gate.THRESHOLD + np.arange(-1, 1.5, 0.5):
        plain, doubtful = (f"{sum(s >= threshold for s in each)}/{len(each)}" for each in scores)
        print(f"Threshold {threshold}: passes {plain} plain and {doubtful} doubtful examples")


def write_weights() -> None:
    always, with_pages = fit(PLAIN + FOLLOW_UPS, DOUBTFUL), fit(PLAIN, DOUBTFUL + FOLLOW_UPS)
    names = sorted(always | with_pages)
    lines = (f"{name}\t{always.get(name, 0)}\t{with_pages.get(name, 0)}\n" for name in names)
    gate.WEIGHTS.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    write_weights()
    cross_validate()
