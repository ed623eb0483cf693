"""The perception and learning models of Smith et al. (2020), solved exactly.

In each window the evidence for a beat is +logit(IP) after the pulse and -logit(IP) before it.
It is added to the prior log odds of a beat, and the sum is the log odds of a tap.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from pulseprior.modelling.optimise import Indices, Quadratic, climb
from pulseprior.modelling.parameters import Parameter, log_prior
from pulseprior.signals import Floats

PRIOR_VARIANCE = 0.5
LEARNING = tuple(Parameter(name, 0, PRIOR_VARIANCE) for name in ("logit_ip", "logit_phb", "log_b0"))
PERCEPTION = LEARNING[:2]


def sigmoid(log_odds: ArrayLike) -> Floats:
    return np.asarray(1 / (1 + np.exp(np.negative(log_odds))))


def tap_log_odds(n_tapped: ArrayLike, n_windows: ArrayLike) -> Floats:
    """The mode of the perception model's log odds in one kind of window.

    Before and after, those are logit pHB - logit IP and logit pHB + logit IP. Their priors are
    independent, so the model parts into two problems of one unknown each.
    """
    taps, windows = np.asarray(n_tapped), np.asarray(n_windows)
    precision = 1 / (2 * PRIOR_VARIANCE)
    log_odds = np.log((taps + 2) / (windows - taps + 2))
    for _ in range(5):
        chance = sigmoid(log_odds)
        slope = taps - windows * chance - precision * log_odds
        log_odds = log_odds + slope / (windows * chance * (1 - chance) + precision)
    return np.asarray(log_odds)


def fit_perception(n_tapped: Indices, n_windows: Indices) -> tuple[Quadratic, Floats]:
    """The modes and accuracies of blocks, from counts [block, before or after]."""
    log_odds = tap_log_odds(n_tapped, n_windows)
    before, after = log_odds.T
    mode = np.column_stack([after - before, after + before]) / 2
    log_likelihood = (n_tapped * log_odds - n_windows * np.logaddexp(0, log_odds)).sum(axis=1)
    bend = n_windows * sigmoid(log_odds) * sigmoid(-log_odds)
    curvature = (
        bend[:, :1, None] * np.array([[1, -1], [-1, 1]])
        + bend[:, 1:, None]
        + np.eye(2) / PRIOR_VARIANCE
    )
    value = log_likelihood + log_prior(PERCEPTION, mode)
    right = (n_windows + np.sign(log_odds) * (2 * n_tapped - n_windows)) / 2
    return Quadratic(mode, value, 0 * mode, curvature), right.sum(axis=1) / n_windows.sum(axis=1)


def fit_learning(after: Floats, tapped: Floats) -> tuple[Quadratic, Floats]:
    """The modes and accuracies of blocks, from 0 or 1 [window, block]; NaN pads the short ones."""

    def log_joint(blocks: Indices, points: Floats) -> Floats:
        chances = _chances_of_actions(after[:, blocks], tapped[:, blocks], points)
        # A running sum adds in one order however long the padding is.
        return sum(map(np.log, chances), log_prior(LEARNING, points))

    blocks = np.arange(after.shape[1])
    top = climb(log_joint, blocks, np.zeros((len(blocks), len(LEARNING))), LEARNING)
    chances = np.array(list(_chances_of_actions(after, tapped, top.point[:, None])))[..., 0]
    right = np.where(np.isnan(tapped), 0, (1 + np.sign(chances - 0.5)) / 2)
    return top, right.sum(axis=0) / np.isfinite(tapped).sum(axis=0)


def _chances_of_actions(after: Floats, tapped: Floats, points: Floats) -> Iterator[Floats]:
    """Window by window, the chance of what was done. The prior odds are counts that grow."""
    odds_after, b0 = np.exp(points[..., 0]), np.exp(points[..., 2])
    odds_before = 1 / odds_after
    beat, no_beat = sigmoid(points[..., 1]) * b0, sigmoid(-points[..., 1]) * b0
    for is_after, did_tap in zip(after[..., None], tapped[..., None], strict=True):
        weighed = beat * np.where(is_after == 1, odds_after, odds_before)
        chance = weighed / (weighed + no_beat)
        yield (did_tap != 1) + np.nan_to_num(2 * did_tap - 1) * chance
        beat, no_beat = beat + chance, no_beat + (1 - chance)
