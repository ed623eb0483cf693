"""The outcomes of each game, and the hidden state behind them.

All chance comes from `random.Random.random`, the one method whose stream Python promises never to
change, and all positions are whole numbers. So a sequence is the same on every machine.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from random import Random
from statistics import NormalDist

from pulseprior.protocols.labfiles import SequenceRow
from pulseprior.protocols.schema import Plan, Protocol
from pulseprior.protocols.steps import GameStep

ALIEN_SEEDS = (8, 10, 11, 17)
"""One a visit: the best for parameter recovery among those that benchmarks/sequences.py tries."""
EDGE_SHARE = 0.1
"""Means keep this share of a straight scale away from each end."""
NOISY_SHARE_TOLERANCE = 0.025
MAX_TRIES = 1000
PRACTICE_RUN = 4
_NORMAL = NormalDist()


@dataclass(frozen=True, slots=True)
class Draw:
    outcome: float
    true_mean: float | None
    true_sd: float | None
    hazard: float | None
    change_point: bool | None


@dataclass(frozen=True)
class SequenceBlock:
    """Trials that are announced as a fresh start. Blocks and trials count from 1 in a condition."""

    condition: str
    block: int
    first_trial: int
    draws: tuple[Draw, ...]


def session_blocks(protocol: Protocol, plan: Plan) -> dict[int, list[SequenceBlock]]:
    """The main trials of each game, by its place in the schedule."""
    session: dict[int, list[SequenceBlock]] = {}
    rounds: Counter[str] = Counter()
    n_blocks: Counter[str] = Counter()
    n_trials: Counter[str] = Counter()
    for index, step in enumerate(protocol.schedule(plan.counterbalance)):
        if not isinstance(step, GameStep):
            continue
        sequences = _sequences(step, plan.visit, rounds[step.task])
        rounds[step.task] += 1
        # Sequences keep their order while conditions swap, and swap apart from the steps.
        swapped = plan.counterbalance // protocol.n_orders % 2
        conditions = step.played_conditions[:: -1 if swapped else 1]
        session[index] = []
        for place, draws in enumerate(sequences):
            name = conditions[place * len(conditions) // len(sequences)]
            n_blocks[name] += 1
            session[index].append(SequenceBlock(name, n_blocks[name], n_trials[name] + 1, draws))
            n_trials[name] += len(draws)
    return session


def practice_draws(step: GameStep, n_trials: int, seed: str) -> tuple[Draw, ...]:
    """Short runs, so that a few trials show a change of place and each level of noise."""
    runs = [
        (min(PRACTICE_RUN, n_trials - first), step.noise_sds[i % len(step.noise_sds)])
        for i, first in enumerate(range(0, n_trials, PRACTICE_RUN))
    ]
    return _outcomes(step, runs, None, Random(seed), least_jump=0.25)


@lru_cache(maxsize=256)
def matched_draws(step: GameStep, hazard: float, seed: str) -> tuple[Draw, ...]:
    """A block with the expected number of changes, and about half of its trials at each noise.

    Left to chance, two visits would differ in difficulty, and that would look like a change in
    the person. A block too short to match takes the closest of `MAX_TRIES`.
    """
    rng = Random(seed)
    n_changes = round((step.trials - 1) * hazard / (1 + (step.stable_trials - 1) * hazard))

    def mismatch(runs: list[tuple[int, float]]) -> float:
        noisy_share = sum(n for n, sd in runs if sd == max(step.noise_sds)) / step.trials
        can_switch = len(set(step.noise_sds)) > 1 and step.noise_switch > 0
        uneven = max(0, abs(noisy_share - 0.5) - NOISY_SHARE_TOLERANCE) if can_switch else 0
        return abs(len(runs) - 1 - n_changes) + uneven

    best = draw_runs(step, hazard, rng)
    for _ in range(MAX_TRIES):
        if not mismatch(best):
            break
        best = min(best, draw_runs(step, hazard, rng), key=mismatch)
    return _outcomes(step, best, hazard, rng)


def draw_runs(step: GameStep, hazard: float, rng: Random) -> list[tuple[int, float]]:
    """The length and the noise of each stretch of trials that share a mean."""
    sds = step.noise_sds[:: -1 if rng.random() < 0.5 else 1]
    runs, length = [], 0
    for _ in range(step.trials):
        if length >= step.stable_trials and rng.random() < hazard:
            runs.append((length, sds[0]))
            length = 0
            if rng.random() < step.noise_switch:
                sds = sds[::-1]
        length += 1
    return [*runs, (length, sds[0])]


def separation(step: GameStep, start: float, end: float) -> float:
    """The signed distance from `start` to `end`: on a circle, the short way round."""
    span = step.scale[1]
    return (end - start + span / 2) % span - span / 2 if step.circular else end - start


def _outcomes(
    step: GameStep,
    runs: list[tuple[int, float]],
    hazard: float | None,
    rng: Random,
    least_jump: float = 0,
) -> tuple[Draw, ...]:
    span = step.scale[1]
    edge = 0 if step.circular else EDGE_SHARE * span
    draws: list[Draw] = []
    last = None
    for length, sd in runs:
        while True:
            mean = round(edge + rng.random() * (span - 2 * edge)) % span
            if last is None or abs(separation(step, last, mean)) > least_jump * span:
                break
        for i in range(length):
            landed = round(mean + sd * _NORMAL.inv_cdf(rng.random()))
            reflected = span - abs(landed % (2 * span) - span)
            outcome = landed % span if step.circular else reflected
            draws.append(Draw(outcome, mean, sd, hazard, i == 0 and last is not None))
        last = mean
    return tuple(draws)


def _sequences(step: GameStep, visit: int, earlier_rounds: int) -> list[tuple[Draw, ...]]:
    if step.sequence:
        return [_own_draws(rows) for rows in step.sequence.blocks(visit)]
    hazards = step.hazards * len(step.played_conditions)
    seeds = [f"{step.task} {visit} {earlier_rounds} {block}" for block in range(len(hazards))]
    if step.task == "alien" and not earlier_rounds and 1 <= visit <= len(ALIEN_SEEDS):
        seeds[0] = f"alien {ALIEN_SEEDS[visit - 1]}"
    return [matched_draws(step, *block) for block in zip(hazards, seeds, strict=True)]


def _own_draws(rows: list[SequenceRow]) -> tuple[Draw, ...]:
    return tuple(
        Draw(
            row.outcome,
            row.true_mean,
            row.true_sd,
            row.hazard,
            None if None in (row.true_mean, last.true_mean) else row.true_mean != last.true_mean,
        )
        for last, row in zip([rows[0], *rows], rows, strict=False)
    )
