"""The keyboard, read from the Psychtoolbox queue that lies under PsychoPy's `ptb` backend.

PsychoPy's `getKeys` would drop presses shorter than a frame or hold back keys that are still
down, and on Windows and macOS ignores keys while another window has focus. The queue has every
press and release, stamped on arrival by a thread of its own, whichever window has focus.
"""

from __future__ import annotations

import difflib
import os
import sys
import time
from collections.abc import Iterable
from typing import Any

from psychopy.hardware import keyboard as psychopy_keyboard
from pydantic import JsonValue

from pulseprior.errors import UserError
from pulseprior.tasks.ports import KeyEvent
from pulseprior.tasks.psychopy_adapter.clock import PsychopyClock

ON_EVERY_KEYBOARD = "escape"
START_UP_S = 0.05


def key_codes(name: str) -> list[int]:
    """Psychtoolbox's codes for a key on this system."""
    known: dict[int, str] = psychopy_keyboard.keyNames
    if codes := [code for code, other in known.items() if other == name]:
        return codes
    names = sorted(set(known.values()))
    near = difflib.get_close_matches(name.lower(), names, n=1)
    fix = f"Did you mean {near[0]!r}?" if near else f"Choose from: {', '.join(names)}."
    raise UserError(f"The rig file names the key {name!r}, which PsychoPy does not know. {fix}")


class PsychopyKeys:
    """The keys in `names`. With `keyboard`, part of a device's name, others give only Escape."""

    def __init__(
        self, clock: PsychopyClock, names: Iterable[str], keyboard: str | None = None
    ) -> None:
        self._clock = clock
        self._names = {code: name for name in names for code in key_codes(name)}
        self._devices = _keyboards()
        self._participants = _matching(self._devices, keyboard)
        self._down: set[tuple[int | None, int]] = set()
        self._polled_s = clock.now()
        clock.sync()
        self._queues = {index: _start_queue(index) for index in self._devices}
        time.sleep(START_UP_S)  # a queue misses what comes in its first moments

    def poll(self) -> list[KeyEvent]:
        since_s, self._polled_s = self._polled_s, self._clock.now()
        arrived = [
            (index, queue.queue_get_event()[0])
            for index, queue in self._queues.items()
            for _ in range(int(queue.flush(flush_type=0)))  # type 0 only counts
        ]
        self._clock.sync()
        events = []
        for index, event in arrived:
            code, down = int(event["Keycode"]), bool(event["Pressed"])
            name = self._names.get(code)
            if name is None or (index not in self._participants and name != ON_EVERY_KEYBOARD):
                continue
            if down == ((index, code) in self._down):  # auto-repeat, or down before we listened
                continue
            self._down ^= {(index, code)}
            events.append(KeyEvent(name, down, self._clock.to_session(event["Time"], since_s)))
        return sorted(events, key=lambda event: event.t)

    def facts(self) -> dict[str, JsonValue]:
        return {
            "keyboard_backend": "ptb",
            "keyboards": [self._devices[index] for index in self._participants],
        }

    def close(self) -> None:
        while self._queues:
            self._queues.popitem()[1].queue_stop()


def _keyboards() -> dict[int | None, str]:
    """The keyboards' names by index, if they can be timed."""
    if not psychopy_keyboard.havePTB:
        raise UserError(
            "Psychtoolbox did not load, and PsychoPy's other keyboard backend stamps a key when it "
            "is polled, not when it is pressed. Reinstall pulseprior; on Linux, also libusb-1.0-0."
        )
    if sys.platform == "win32":
        return {None: "all keyboards"}
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise UserError("There is no desktop to read keys from. Log in at the rig's own screen.")
    found: dict[int | None, str] = {
        int(device["index"]): device["product"] or "unnamed"
        for device in psychopy_keyboard.getKeyboards()
    }
    if not found:
        raise UserError("No keyboard was found. Plug one in.")
    if any(name.startswith("xwayland") for name in found.values()):
        raise UserError(
            "This is a Wayland desktop, where taps are lost whenever another window has focus. "
            "Log out, and choose an Xorg (X11) session on the login screen."
        )
    return found


def _matching(devices: dict[int | None, str], wanted: str | None) -> list[int | None]:
    if wanted is None:
        return list(devices)
    if sys.platform == "win32":
        raise UserError(
            "Windows cannot tell keyboards apart. Remove `keyboard` from [keys] in the rig file, "
            "and give the participant keys that nobody types, such as f9."
        )
    if found := [index for index, name in devices.items() if wanted.lower() in name.lower()]:
        return found
    raise UserError(
        f"No keyboard has {wanted!r} in its name. Plug it in, or set `keyboard` under [keys] in "
        f"the rig file to one of: {', '.join(sorted(set(devices.values())))}."
    )


def _start_queue(index: int | None) -> Any:
    try:
        queue = psychopy_keyboard.hid.Keyboard(index)
        queue.queue_start()
    except Exception as error:  # Psychtoolbox has no error class of its own
        fix = (
            "Allow this terminal under System Settings > Privacy & Security > Input Monitoring, "
            "and restart it."
            if sys.platform == "darwin"
            else "Plug it in again."
        )
        raise UserError(f"The keyboard cannot be read. {fix}") from error
    return queue
