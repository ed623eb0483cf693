"""Cubic splines on even grids, one for each session, that JAX can compile and differentiate."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import make_interp_spline

from pulseprior.modelling.prediction.learner import Array
from pulseprior.signals import Floats

# The weights of a cell's four coefficients, and their slopes, by power of the place in the cell.
WEIGHTS = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
SLOPES = np.roll(WEIGHTS * np.arange(4)[:, None], -1, axis=0)


def through(values: Floats) -> NDArray[np.float32]:
    """The B-spline coefficients that meet values at [session, node, node, ...]."""
    for axis, n_nodes in enumerate(values.shape[1:], 1):
        nodes = np.arange(n_nodes)
        ends = make_interp_spline(nodes, np.eye(n_nodes))(nodes[[0, -1]], nu=2)
        fitted = make_interp_spline(
            nodes,
            np.eye(n_nodes),
            t=np.arange(-3.0, n_nodes + 3),
            bc_type=([(2, ends[0])], [(2, ends[1])]),
        )
        values = np.moveaxis(np.tensordot(fitted.c, values, (1, axis)), 0, axis)
    return np.ascontiguousarray(values, np.float32)


@jax.custom_jvp
def at(coefficients: Array, splines: Array, places: Array) -> Array:
    """Places run from 0 at an axis's first node to 1 at its last. Beyond, a spline is level."""
    return _value_and_slopes(coefficients, splines, places, n_slopes=0)[0]


@at.defjvp
def _change(arguments: tuple[Array, ...], changes: tuple[Array, ...]) -> tuple[Array, Array]:
    coefficients, splines, places = arguments
    found = _value_and_slopes(coefficients, splines, places, n_slopes=len(places))
    moves = changes[-1] * ((places > 0) & (places < 1))
    return found[0], sum(slope * move for slope, move in zip(found[1:], moves, strict=True))


def _value_and_slopes(coefficients: Array, splines: Array, places: Array, n_slopes: int) -> Array:
    first, weights = splines.astype(jnp.int32), []
    for axis, (size, place) in enumerate(zip(coefficients.shape[1:], places, strict=True), 1):
        nodes = place.clip(0, 1 - 1e-9) * (size - 3)
        cell = nodes.astype(jnp.int32)
        first = first * size + cell
        kinds = [SLOPES * (size - 3) if n == axis else WEIGHTS for n in range(1 + n_slopes)]
        a, b, c, d = np.stack(kinds, axis=-1).reshape(4, 4, -1, *[1] * first.ndim)
        u = nodes - cell
        weights.append(a + u * (b + u * (c + u * d)))

    def term(axis: int, offset: Array, node: Array) -> Array:
        offset = offset * coefficients.shape[axis + 1] + node
        if axis + 1 < len(weights):
            return weights[axis][node] * sum(term(axis + 1, offset, n) for n in range(4))
        entry = coefficients.ravel().at[first + offset]
        found = entry.get(mode="promise_in_bounds", wrap_negative_indices=False)
        return weights[axis][node] * found

    # Inner axes are written out, which runs 5 times as fast as an array of terms. The outer one
    # is a loop, or XLA would copy the whole sum into each use of it and compile for 15 s.
    nothing = jnp.zeros((1 + n_slopes, *first.shape))
    return jax.lax.fori_loop(0, 4, lambda node, total: total + term(0, 0, node), nothing)
