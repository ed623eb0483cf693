"""Ways of responding that no model of learning describes, found without fitting one."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from pulseprior.modelling.prediction.learner import SPAN, difference
from pulseprior.modelling.prediction.packing import Packed
from pulseprior.signals import Floats

Mask = NDArray[np.bool_]
SAME_PLACE = 0.5
NEARLY_ALWAYS = 0.95
MOST_HONEST_CORRELATION = 0.4
"""In 279 real sessions it reached 0.34, and random answers give about as much."""
FORESIGHT_Z = 4.0
LEAST_PAIRS = 10
RECENT_TRIALS = 8
RANDOM_MOVE = 10.0
FOLLOWING_Z = 3.5


def never_moves(packed: Packed) -> Mask:
    moved = _distance(packed, packed.prediction[1:], packed.prediction[:-1])
    return _share(moved < SAME_PLACE, packed.scored[1:] & packed.scored[:-1]) >= NEARLY_ALWAYS


def copies_outcomes(packed: Packed) -> Mask:
    from_last = _distance(packed, packed.prediction[1:], packed.outcome[:-1])
    return _share(from_last <= SAME_PLACE, packed.scored[1:]) >= NEARLY_ALWAYS


def foresees_outcomes(packed: Packed) -> Mask:
    """Whether updates follow an outcome not yet seen, as they do when logged a row late.

    The measure is their partial correlation with that outcome, given the one before it.
    """
    paired = packed.scored[1:] & packed.scored[:-1]
    update, unseen, seen = (
        paired * difference(np, place, packed.prediction[:-1], packed.circular)
        for place in (packed.prediction[1:], packed.outcome[1:], packed.outcome[:-1])
    )
    update, unseen = (
        x - seen * (x * seen).sum(axis=0) / ((seen**2).sum(axis=0) + 1e-9) for x in (update, unseen)
    )
    sizes = np.linalg.norm(update, axis=0) * np.linalg.norm(unseen, axis=0)
    margin = FORESIGHT_Z / np.sqrt(np.maximum(paired.sum(axis=0) - 3, 1))
    threshold = np.tanh(np.arctanh(MOST_HONEST_CORRELATION) + margin)
    correlation = (update * unseen).sum(axis=0) / np.maximum(sizes, 1e-3)
    return np.asarray((correlation > threshold) & (paired.sum(axis=0) >= LEAST_PAIRS))


def answers_at_random(packed: Packed) -> Mask:
    """Large moves, to places that have nothing to do with the last outcome or the last few."""
    random = np.zeros(len(packed.keys), bool)
    for series in np.flatnonzero(packed.n_scored > 2):
        scored = packed.scored[:, series]
        predictions, outcomes = packed.prediction[scored, series], packed.outcome[:, series]
        if np.median(_distance(packed, predictions[1:], predictions[:-1])) < RANDOM_MOVE:
            continue
        if packed.circular:
            predictions, outcomes = _on_circle(predictions), _on_circle(outcomes)
        recent = (np.convolve(outcomes, np.ones(n) / n)[: len(scored)] for n in (1, RECENT_TRIALS))
        strongest = max(_correlation(predictions, np.roll(r, 1)[scored]) for r in recent)
        fisher_z = np.arctanh(min(strongest, 0.999)) * np.sqrt(len(predictions) - 3)
        random[series] = fisher_z < FOLLOWING_Z and strongest < 0.5
    return random


def spread_of_predictions(packed: Packed, series: int) -> float:
    """The sum of squared errors that one unmoving guess would leave."""
    predictions = packed.prediction[packed.scored[:, series], series]
    mean_angle = np.angle(_on_circle(predictions).sum())
    centre = mean_angle * SPAN / (2 * np.pi) if packed.circular else predictions.mean()
    return float((_distance(packed, predictions, centre) ** 2).sum())


def _distance(packed: Packed, first: Floats, second: Floats) -> Floats:
    return np.asarray(np.abs(difference(np, first, second, packed.circular)))


def _share(happens: Mask, among: Mask) -> Floats:
    return np.asarray((happens & among).sum(axis=0) / np.maximum(among.sum(axis=0), 1))


def _on_circle(positions: Floats) -> Floats:
    return np.asarray(np.exp(2j * np.pi / SPAN * positions))


def _correlation(first: Floats, second: Floats) -> float:
    first, second = first - first.mean(), second - second.mean()
    return float(
        np.vdot(first, second).real / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-9)
    )
