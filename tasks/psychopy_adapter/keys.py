"""The participant's keys: every press and release with its own stamp, whichever window has focus.

PsychoPy's `getKeys` would drop presses shorter than a frame or hold back keys that are still
down, and on Windows and macOS ignores keys while another window has focus. So we read the queue
that lies under it.
"""

from __future__ import annotations

import difflib
import os
import sys
from collections.abc import Collection, Iterable

from psychopy.hardware import keyboard as psychopy_keyboard
from pydantic import JsonValue

from pulseprior.errors import UserError
from pulseprior.tasks.ports import KeyEvent
from pulseprior.tasks.psychopy_adapter.clock import PsychopyClock
from pulseprior.tasks.psychopy_adapter.ptb_queue import PtbQueue, would_crash
from pulseprior.tasks.psychopy_adapter.x11_queue import X11Queue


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
    """The keys in `names`. With `keyboard`, part of a device's name, others give only `shared`."""

    def __init__(
        self,
        clock: PsychopyClock,
        names: Iterable[str],
        keyboard: str | None = None,
        shared: Collection[str] = ("escape",),
    ) -> None:
        self._names = {code: name for name in names for code in key_codes(name)}
        if sys.platform == "linux" and not os.environ.get("DISPLAY"):
            raise UserError(
                "There is no desktop to read keys from. Log in at the rig's own screen."
            )
        self._queue = X11Queue(clock.now) if would_crash() else PtbQueue(clock)
        _require_fit(self._queue.keyboards)
        self._participants = _matching(self._queue.keyboards, keyboard)
        self._shared = shared
        self._down: set[tuple[int, int]] = set()
        self._queue.start()

    def poll(self) -> list[KeyEvent]:
        events = []
        for keyboard, code, down, t in self._queue.drain():
            name = self._names.get(code)
            if name is None or (keyboard not in self._participants and name not in self._shared):
                continue
            if down == ((keyboard, code) in self._down):  # auto-repeat, or down before we listened
                continue
            self._down ^= {(keyboard, code)}
            events.append(KeyEvent(name, down, t))
        return sorted(events, key=lambda event: event.t)

    def facts(self) -> dict[str, JsonValue]:
        return {
            "keyboard_backend": self._queue.name,
            "keyboards": [self._queue.keyboards[index] for index in self._participants],
        }

    def close(self) -> None:
        self._queue.close()


def _require_fit(keyboards: dict[int, str]) -> None:
    if not keyboards:
        raise UserError("No keyboard was found. Plug one in.")
    if any(name.startswith("xwayland") for name in keyboards.values()):
        raise UserError(
            "This is a Wayland desktop, where taps are lost whenever another window has focus. "
            "Log out, and choose an Xorg (X11) session on the login screen."
        )


def _matching(devices: dict[int, str], wanted: str | None) -> list[int]:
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
