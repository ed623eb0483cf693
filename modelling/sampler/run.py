"""Running four chains on one condition of a cohort, for as long as the caller wants draws."""

from __future__ import annotations

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from operator import methodcaller

import numpy as np

from pulseprior.modelling.prediction.packing import Packed
from pulseprior.modelling.sampler.bridge import Bridge
from pulseprior.modelling.sampler.hierarchy import NO_TILT, Hierarchy
from pulseprior.modelling.sampler.history import History
from pulseprior.modelling.sampler.likelihood import SessionErrors
from pulseprior.modelling.sampler.survey import Survey
from pulseprior.modelling.sampler.sweeps import Runner, tuning_rate
from pulseprior.modelling.sampler.worker import Worker, worker

# Omega, log theta and omega_alpha of each chain's start. Each worker runs two of the chains.
STARTS = np.array(
    [[(1.5, -11.0, -3.0), (0.0, -4.5, -1.0)], [(-1.0, -8.0, -8.5), (-2.0, -2.0, -6.0)]]
)
BATCH = 20


def sample(hierarchy: Hierarchy, packed: Packed, seed: int) -> Generator[History, None, None]:
    """The same history, a few sweeps longer each time. The draws depend on the seed alone."""
    history, bridge, tilt = History(), Bridge(), NO_TILT
    with ExitStack() as stack:
        workers = [stack.enter_context(worker(Runner.__module__)) for _ in STARTS]
        _start(workers, hierarchy, packed, seed)
        while True:
            if history.is_tuning:
                tilt = bridge.tilt
            for each in workers:
                each.order(methodcaller("run", BATCH, history.is_tuning, tilt))
            for states in zip(*(each.answer() for each in workers), strict=True):
                history.add(list(states))
                for group, _ in states:
                    bridge.learn(group, tuning_rate(history.n_sweeps) / len(states))
            history.trim()
            yield history


def _start(workers: list[Worker], hierarchy: Hierarchy, packed: Packed, seed: int) -> None:
    with ThreadPoolExecutor(len(workers)) as threads:
        survey = Survey.of(SessionErrors(packed), threads)
    randoms = np.random.default_rng(seed).spawn(len(workers))
    for each, starts, random in zip(workers, STARTS, randoms, strict=True):
        each.order(partial(Runner.starting, starts.T, hierarchy, packed, survey, random))
