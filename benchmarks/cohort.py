"""The cohort sampler against plain non-centred NumPyro NUTS, and its growth to 437 people."""

import argparse
import multiprocessing
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

CHECKOUT = Path(__file__).resolve().parents[1]
DATA = CHECKOUT.parent / "shared" / "data" / "prediction"
sys.path.insert(0, str(CHECKOUT / "tests"))
N_CHAINS = 4


def paper_trials():
    published = pd.read_csv(DATA / "mikus_published.csv").query("in_paper_sample == 1")
    return pd.read_csv(DATA / "mikus_trials.csv").merge(published[["participant", "session"]])


def simulated_trials(n_people):
    from cohorts import Layout, played_trials

    layout, random = Layout.of(n_people, 4), np.random.default_rng(n_people)
    return played_trials(layout, layout.draw(random, layout.typical_group(0.7))[1], 240, random)


def ours(trials, budget_s):
    """Timed from the trials to the tables: unpooled fits, compiling and warm-up included."""
    from pulseprior.modelling.cohort import Settings, fit_cohort

    start = time.perf_counter()
    fit = fit_cohort(trials, settings=Settings(budget_s=budget_s))
    return time.perf_counter() - start, fit.group["ess_bulk"].min(), fit.group["r_hat"].max()


def nuts(trials, n_warm_up, sampling_s):
    """Four chains on the same sessions. Only its sampling is timed, which favours it."""
    import jax
    from cohorts import Layout, plain_model, plain_start
    from numpyro.infer import NUTS

    from pulseprior.modelling import fit_prediction
    from pulseprior.modelling.cohort.summary import arviz
    from pulseprior.modelling.prediction.packing import pack_trials

    jax.config.update("jax_enable_x64", True)
    usable = fit_prediction(trials).query("status == 'ok'")[["participant", "session"]]
    packed = pack_trials(trials.merge(usable), (0, 100), False)
    layout = Layout(packed.keys)
    # Untuned trees of the default depth would spend the whole benchmark on warm-up.
    kernel = NUTS(
        plain_model(layout, packed), init_strategy=plain_start(layout), max_tree_depth=(7, 10)
    )
    states = [kernel.init(jax.random.key(n), n_warm_up) for n in range(N_CHAINS)]
    step = jax.jit(lambda state: kernel.sample(state, (), {}))
    step(states[0])

    def warm(state):
        for _ in range(n_warm_up):
            state = jax.block_until_ready(step(state))
        return state

    def draw(state):
        draws = []
        while time.perf_counter() < start + sampling_s or len(draws) < 8:
            state = step(state)
            sds = np.exp(state.z["sds"])
            draws.append(np.column_stack([state.z["terms"], sds, sds[:, 0] ** 2 / (sds**2).sum(1)]))
        return draws

    with ThreadPoolExecutor(N_CHAINS) as threads:
        states = list(threads.map(warm, states))
        start = time.perf_counter()
        chains = list(threads.map(draw, states))
    seconds = time.perf_counter() - start
    # Chains that got further are thinned to the shortest one's length, not cut.
    shortest = min(map(len, chains))
    even = [np.array(c)[np.linspace(0, len(c) - 1, shortest).astype(int)] for c in chains]
    draws = arviz.convert_to_dataset(np.array(even))
    return seconds, float(arviz.ess(draws).x.min()), float(arviz.rhat(draws).x.max())


def measured(job, *arguments):
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.1):
            peak[0] = max(peak[0], psutil.Process().memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    found = job(*arguments)
    done.set()
    return (*found, peak[0] / 1e9)


def row(title, job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        seconds, ess, r_hat, peak_gb = process.submit(measured, job, *arguments).result()
    cells = f"{seconds:.0f} | {ess:.0f} | {r_hat:.3f} | {ess / seconds:.2f} | {peak_gb:.2f}"
    print(f"| {title} | {cells} |", flush=True)
    return ess / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--full", action="store_true", help="Let 437 people run to convergence.")
    arguments = parser.parse_args()
    quick = arguments.quick
    simulated_s = 10 if quick else None if arguments.full else 200
    print("| Cohort | Seconds | Worst bulk ESS | Worst R-hat | ESS per second | Peak GB |")
    print("|---|---|---|---|---|---|")
    for n_people in (10,) if quick else (45, 437):
        row(f"{n_people} × 4 simulated", ours, simulated_trials(n_people), simulated_s)
    if not DATA.is_dir():
        print(f"\nSkipped the comparison with NUTS: there is no {DATA}.")
        return
    trials = paper_trials()
    fast = row("Mikus et al., 45 × 4", ours, trials, 10 if quick else None)
    slow = row("The same, NUTS after warm-up", nuts, trials, *((10, 5) if quick else (150, 80)))
    print(f"\nWorst-case ESS per second: {fast / slow:.0f} times that of NUTS.")


if __name__ == "__main__":
    main()
