"""The cohort's density in standardised coordinates, under the survey, and paths through it."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from numpyro.infer.hmc_util import velocity_verlet

from pulseprior.modelling.prediction.learner import Array
from pulseprior.modelling.sampler.chains import UPPER, Chains
from pulseprior.modelling.sampler.compiling import compiled
from pulseprior.modelling.sampler.hierarchy import ETA, OMEGA, SLOW, Group, Hierarchy
from pulseprior.modelling.sampler.survey import Splines

# A soft wall beyond the bounds turns paths back. One that ends out there is refused.
WALL_SD = 0.15


class Position(NamedTuple):
    """Arrays are [parameter, chain, ...], and all but the last are of the slow two."""

    terms: Array
    """The coefficients' change, along the hierarchy's directions."""
    between: Array
    within: Array
    """Signed, so that a path can pass through an SD of zero."""
    people: Array
    visits: Array
    omega: Array
    """In widths from the crest."""

    @classmethod
    def of(cls, chains: Chains) -> Position:
        hierarchy, group, slow = chains.hierarchy, chains.group.of(SLOW), chains.values[SLOW]
        offsets = hierarchy.draw_offsets(slow, group, chains.random)
        noise = slow - hierarchy.expected(group) - hierarchy.spread(offsets)
        crest, width = chains.survey.ridge(slow)
        # An anchored session has no noise. Its coordinate is idle, and comes from its prior.
        idle = chains.random.standard_normal(noise.shape)
        return cls(
            np.zeros_like(group.coefficients),
            group.between,
            group.within,
            offsets / group.between,
            np.where(hierarchy.anchored, idle, noise / group.within),
            (chains.values[OMEGA, None] - crest) / width,
        )


class Start(NamedTuple):
    splines: Splines
    group: Group
    values: Array
    held: Array
    """People whose sessions stay where they are, and count through their prior alone."""


class State(NamedTuple):
    log_density: Array
    group: Group
    """Of the slow two."""
    values: Array
    sums: Array
    """By the survey, and only for those who are not held."""


def _state(hierarchy: Hierarchy, start: Start, position: Position) -> State:
    old = start.group.of(SLOW)
    group = old._replace(
        coefficients=old.coefficients + position.terms @ hierarchy.directions,
        between=abs(position.between),
        within=abs(position.within),
    )
    noise = position.within * position.visits * ~hierarchy.anchored
    slow = hierarchy.expected(group) + hierarchy.spread(position.between * position.people) + noise
    crest, width = start.splines.ridge(slow)
    values = jnp.vstack([crest + width * position.omega, slow, start.values[ETA, None]])
    sums = start.splines.errors(values[OMEGA], slow)

    outside = jnp.maximum(slow - UPPER[SLOW], 0) / WALL_SD
    squares = sums * jnp.exp(-2 * values[ETA]) + (outside**2 + position.visits**2).sum(axis=0)
    moving = hierarchy.by_person(jnp.log(width) - squares / 2) - (position.people**2).sum(0) / 2
    moving += hierarchy.log_density(values[OMEGA], start.group.of(OMEGA))
    still = hierarchy.log_density(start.values[SLOW], group).sum(axis=0)
    people = jnp.where(start.held, still, moving).sum(axis=-1, keepdims=True)
    values = jnp.where(hierarchy.spread(start.held), start.values, values)
    return State(people + group.log_prior().sum(axis=0), group, values, sums)


def _travel(
    hierarchy: Hierarchy,
    start: Start,
    position: Position,
    momentum: Position,
    steps: Position,
    n_steps: int,
) -> tuple[Position, Position, Position]:
    """The position and momentum at the end of each chain's path, and the gradient at its start.

    In units of each coordinate's own step, all chains share one integrator of unit mass.
    """
    flat, unflatten = ravel_pytree(momentum)

    def reached(travel: Array) -> Position:
        moves = zip(position, steps, unflatten(travel), strict=True)
        return Position(*(origin + step * count for origin, step, count in moves))

    begin, leap = velocity_verlet(
        lambda travel: -_state(hierarchy, start, reached(travel)).log_density.sum(),
        lambda _, speed: speed @ speed / 2,
    )

    # A first leap of no length gives the gradient, whose code is thus compiled only once.
    def advance(n: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        now = leap(1.0 * (n > 0), None, carry[0])
        return now, jnp.where(n > 0, carry[1], now.z_grad)

    first = begin(0 * flat, flat, potential_energy=0.0, z_grad=0 * flat)
    last, slopes = jax.lax.fori_loop(0, n_steps + 1, advance, (first, flat))
    return reached(last.z), unflatten(last.r), jax.tree.map(jnp.divide, unflatten(slopes), steps)


state_at, travel = compiled(_state, "hierarchy"), compiled(_travel, "hierarchy")
