"""Calling compiled JAX code from the sampler's NumPy."""

from __future__ import annotations

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import jax
import numpy as np

from pulseprior.modelling.prediction.likelihood import WIDEST_VECTORS

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def compiled(function: Callable[Arguments, Result], *static: str) -> Callable[Arguments, Result]:
    """It runs in 64 bits and gives NumPy arrays. `static` names what is compiled in as it is."""
    fast = jax.jit(function, static_argnames=static, compiler_options=WIDEST_VECTORS)

    def run(*positional: Arguments.args, **named: Arguments.kwargs) -> Result:
        with jax.enable_x64(True):
            return cast("Result", jax.tree.map(np.asarray, fast(*positional, **named)))

    return run
