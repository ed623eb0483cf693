"""Measuring a rig's signal and sound delays with loop cables, and storing them in its file."""

from __future__ import annotations

import datetime
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from pulseprior.acquisition.lsl import configure, now
from pulseprior.acquisition.lsl.monitor import Monitor
from pulseprior.acquisition.triggers import CALIBRATION_CODE, Port, open_port
from pulseprior.app.bridging.background import only_bridge_named, running_bridge
from pulseprior.app.rigcheck.cables import looped_heart
from pulseprior.app.rigcheck.loop import LONGEST_DELAY_S, LoopDelay, loop_delay
from pulseprior.app.rigfile import change_rig_file
from pulseprior.errors import UserError
from pulseprior.protocols.loader import load_rig
from pulseprior.protocols.rig import Rig
from pulseprior.records import Role
from pulseprior.signals import Floats
from pulseprior.tasks.ports import Speaker

PULSE_S = 0.03
GAPS_S = np.random.default_rng(0).permutation(np.linspace(0.1, 0.25, 20))
# The task's 1000 Hz tone would alias in a physiological recorder. This buzz starts with a step.
BUZZ_HZ = 100
LOWEST_SOUND_RATE_HZ = 240.0
TIMEOUT_S = 10.0


@dataclass(frozen=True)
class Measurement:
    path: Literal["signal", "sound"]
    delay: LoopDelay


def calibrate_rig(rig_file: Path) -> Iterator[Measurement]:
    """Measure each delay that the rig has a loop for. Each is stored before it is yielded."""
    rig = load_rig(rig_file)
    _require_loops(rig, rig_file)
    configure(rig.network)
    with ExitStack() as stack:
        port, speaker = _open_outputs(rig, stack)
        monitor = stack.enter_context(Monitor(rig.channels))
        _require_one_path(monitor)
        signal_s = rig.calibration.signal_delay_s or 0.0
        if port and "trigger" in rig.channels:
            _wait_for_samples(monitor, "trigger", now())
            delay = _measure(rig, monitor, "trigger", _send_pulses(port), 0)
            signal_s = delay.seconds
            yield _stored(rig_file, Measurement("signal", delay))
        if speaker and "sound" in rig.channels:
            _wait_for_samples(monitor, "sound", now())
            # This loop runs through the signal path too, whose delay is applied on its own.
            delay = _measure(rig, monitor, "sound", _play_buzzes(speaker), signal_s)
            yield _stored(rig_file, Measurement("sound", delay))


def _stored(rig_file: Path, measurement: Measurement) -> Measurement:
    name, seconds = f"calibration.{measurement.path}", round(measurement.delay.seconds, 4)
    change_rig_file(rig_file, {f"{name}_delay_s": seconds, f"{name}_date": datetime.date.today()})
    return measurement


def _require_loops(rig: Rig, rig_file: Path) -> None:
    if "trigger" in rig.channels:
        if rig.triggers is None and not rig.simulated:
            raise UserError(f"{rig_file} has no port to send pulses from. Add [triggers] to it.")
    elif "sound" not in rig.channels:
        raise UserError(
            f"{rig_file} names no looped channel. Wire the trigger output to a recorded channel "
            "and name it under [channels.trigger]; likewise the sound, under [channels.sound]."
        )
    elif rig.calibration.signal_delay_s is None:
        raise UserError(
            "The sound loop also runs through the signal path, whose delay is unknown. Add "
            f"[channels.trigger] to {rig_file}, or declare signal_delay_s under [calibration]."
        )


def _open_outputs(rig: Rig, stack: ExitStack) -> tuple[Port | None, Speaker | None]:
    if rig.bridge and rig.simulated:
        stack.enter_context(only_bridge_named(rig.bridge.name))
        return stack.enter_context(looped_heart(rig.bridge, rig.network))
    port = speaker = None
    if rig.triggers and "trigger" in rig.channels:
        port = stack.enter_context(closing(open_port(rig.triggers)))
    if "sound" in rig.channels:
        from pulseprior.tasks.psychopy_adapter.clock import PsychopyClock
        from pulseprior.tasks.psychopy_adapter.speaker import PsychopySpeaker

        speaker = stack.enter_context(closing(PsychopySpeaker(rig.speaker, PsychopyClock(now))))
    stack.enter_context(running_bridge(rig))
    return port, speaker


def _require_one_path(monitor: Monitor) -> None:
    streams = {role: located.stream for role, located in monitor.located.items()}
    devices = {(s.name, s.host) for r, s in streams.items() if r in ("ecg", "trigger", "sound")}
    if len(devices) > 1:
        raise UserError(
            "The looped channels are not in the ECG's stream, so their delay is not the ECG's. "
            "Loop into the device that records the ECG, or declare the delays under [calibration]."
        )
    if "sound" in streams and 0 < streams["sound"].rate_hz < LOWEST_SOUND_RATE_HZ:
        raise UserError(
            f"The sound channel's {streams['sound'].rate_hz:g} Hz is too slow to time a sound. "
            "Record it at 250 Hz or more."
        )


def _send_pulses(port: Port) -> Floats:
    sent_s = []
    for gap_s in GAPS_S:
        time.sleep(gap_s)
        sent_s.append(now())
        try:
            port.write(CALIBRATION_CODE)
            time.sleep(PULSE_S)
        finally:
            port.write(0)
    return np.array(sent_s)


def _play_buzzes(speaker: Speaker) -> Floats:
    cycles = BUZZ_HZ * np.arange(round(PULSE_S * speaker.rate_hz)) / speaker.rate_hz
    buzz = np.where(cycles % 1 < 0.5, 1, -1).astype(np.float32)
    onsets_s = []
    for gap_s in GAPS_S:
        time.sleep(PULSE_S + gap_s)
        speaker.play(buzz)
        while (onset_s := speaker.onset()) is None:
            time.sleep(0.005)
        onsets_s.append(onset_s)
    return np.array(onsets_s)


def _measure(rig: Rig, monitor: Monitor, role: Role, sent_s: Floats, known_s: float) -> LoopDelay:
    """The loop's delay, less `known_s` and the looped channel's own declared filter."""
    _wait_for_samples(monitor, role, sent_s[-1] + LONGEST_DELAY_S)
    channel = monitor.recent(role, now() - sent_s[0] + LONGEST_DELAY_S)
    delay = loop_delay(sent_s, channel, role)
    seconds = delay.seconds - known_s - (rig.channels[role].filter_delay_s or 0)
    if abs(seconds) > LONGEST_DELAY_S:
        raise UserError(
            f"The {role} loop leaves a delay of {seconds:.2f} s once the declared ones are taken "
            "off. Check that those in the rig file are in seconds."
        )
    return replace(delay, seconds=seconds)


def _wait_for_samples(monitor: Monitor, role: Role, until_s: float) -> None:
    time.sleep(max(0, until_s - now()))
    while not len((recent := monitor.recent(role, TIMEOUT_S)).samples) or recent.end_s < until_s:
        if problem := monitor.problem(role):
            raise UserError(problem)
        if now() > until_s + TIMEOUT_S:
            raise UserError(f"The {role} channel sends nothing. Start acquisition on the device.")
        time.sleep(0.1)
