"""A Methods text, written from the protocols that were run and the analyses that were made."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import pandas as pd

from pulseprior import __version__
from pulseprior.app.compare import tapping
from pulseprior.app.compare.inclusion import TAP_TOLERANCE
from pulseprior.app.compare.sample import HEART_CONDITIONS, Sample
from pulseprior.app.participants import ID
from pulseprior.app.results import Results
from pulseprior.files import ID_COLUMNS
from pulseprior.manifest import read_manifest
from pulseprior.modelling.prediction.learners.hgf import HGF
from pulseprior.modelling.stats.bayes_factors import FIXED_SCALE, PERSON_SCALE
from pulseprior.modelling.stats.canonical import N_PERMUTATIONS
from pulseprior.protocols.schema import Protocol
from pulseprior.protocols.steps import GameStep, RestStep, Step, TappingStep
from pulseprior.reports.study.document import Section, Table
from pulseprior.reports.study.labels import counted, label, listed, signed

_CONFIDENCE = {
    "press": "confidence given by the length of the key press",
    "scale": "confidence rated on a scale",
    "none": "no confidence ratings",
}


def methods_section(results: Results, sample: Sample, sections: Sequence[Section]) -> Section:
    made = {part.name: part.data for s in sections for part in s.parts if isinstance(part, Table)}
    paragraphs = [
        [*_participants(results, sample), *_procedure(results, sample)],
        [*_tapping(sample, made)] if len(sample.included.blocks) else [],
        [*_prediction(sample, made)] if len(sample.included.fits) else [],
        [*_statistics(sample, made)],
    ]
    return Section("Methods", [" ".join(sentences) for sentences in paragraphs if sentences])


def _participants(results: Results, sample: Sample) -> Iterator[str]:
    if results.simulated:
        yield "All data were simulated."
    sizes = sample.people.groupby("group").size()
    groups = (
        f" ({'; '.join(f'{name}, n = {n}' for name, n in sizes.items())})" if len(sizes) > 1 else ""
    )
    yield f"We analysed {counted(len(sample.people), 'participant')}{groups}."
    reasons = sample.included.exclusions.groupby("reason", sort=False)[ID].nunique()
    if len(reasons):
        counts = [f"{why[0].lower()}{why[1:]} ({n})" for why, n in reasons.items()]
        yield f"Some data were left out (numbers of participants): {'; '.join(counts)}."


def _procedure(results: Results, sample: Sample) -> Iterator[str]:
    included = sample.included
    used = pd.concat([included.blocks[ID_COLUMNS], included.games[ID_COLUMNS]]).drop_duplicates()
    procedures: Counter[str] = Counter()
    sessions = {(s.participant_id, s.session_id): s for s in results.study.sessions()}
    for ids in used.itertuples(index=False):
        manifest = read_manifest(sessions[ids].manifest)
        if manifest.protocol is None:
            procedures["imported from other software"] += 1
            continue
        protocol = Protocol.model_validate(manifest.protocol)
        order = ", with counterbalanced order" if protocol.n_orders > 1 else ""
        steps = "; ".join(
            _step(step) + f", {step.repeat} times" * (step.repeat > 1) for step in protocol.steps
        )
        version = manifest.software.get("pulseprior", "")
        procedures[
            f"collected by pulseprior {version} with the protocol “{protocol.name}”{order}: {steps}"
        ] += 1
    for procedure, n in procedures.most_common():
        yield f"Data of {counted(n, 'session')} were {procedure}."
    if used[ID].duplicated().any():
        yield "Except for reliability, each participant's estimates were averaged over visits."


def _step(step: Step) -> str:
    if isinstance(step, RestStep):
        return f"{step.duration_s:g} s of rest"
    if isinstance(step, TappingStep):
        conditions = listed(label(name).lower() for name in step.conditions)
        return f"heartbeat tapping for {step.duration_s:g} s a condition ({conditions})"
    if not isinstance(step, GameStep):
        return f"the questionnaire {step.name} ({counted(len(step.items), 'item')})"
    hazards, sds = (
        " or ".join(f"{v:g}" for v in sorted(set(values)))
        for values in (step.hazards, step.noise_sds)
    )
    if step.stable_trials > 1:
        hazards += f" once a mean had lasted {step.stable_trials} trials"
    design = "a fixed sequence" if step.sequence else f"hazard rate {hazards}, noise SD {sds}"
    conditions = f" ({listed(step.played_conditions)})" if step.task == "helicopter" else ""
    return (
        f"{counted(step.n_trials, 'trial')} of the {step.task} game{conditions}, "
        f"with {design} and {_CONFIDENCE[step.confidence]}"
    )


def _tapping(sample: Sample, made: Collection[str]) -> Iterator[str]:
    blocks, settings = sample.included.blocks, sample.analysis.tapping
    delays_ms = (1000 * blocks.loc[blocks["condition"].isin(HEART_CONDITIONS), "delay_s"]).round()
    yield (
        "Taps were fitted with the perception model of Smith et al. (2020), which gives sensory "
        "precision (IP), the prior belief in a heartbeat (pHB) and the tendency to anticipate or "
        "react (AvR) at the posterior mode."
    )
    if len(delays_ms):
        span = "–".join(dict.fromkeys(f"{ms:g}" for ms in (delays_ms.min(), delays_ms.max())))
        yield f"Each pulse was taken to arrive {span} ms after its R peak."
    if settings.tone_outlier_p and (blocks["condition"] == "tone").any():
        yield (
            "Outliers in the tone block's taps minus tones were removed from the tapping analyses "
            f"by an iterative two-sided Grubbs test (p < {settings.tone_outlier_p:g}), sparing "
            f"counts within {TAP_TOLERANCE} of the median."
        )
    if (blocks["status"] == "no_taps").any():
        yield "Blocks with no taps were kept."
    if any(f"tapping_{grouping.name}_f_tests" in made for grouping in sample.groupings):
        model = tapping.heart_model(sample)
        own = [name for name in settings.covariates if (name,) in model.terms]
        crossed = listed(term[0] for term in model.terms if len(term) > 1)
        words = {
            "pulse_transit_s": "pulse transit time (the group's mean where it was missing)",
            "n_beats": f"the number of heartbeats (also in interaction with {crossed})",
            "tone_precision": "precision in the tone block",
        }
        covariates = listed([*sample.analysis.covariates, *(words[name] for name in own)], 30)
        tested = "Effects of group and condition were tested on the heartbeat conditions"
        if model.rows["condition"].nunique() == 1:
            tested = "Groups were compared on the heartbeat condition"
        yield tested + (f", adjusting for {covariates}." if covariates else ".")


def _prediction(sample: Sample, made: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    trials = sample.included.fits["n_trials"]
    span = "–".join(dict.fromkeys(f"{n:g}" for n in (trials.min(), trials.max())))
    scales = sample.included.fits[["scale_low", "scale_high", "circular"]].drop_duplicates()
    spaces = listed(
        f"a {'circle' if circular else 'line'} of {low:g}–{high:g}"
        for low, high, circular in scales.to_numpy()
    )
    priors = listed(
        f"{label(p.name, short=True)} ({signed(p.prior_mean, 0)}, {p.prior_variance:g})"
        for p in HGF.estimated
    )
    yield (
        f"Predictions ({span} trials a session and condition, on {spaces}) were put on a scale of "
        "0–100 and fitted with the hierarchical Gaussian filter of Mikus et al. (2024), "
        "each session alone, at the posterior mode under normal priors (mean, variance) for "
        f"{priors}."
    )
    covariates = listed(sample.analysis.covariates, 30)
    adjusted = f", adjusting for {covariates}" if covariates else ""
    if any(f"prediction_{grouping.name}_f_tests" in made for grouping in sample.groupings):
        yield f"Groups were compared on these estimates{adjusted}."
    people, settings = sample.symptom_people, sample.analysis.prediction
    regressed = made.get("symptoms_regression", pd.DataFrame(columns=["symptom", "n"]))
    sizes = dict(zip(regressed["symptom"], regressed["n"], strict=True))
    scored = "; ".join(f"{name}, n = {n}" for name, n in sizes.items())
    only = "; patients only" if len(people) < len(sample.people) else ""
    sentences = {
        "prediction_slopes": "Behaviour on single trials was analysed in mixed models with a "
        "correlated random intercept and slope for each participant.",
        "symptoms_regression": f"Symptom scores ({scored}{only}) were standardised and regressed "
        f"on the standardised ω, log ϑ and ωα with N(0, 1) priors{adjusted}.",
        "symptoms_compared_correlations": "Correlations were compared by Fisher's z with Steiger's "
        "(1980) allowance for their dependence.",
        "symptoms_canonical": "Penalised canonical correlation (Witten et al., 2009; penalty "
        f"{settings.cca_penalty:g}) was tested by {N_PERMUTATIONS:,} permutations.",
        "cohort_effects": "Effects were also estimated as regression terms with N(0, 1) priors "
        f"inside a hierarchical model of all trials ({settings.cohort_structure} "
        "structure), by MCMC.",
    }
    yield from (sentence for name, sentence in sentences.items() if name in made)


def _statistics(sample: Sample, made: Mapping[str, pd.DataFrame]) -> Iterator[str]:
    f_tests = [table for name, table in made.items() if name.endswith("_f_tests")]
    if "prediction_slopes" in made or any("condition" in set(table["term"]) for table in f_tests):
        yield (
            "Repeated measures were modelled by REML with random effects of participant and "
            "Satterthwaite's degrees of freedom."
        )
    sentences = {
        "_f_tests": "F tests were of Type III with centred covariates, and contrasts were "
        "between estimated marginal means.",
        "_bayes_factors": f"JZS Bayes factors (Rouder et al., 2012) had prior scales of "
        f"{FIXED_SCALE:g} for fixed effects and {PERSON_SCALE:g} for participants.",
        "_reliability": "Test–retest reliability was measured by ICC(3,1) and ICC(3,k).",
        "_model_selection": "Models were compared by random-effects Bayesian model selection "
        "(Rigoux et al., 2014).",
    }
    for ending, sentence in sentences.items():
        if any(name.endswith(ending) for name in made):
            yield sentence
    if len(sample.groupings) > 1:
        yield "Patients were tested both as one group and by diagnosis."
    yield "Raw p values are given beside Holm-corrected ones."
    yield f"All analyses were made with pulseprior {__version__}."
