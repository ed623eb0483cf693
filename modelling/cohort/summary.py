"""Posterior draws as tables and as ArviZ variables, each with its verdict on convergence."""

from __future__ import annotations

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from pulseprior.modelling.cohort.design import Design
from pulseprior.modelling.sampler.hierarchy import NAMES
from pulseprior.modelling.sampler.history import Draws
from pulseprior.signals import Floats

with warnings.catch_warnings(action="ignore", category=FutureWarning):
    import arviz

GROUP_R_HAT, GROUP_ESS = 1.01, 400
# Among thousands of session values, some would miss the group's limits by chance alone.
SESSION_R_HAT, SESSION_ESS = 1.05, 100


def group_draws(draws: Draws, design: Design) -> xr.DataArray:
    """[chain, draw, parameter, quantity]. NaN for what one visit each cannot show."""
    within = draws.within if design.hierarchy.n_repeats.any() else draws.within * np.nan
    icc = draws.between**2 / (draws.between**2 + within**2)
    mean, *effects = np.moveaxis(draws.coefficients, -1, 0)
    return xr.DataArray(
        np.stack([mean, draws.between, within, icc, *effects], axis=-1),
        dims=["chain", "draw", "parameter", "quantity"],
        coords={"parameter": list(NAMES), "quantity": list(_meanings(design))},
    )


def group_table(draws: Draws, design: Design, settled: bool) -> pd.DataFrame:
    """`settled` says that warm-up is over and enough draws are in; nothing converges before."""
    values = group_draws(draws, design).stack(row=["parameter", "quantity"])
    table = values.indexes["row"].to_frame(index=False).join(_describe(values.to_numpy()))
    meanings = table["quantity"].map(_meanings(design))
    is_effect = table["quantity"].isin([term.name for term in design.terms[1:]])
    passed = settled & (table["r_hat"] <= GROUP_R_HAT) & (table["ess_bulk"] >= GROUP_ESS)
    return table.assign(
        converged=passed.astype("boolean").mask(table["mean"].isna()),
        p_positive=pd.Series((values > 0).mean(["chain", "draw"])).where(is_effect),
        meaning=meanings,
    )


def session_table(draws: Draws, settled: bool) -> pd.DataFrame:
    """A row for each session, with the worst diagnostics of its four parameters."""
    columns, diagnostics = {}, []
    for index, name in enumerate(NAMES):
        found = _describe(draws.sessions[:, :, index].astype(float))
        columns[name] = found["mean"]
        columns |= {f"{name}_{part}": found[part] for part in ("sd", "low", "high")}
        diagnostics.append(found)
    ess = np.min([found["ess_bulk"] for found in diagnostics], axis=0)
    r_hat = np.max([found["r_hat"] for found in diagnostics], axis=0)
    passed = settled & (r_hat <= SESSION_R_HAT) & (ess >= SESSION_ESS)
    return pd.DataFrame(columns).assign(
        ess_bulk=ess, r_hat=r_hat, converged=pd.array(passed, "boolean")
    )


def posterior_of(
    draws: Draws, design: Design, sessions: Sequence[str], condition: str
) -> xr.Dataset:
    group = group_draws(draws, design).expand_dims(condition=[condition], axis=2)
    variables = {
        name: group.sel(quantity=name, drop=True) for name in group.indexes["quantity"][:4]
    }
    variables["effect"] = group.isel(quantity=slice(4, None)).rename(quantity="term")
    for index, name in enumerate(NAMES):
        variables[name] = xr.DataArray(
            draws.sessions[:, :, index], {"session": list(sessions)}, ["chain", "draw", "session"]
        )
    n_chains, n_draws = draws.between.shape[:2]
    return xr.Dataset(variables, {"chain": range(n_chains), "draw": range(n_draws)})


def joined(posteriors: Sequence[xr.Dataset]) -> arviz.InferenceData:
    """Conditions are independent, so their draws may stand side by side."""
    posterior = xr.merge(posteriors, join="outer", compat="no_conflicts")
    return arviz.InferenceData(
        posterior=posterior if posterior.sizes["term"] else posterior.drop_dims("term")
    )


def _meanings(design: Design) -> dict[str, str]:
    repeated = design.hierarchy.n_repeats.any()
    return {
        "mean": design.terms[0].meaning,
        "sd_between": "SD between people" + ("" if repeated else ", a visit's noise included"),
        "sd_within": "SD between a person's visits",
        "icc": "share of the variance that lies between people",
        **{term.name: term.meaning for term in design.terms[1:]},
    }


def _describe(values: Floats) -> pd.DataFrame:
    """A row for each quantity of [chain, draw, quantity]."""
    low, high = np.quantile(values, [0.025, 0.975], axis=(0, 1))
    table = pd.DataFrame(
        {"mean": values.mean(axis=(0, 1)), "sd": values.std(axis=(0, 1)), "low": low, "high": high}
    )
    drawn = table["mean"].notna()
    chains = np.moveaxis(values, -1, 0)[drawn]
    with np.errstate(all="ignore"):
        table.loc[drawn, "ess_bulk"] = [arviz.ess(each, method="bulk") for each in chains]
        table.loc[drawn, "r_hat"] = [arviz.rhat(each) for each in chains]
    return table
