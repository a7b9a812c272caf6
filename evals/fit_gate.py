"""Fits the gate's weights to the model-labelled examples in gate/, and cross-validates them."""

from collections.abc import Sequence

import numpy as np

from breeze.orchestrator.tools.deciding import gate
from evals.acquire import HERE, load_cases

PLAIN, FOLLOW_UPS, DOUBTFUL = (
    [
        line
        for path in sorted(HERE.glob(f"gate/*/{name}.txt"))
        for line in path.read_text("utf-8").splitlines()
    ]
    for name in ("plain", "follow_ups", "doubtful")
)
FOLDS = 5
STEPS = 200
PENALTY = 0.03
# Features with less weight are left out.
MIN_WEIGHT = 0.3
STOCK_WORDS = 4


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
    # A feature that leans to one side is held back less.
    sides = [np.bincount(columns, labels[rows] == label) + 1 for label in (0, 1)]
    leaning = np.log(sides[0] / sides[0].sum() / (sides[1] / sides[1].sum()))
    penalty = PENALTY / (np.abs(leaning) + 0.3) ** 2
    curvature = np.bincount(columns) / 4 + penalty
    weights = ahead = np.zeros(len(numbers))
    for step in range(STEPS):
        errors = 1 / (1 + np.exp(-np.bincount(rows, values * ahead[columns]))) - labels
        slope = np.bincount(columns, values * errors[rows]) + penalty * ahead
        earlier, weights = weights, ahead - slope / curvature
        ahead = weights + step / (step + 3) * (weights - earlier)
    kept = {name: weights[n] for name, n in numbers.items() if abs(weights[n]) > MIN_WEIGHT}
    return _with_stock_phrases({name: round(w, 1) for name, w in kept.items()}, plain, doubtful)


def _with_stock_phrases(
    weights: dict[str, float], plain: Sequence[str], doubtful: Sequence[str]
) -> dict[str, float]:
    """People repeat short messages word for word, and those have too few features to score well.

    No doubtful example may pass, however plain its words.
    """
    short = (message for message in plain if len(message.split()) <= STOCK_WORDS)
    failing = (gate.sentences(m) for m in short if gate.score(m, weights) < gate.THRESHOLD)
    names = {gate.as_whole(each[0]) for each in failing if len(each) == 1}
    doubts = [each for message in doubtful for each in gate.sentences(message)[-1:]]
    names -= set(map(gate.as_whole, doubts))
    passing = (each for each in doubts if gate.score(each, weights) >= gate.THRESHOLD)
    pinned = dict.fromkeys(map(gate.as_whole, passing), -gate.THRESHOLD)
    return weights | dict.fromkeys(names, gate.THRESHOLD) | pinned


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


def check() -> None:
    """On prompts that were written apart from the examples, and that nothing is tuned on."""
    for name in ("gate_check", "held_out"):
        cases = load_cases(HERE / f"{name}.jsonl")
        for need in ("nothing", "search", "widget"):
            needing = (case for case in cases if need in (case.needs or ["nothing"]))
            passed = [gate.is_plain(case.message) for case in needing]
            print(f"{name}: passes {sum(passed)}/{len(passed)} prompts that need {need}")


def write_weights() -> None:
    always, with_pages = fit(PLAIN + FOLLOW_UPS, DOUBTFUL), fit(PLAIN, DOUBTFUL + FOLLOW_UPS)
    names = sorted(always | with_pages)
    lines = (f"{name}\t{always.get(name, 0)}\t{with_pages.get(name, 0)}\n" for name in names)
    gate.WEIGHTS.write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    write_weights()
    cross_validate()
    check()
