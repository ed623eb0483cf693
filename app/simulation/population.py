"""The population that simulated people are drawn from."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from pulseprior.acquisition.synthetic import SyntheticHeart
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.modelling.tapping.models import sigmoid

Truth = dict[str, float]
"""A value for each name in `POPULATION`."""

# Means and SDs. The filter's are close to our fits of Mikus et al.'s sessions. Tapping is weakly
# precise for heartbeats and precise for tones, as Smith et al. found.
POPULATION = {
    "omega": (0.2, 1.2),
    "log_theta": (-7.5, 1.8),
    "omega_alpha": (-4.2, 1.8),
    "eta": (2.1, 0.35),
    "logit_ip_guessing": (0.2, 0.25),
    "logit_phb_guessing": (-0.5, 0.6),
    "logit_ip_tone": (1.0, 0.5),
    "logit_phb_tone": (0.0, 0.15),
    "logit_ip_no_guessing": (0.2, 0.25),
    "logit_phb_no_guessing": (-1.3, 0.6),
    "logit_ip_breath_hold": (0.2, 0.25),
    "logit_phb_breath_hold": (-1.1, 0.6),
}
MEANS, SDS = np.array(list(POPULATION.values())).T


def draw_truth(rng: np.random.Generator) -> Truth:
    return as_truth(dict(zip(POPULATION, MEANS + SDS * rng.standard_normal(len(SDS)), strict=True)))


def as_truth(values: Mapping[str, float]) -> Truth:
    """Plain numbers, held inside the filter's bounds."""
    upper = {parameter.name: parameter.upper for parameter in HGF.parameters}
    return {name: float(min(value, upper.get(name, np.inf))) for name, value in values.items()}


def tapping_point(truth: Truth, condition: str) -> tuple[float, float]:
    return truth[f"logit_ip_{condition}"], truth[f"logit_phb_{condition}"]


def as_estimates(truth: Truth, condition: str) -> dict[str, float]:
    """What a perfect fit of one condition would report, under the estimates' own names."""
    if f"logit_ip_{condition}" not in truth:
        return {parameter.name: truth[parameter.name] for parameter in HGF.estimated}
    ip_raw, phb = sigmoid(tapping_point(truth, condition)).tolist()
    return {"ip_raw": ip_raw, "ip": abs(ip_raw - 0.5), "phb": phb}


def draw_heart(rng: np.random.Generator) -> SyntheticHeart:
    return SyntheticHeart(
        seed=int(rng.integers(2**31)),
        heart_rate_bpm=float(np.clip(rng.normal(69, 9), 48, 100)),
        breathing_variability=rng.uniform(0.02, 0.06),
        irregular_variability=rng.uniform(0.025, 0.055),
        transit_s=rng.normal(0.2, 0.015),
        breaths_per_min=rng.uniform(11, 17),
    )
