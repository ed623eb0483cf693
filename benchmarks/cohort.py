"""The cohort sampler against plain non-centred NumPyro NUTS, and its growth to 437 people."""

import argparse
import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

CHECKOUT = Path(__file__).resolve().parents[1]
DATA = CHECKOUT.parent / "shared" / "data" / "prediction"
sys.path.insert(0, str(CHECKOUT / "tests"))
N_CHAINS, N_CORES = 4, 2
SPAWN = multiprocessing.get_context("spawn")


def paper_trials():
    published = pd.read_csv(DATA / "mikus_published.csv").query("in_paper_sample == 1")
    return pd.read_csv(DATA / "mikus_trials.csv").merge(published[["participant", "session"]])


def simulated_trials(n_people):
    from cohorts import Layout, played_trials

    layout, random = Layout.of(n_people, 4), np.random.default_rng(n_people)
    return played_trials(layout, layout.draw(random, layout.typical_group(0.7))[1], 240, random)


def ours(trials, structure, budget_s):
    """Timed from the trials to the tables: unpooled fits, compiling and warm-up included."""
    from pulseprior.modelling.cohort import Settings, fit_cohort

    start = time.perf_counter()
    fit = fit_cohort(trials, settings=Settings(structure, budget_s))
    if not fit.converged:
        print("The next row did not converge:", fit.sessions["status"].value_counts().to_dict())
    return time.perf_counter() - start, fit.group["ess_bulk"].min(), fit.group["r_hat"].max()


def nuts(trials, n_warm_up, sampling_s):
    """Four chains on the same sessions, a core each. Only sampling is timed, which favours it."""
    from pulseprior.modelling import fit_prediction
    from pulseprior.modelling.cohort.summary import arviz
    from pulseprior.modelling.prediction.packing import pack_trials
    from pulseprior.modelling.sampler.worker import ONE_THREAD

    usable = fit_prediction(trials).query("status == 'ok'")[["participant", "session"]]
    packed = pack_trials(trials.merge(usable), (0, 100), False)
    os.environ.update(ONE_THREAD)
    with ProcessPoolExecutor(N_CORES, SPAWN) as processes:
        chain = partial(nuts_chain, packed, n_warm_up, sampling_s * N_CORES / N_CHAINS)
        chains, seconds = zip(*processes.map(chain, range(N_CHAINS)), strict=True)
    # Chains that got further are thinned to the shortest one's length, not cut.
    shortest = min(map(len, chains))
    even = [np.array(c)[np.linspace(0, len(c) - 1, shortest).astype(int)] for c in chains]
    draws = arviz.convert_to_dataset(np.array(even))
    ess, r_hat = float(arviz.ess(draws).x.min()), float(arviz.rhat(draws).x.max())
    return sum(seconds) / N_CORES, ess, r_hat


def nuts_chain(packed, n_warm_up, sampling_s, seed):
    import jax
    from cohorts import Layout, plain_model, plain_start
    from numpyro.infer import NUTS

    from pulseprior.modelling.prediction.likelihood import WIDEST_VECTORS

    jax.config.update("jax_enable_x64", True)
    layout = Layout(packed.keys)
    # Untuned trees of the default depth would spend the whole benchmark on warm-up.
    kernel = NUTS(
        plain_model(layout, packed), init_strategy=plain_start(layout), max_tree_depth=(7, 10)
    )
    state = kernel.init(jax.random.key(seed), n_warm_up)
    step = jax.jit(lambda state: kernel.sample(state, (), {}), compiler_options=WIDEST_VECTORS)
    for _ in range(n_warm_up):
        state = jax.block_until_ready(step(state))
    start, draws = time.perf_counter(), []
    while time.perf_counter() < start + sampling_s or len(draws) < 8:
        state = step(state)
        sds = np.exp(state.z["sds"])
        draws.append(np.column_stack([state.z["terms"], sds, sds[:, 0] ** 2 / (sds**2).sum(1)]))
    return draws, time.perf_counter() - start


def measured(job, *arguments):
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.25):
            with suppress(psutil.Error):
                family = [psutil.Process(), *psutil.Process().children()]
                peak[0] = max(peak[0], sum(each.memory_info().rss for each in family))

    threading.Thread(target=watch, daemon=True).start()
    found = job(*arguments)
    done.set()
    return (*found, peak[0] / 1e9)


def row(title, job, *arguments):
    with ProcessPoolExecutor(1, SPAWN) as process:
        seconds, ess, r_hat, peak_gb = process.submit(measured, job, *arguments).result()
    cells = f"{seconds:.0f} | {ess:.0f} | {r_hat:.3f} | {ess / seconds:.2f} | {peak_gb:.2f}"
    print(f"| {title} | {cells} |", flush=True)
    return ess / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    budget_s = 10 if quick else None
    print("| Cohort | Seconds | Worst bulk ESS | Worst R-hat | ESS per second | Peak GB |")
    print("|---|---|---|---|---|---|")
    for n_people in (10,) if quick else (45, 437):
        row(f"{n_people} × 4 simulated", ours, simulated_trials(n_people), "exchangeable", budget_s)
    if not DATA.is_dir():
        print(f"\nSkipped the comparison with NUTS: there is no {DATA}.")
        return
    trials = paper_trials()
    row("Mikus et al., `published`", ours, trials, "published", budget_s)
    fast = row("Mikus et al., `exchangeable`", ours, trials, "exchangeable", budget_s)
    slow = row("The same, NUTS after warm-up", nuts, trials, *((10, 5) if quick else (150, 100)))
    print(f"\nWorst-case ESS per second: {fast / slow:.0f} times that of NUTS.")


if __name__ == "__main__":
    main()
