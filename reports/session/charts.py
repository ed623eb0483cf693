"""The charts of a session report."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pulseprior.acquisition.beats import Heartbeats
from pulseprior.modelling.tapping.phase import Phases
from pulseprior.records import Role
from pulseprior.reports.chart import Chart, Span
from pulseprior.reports.palette import BLUE, GREY, INK, ORANGE, SKY, VERMILION
from pulseprior.signals import Channel, Floats

TRACE_POINTS = 1800


def trace_chart(
    start_s: float,
    end_s: float,
    signals: Mapping[Role, Channel],
    heartbeats: Heartbeats,
    taps: Floats,
    tones: Floats,
) -> Chart:
    chart = Chart((0, max(end_s - start_s, 1)), (0, 1), "Seconds into the block", axes="x")
    for stretch in heartbeats.bad:
        edges = np.array([stretch.start_s, stretch.end_s]) - start_s
        chart.area(edges[[0, 1, 1, 0]], [0, 0, 1, 1], VERMILION, "bad ECG")
    lanes: dict[Role, tuple[Span, str]] = {"ecg": ((0.45, 0.93), INK), "ppg": ((0.2, 0.4), SKY)}
    for role, (lane, colour) in lanes.items():
        if role in signals:
            times_s, values = signals[role].between(start_s, end_s).outline(TRACE_POINTS)
            chart.line(times_s - start_s, _in_lane(values, lane), colour, role.upper(), width=0.8)
    beats_s = heartbeats.times_s - start_s
    chart.dots(beats_s[~heartbeats.ectopic], 0.98, BLUE, "heartbeat", size=5)
    chart.dots(beats_s[heartbeats.ectopic], 0.98, ORANGE, "early beat", size=8)
    chart.dots(tones - start_s, 0.16, INK, "tone", size=5)
    chart.ticks(taps - start_s, (0.02, 0.12), VERMILION, "tap")
    return chart


def phase_chart(phases: Phases, of_tones: bool) -> Chart:
    """A clock face of one heartbeat, with the R peak at the top."""
    chart = Chart((-1.4, 1.4), (-1.4, 1.4), width=306, height=296, axes="")
    turn = np.linspace(0, 2 * np.pi, 73)
    after = phases.pulse_rad + turn / 2
    chart.area(np.sin(after), np.cos(after), BLUE, "after window")
    chart.line(np.sin(turn), np.cos(turn), GREY, width=1)
    angles = phases.angles_rad
    spread = 0.8 + 0.16 * (np.arange(len(angles)) * 0.618 % 1)
    chart.dots(spread * np.sin(angles), spread * np.cos(angles), VERMILION, "tap", size=5)
    chart.line([0, phases.resultant.imag], [0, phases.resultant.real], INK, "average", width=3)
    for quarter, (x, y) in enumerate([(0, 1.13), (1.24, 0), (0, -1.13), (-1.24, 0)]):
        origin = "tone" if of_tones else "R peak"
        chart.text(x, y, f"{quarter * phases.interval_s / 4:.2f} s" if quarter else origin)
    return chart


def trial_charts(trials: pd.DataFrame, scale: Span, circular: bool) -> list[Chart]:
    number = np.arange(1.0, len(trials) + 1)
    across = 0, len(trials) + 1

    def path(column: str) -> tuple[Floats, Floats]:
        values = trials[column].to_numpy(float)
        leaps = np.flatnonzero(circular & (np.abs(np.diff(values)) > np.ptp(scale) / 2)) + 1
        return np.insert(number, leaps, np.nan), np.insert(values, leaps, np.nan)

    positions = Chart(across, scale, "Trial", "Position", height=280)
    positions.line(*path("true_mean"), "#b9bec7", "hidden source", width=3)
    positions.dots(number, trials["outcome"], INK, "outcome")
    positions.line(*path("model_prediction"), BLUE, "model's belief")
    positions.dots(number, trials["prediction"], VERMILION, "participant's prediction")
    if trials["learning_rate"].isna().all():
        return [positions]
    rates = Chart(across, (0, 1), "Trial", "Learning rate", height=140)
    rates.line(number, trials["learning_rate"], BLUE, "model's learning rate")
    believed_sd = np.exp(trials["mu_alpha"] / 2) * np.ptp(scale) / 100
    highest = np.nanmax([*believed_sd.clip(upper=np.ptp(scale)), *trials["true_sd"]])
    noise = Chart(across, (0, 1.1 * highest), "Trial", "Noise (SD)", height=140)
    noise.line(number, trials["true_sd"], "#b9bec7", "true noise", width=3)
    noise.line(number, believed_sd, BLUE, "believed noise")
    return [positions, rates, noise]


def check_chart(check: pd.DataFrame) -> Chart | None:
    """The participant's learning rate by size of error, against replays of the fitted model."""
    rates = check[(check["measure"] == "learning_rate") & (check["n"] > 0)].dropna(subset="low")
    if rates.empty:
        return None
    values = rates[["observed", "low", "high"]].to_numpy(float)
    span = min(0, np.nanmin(values)), max(1.1, np.nanmax(values))
    margin = 0.15 * (span[1] - span[0])
    chart = Chart(
        (-0.5, len(rates) - 0.5),
        (span[0] - margin, span[1]),
        y_label="Learning rate",
        width=520,
        height=230,
        axes="y",
    )
    for place, rate in enumerate(rates.itertuples()):
        sides = place + np.array([-0.25, 0.25, 0.25, -0.25])
        chart.area(sides, [rate.low, rate.low, rate.high, rate.high], BLUE, "model (95%)")
        chart.text(place, span[0] - margin, f"error {rate.label}")
    chart.dots(np.arange(len(rates)), rates["observed"], VERMILION, "participant", size=9)
    return chart


def _in_lane(values: Floats, lane: Span) -> Floats:
    """Scaled so that one large artefact does not flatten the rest."""
    if not np.isfinite(values).any():
        return values
    return np.asarray(np.interp(values, np.nanpercentile(values, [0.5, 99.5]), lane))
