"""Trying the participant's screen, speaker and tap key. Runs in a process of its own."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from multiprocessing.connection import Connection
from typing import Any

from pulseprior.acquisition.lsl import now
from pulseprior.app.virtual import XtestHands, speaker_or_silence
from pulseprior.errors import UserError
from pulseprior.interfaces import Finding
from pulseprior.protocols.rig import Rig
from pulseprior.tasks import sounds
from pulseprior.tasks.ports import Display, Hands, Keys, Speaker
from pulseprior.tasks.presenter import ESCAPE, task_keys
from pulseprior.tasks.psychopy_adapter.clock import PsychopyClock
from pulseprior.tasks.psychopy_adapter.keys import PsychopyKeys
from pulseprior.tasks.psychopy_adapter.speaker import PsychopySpeaker
from pulseprior.tasks.simulation.keys import ScheduledKeys
from pulseprior.tasks.views import SLIDER_SPAN, Slider

PATIENCE_S = 30.0
CHIME_EVERY_S = 2.0
SHORTEST_S = 1.0
LEAST_FRAMES_PER_S = 20.0


def try_station(link: Connection, rig: Rig, own_screen: str | None) -> None:
    """Send a list of findings. On a simulated rig, simulated hands answer."""
    findings: dict[str, Finding] = {}
    with ExitStack() as stack:

        def opened(subject: str, open_device: Callable[[], Any]) -> Any:
            try:
                return stack.enter_context(closing(open_device()))
            except UserError as error:
                findings[subject] = Finding(subject, False, str(error))
                return None

        display = opened("Screen", lambda: _open_display(rig))
        clock = PsychopyClock(now)
        hands: Hands | None = None
        if rig.simulated:
            speaker = opened("Sound", lambda: speaker_or_silence(clock))
        else:
            speaker = opened("Sound", lambda: PsychopySpeaker(rig.speaker, clock))
        if rig.simulated and not own_screen:
            keys = hands = ScheduledKeys(now)
        else:
            keyboard = None if rig.simulated else rig.keys.keyboard
            keys = opened("Key", lambda: PsychopyKeys(clock, task_keys(rig.keys), keyboard))
        if own_screen:
            hands = stack.enter_context(closing(XtestHands(own_screen, now)))
        if hands:
            hands.press(rig.keys.tap, now() + SHORTEST_S, 0.05)
        findings = {f.subject: f for f in exercise(rig, display, keys, speaker)} | findings
    link.send(list(findings.values()))


def exercise(rig: Rig, display: Display | None, keys: Keys | None, speaker: Any) -> list[Finding]:
    """Findings for the devices that opened. Only a person can tell that a speaker is audible."""
    if display is None or keys is None:
        untried = "It opens, but cannot be tried without both a screen and a key."
        present = {"Key": keys, "Sound": speaker, "Screen": display}
        fix = "Put those right first."
        return [Finding(name, False, untried, fix) for name, device in present.items() if device]
    pressed, frames_per_s = _ask(rig.keys.tap, display, keys, speaker)
    findings = [_key(rig.keys.tap, pressed)]
    if speaker:
        findings.append(_sound(speaker.facts(), pressed, rig.simulated))
    return [*findings, _screen(frames_per_s, rig.simulated)]


def _open_display(rig: Rig) -> Any:
    from pulseprior.tasks.psychopy_adapter.display import PsychopyDisplay

    return PsychopyDisplay(rig.screen, now)


def _ask(
    tap: str, display: Display, keys: Keys, speaker: Speaker | None
) -> tuple[str | None, float]:
    """Which of the tap key and Escape was pressed, if either, and the frame rate meanwhile."""
    ask = f"Press the tap key ({tap}){' when you hear the chime' if speaker else ''}."
    view = Slider("rating", ask, "", "", "If you hear nothing, press Escape." if speaker else "")
    start_s = display.show(view, 0)
    pressed, frames, chimed_s, heard_s = None, 0, -math.inf, math.inf if speaker else start_s
    while now() < start_s + (SHORTEST_S if pressed else PATIENCE_S):
        # The marker runs out the time, so that every frame has to be drawn.
        display.show(replace(view, position=SLIDER_SPAN * (now() - start_s) / PATIENCE_S), 0)
        frames += 1
        if speaker and now() > chimed_s + CHIME_EVERY_S:
            speaker.play(sounds.block_sound((), speaker.rate_hz))
            chimed_s = now()
        if speaker and (onset_s := speaker.onset()) is not None:
            heard_s = min(heard_s, onset_s)
        for event in keys.poll():
            if event.down and (event.key == ESCAPE or (event.key == tap and event.t > heard_s)):
                pressed = pressed or event.key
    return pressed, frames / (now() - start_s)


def _key(tap: str, pressed: str | None) -> Finding:
    if pressed == tap:
        return Finding("Key", True, f"A press of {tap} arrived with its own time stamp.")
    if pressed:
        return Finding("Key", False, f"{tap} was not tried.", "Put the sound right first.")
    return Finding(
        "Key",
        False,
        f"No press of {tap} came within {PATIENCE_S:.0f} s.",
        "Press it when asked, and check [keys] in the rig file. On macOS, allow Input Monitoring "
        "for this terminal and turn off its Secure Keyboard Entry.",
    )


def _sound(facts: dict[str, Any], pressed: str | None, simulated: bool) -> Finding:
    name = repr(facts["speaker"])
    if simulated:
        return Finding("Sound", True, "Simulated: nobody listened.")
    if pressed in (None, ESCAPE):
        fix = "Turn up the volume, or name the right `device` under [speaker] in the rig file."
        return Finding("Sound", False, f"Nobody heard the chime from {name}.", fix)
    if facts["sound_dropouts"]:
        return Finding("Sound", False, f"The chime from {name} broke up.", "Close other programs.")
    return Finding("Sound", True, f"The chime from {name} was heard.")


def _screen(frames_per_s: float, simulated: bool) -> Finding:
    message = f"The window draws {frames_per_s:.0f} frames a second."
    if simulated or frames_per_s >= LEAST_FRAMES_PER_S:
        return Finding("Screen", True, message)
    return Finding(
        "Screen", False, message, "Close other programs, and update the graphics driver."
    )
