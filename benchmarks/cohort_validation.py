"""Is the cohort sampler right? Calibration, plain NUTS, known truths, and the authors' estimates.

Name the checks to run, or none for all of them.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

CHECKOUT = Path(__file__).resolve().parents[1]
DATA = CHECKOUT.parent / "shared" / "data" / "prediction"
sys.path.insert(0, str(CHECKOUT / "tests"))

import cohorts  # noqa: E402

from pulseprior.modelling import fit_prediction  # noqa: E402
from pulseprior.modelling.cohort import Settings, pool_sessions  # noqa: E402
from pulseprior.modelling.cohort.summary import arviz  # noqa: E402
from pulseprior.modelling.sampler.hierarchy import NAMES  # noqa: E402

PAPER_ICCS = {"omega": 0.79, "log_theta": 0.56, "omega_alpha": 0.49}


def line(*cells):
    print(
        "| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in cells) + " |",
        flush=True,
    )


def heading(*names):
    print()
    line(*names)
    print("|---" * len(names) + "|")


def covers(draws, truth):
    low, high = np.quantile(draws, [0.025, 0.975], axis=0)
    return (low <= truth) & (truth <= high)


def calibration(quick):
    """Cohorts from the prior, with missed visits and a group term, each fitted by one chain."""
    n_cohorts = 40 if quick else 300
    heading(
        "Structure",
        "Cohorts",
        "Quantities",
        "Rank tests with p < 0.05",
        "Least p",
        "95% intervals that cover",
    )
    for seed, (structure, n_visits) in enumerate(
        [("exchangeable", 3), ("published", 3), ("exchangeable", 1)]
    ):
        missed = [(0, 1), (1, 3)] if n_visits > 1 else []
        layout = cohorts.Layout.of(4 if missed else 6, n_visits, structure, True, missed)
        truths, draws = cohorts.fit_side_by_side(layout, n_cohorts, 40, 396, seed, thin=4)
        p = cohorts.rank_p_values(layout, truths, draws[4::5], n_bins=10)
        ranks = (draws < truths).sum(axis=0)
        # Of the 100 ranks, 95 count: 2 and 97 by half.
        covered = np.mean([(ranks >= 2) & (ranks <= 97), (ranks >= 3) & (ranks <= 96)])
        title = structure if missed else "one visit each"
        line(title, n_cohorts, p.size, (p < 0.05).sum(), f"{p.min():.4f}", f"{covered:.1%}")


def nuts(quick):
    heading(
        "Structure", "NUTS draws", "Its worst ESS", "Means and SDs compared", "RMS z", "Largest z"
    )
    for structure in ("exchangeable", "published"):
        layout, random = cohorts.Layout.of(8, 2, structure), np.random.default_rng(1)
        group = layout.typical_group(0.6)
        group[3, 0] = 2
        packed = cohorts.play(layout.draw(random, group)[1], 40, random)
        n_draws = 300 if quick else 5000
        theirs = cohorts.plain_nuts(layout, packed, 100 if quick else 500, n_draws, 0)[None]
        ours = cohorts.group_of(cohorts.sampled(layout, packed, 300 if quick else 2000))
        z = cohorts.disagreement(ours, theirs)
        ess = float(arviz.ess(arviz.convert_to_dataset(theirs)).x.min())
        line(structure, n_draws, round(ess), z.size, np.sqrt(np.mean(z**2)), np.abs(z).max())


def iccs(quick):
    heading("True ICC", *(f"{name}: mean [95% interval]" for name in NAMES))
    layout = cohorts.Layout.of(45, 4)
    for icc in (0, 0.5, 0.9):
        group = layout.typical_group(icc)
        _, draws = cohorts.fit_side_by_side(
            layout, 1 if quick else 3, 240, 20 if quick else 300, 0, group
        )
        between, within = np.moveaxis(draws[..., 4:6], -1, 0) ** 2
        found = between / (between + within)
        summary = np.array([found.mean(axis=0), *np.quantile(found, [0.025, 0.975], axis=0)])
        line(icc, *("{:.2f} [{:.2f}, {:.2f}]".format(*cell) for cell in summary.mean(axis=1).T))


def difference(quick):
    """Twenty patients and twenty controls, seen once."""
    n_cohorts, truth = 4 if quick else 40, np.array([0.6, 0, -0.8, 0.2])
    layout = cohorts.Layout.of(40, 1, groups=True)
    _, draws = cohorts.fit_side_by_side(
        layout, n_cohorts, 240, 20 if quick else 300, 0, layout.typical_group(1, truth)
    )
    means, covered = draws[..., 1].mean(axis=0), covers(draws[..., 1], truth).sum(axis=0)
    heading("Parameter", "True difference", "Mean estimate", "Its SE", "Intervals that cover")
    for index, name in enumerate(NAMES):
        error = means[:, index].std(ddof=1) / np.sqrt(n_cohorts)
        line(name, truth[index], means[:, index].mean(), error, f"{covered[index]} of {n_cohorts}")


def authors(quick):
    if not DATA.is_dir():
        print(f"\nSkipped the authors' estimates: there is no {DATA}.")
        return
    published = pd.read_csv(DATA / "mikus_published.csv").query("in_paper_sample == 1")
    keys = ["participant", "session"]
    trials = pd.read_csv(DATA / "mikus_trials.csv").merge(published[keys])
    fits = fit_prediction(trials).assign(condition="main", scale_low=0, scale_high=100, circular=0)
    trials = trials.assign(condition="main")
    for title, structure, status, budget_s in [
        ("exchangeable", "exchangeable", fits["status"], None),
        ("published", "published", fits["status"], None),
        ("published, with the unstable sessions", "published", "ok", 180),
    ]:
        settings = Settings(structure, 10 if quick else budget_s)
        fit = pool_sessions(trials, fits.assign(status=status), None, settings)
        both = fit.sessions.merge(published, on=keys, suffixes=("", "_theirs"))
        print(f"\n{title}: {fit.sessions['status'].value_counts().to_dict()}")
        heading(
            "Parameter", "r with the authors'", "ICC", "The paper's", "Worst R-hat", "Worst ESS"
        )
        for name, rows in fit.group.groupby("parameter", sort=False):
            icc = rows.set_index("quantity").loc["icc"]
            line(
                name,
                f"{both[name].corr(both[f'pooled_{name}']):.3f}",
                "{mean:.2f} [{low:.2f}, {high:.2f}]".format(**icc),
                PAPER_ICCS.get(name, "n/a"),
                f"{rows['r_hat'].max():.3f}",
                round(rows["ess_bulk"].min()),
            )


CHECKS = {check.__name__: check for check in (calibration, nuts, iccs, difference, authors)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    for name in arguments.checks or CHECKS:
        CHECKS[name](arguments.quick)
