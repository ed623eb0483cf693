"""Key events from the X server, which stamps each to the millisecond as it reads the keyboard."""

from __future__ import annotations

import struct
import time

from pulseprior.errors import UserError
from pulseprior.interfaces import Now
from pulseprior.tasks.psychopy_adapter.clock import compare_clocks

_RAW_EVENT = struct.Struct("=HII")  # device, milliseconds, key code
_WRAPS_AT_MS = 2**32
_SAME_CLOCK_S = 0.005


class X11Queue:
    name = "x11"

    def __init__(self, now: Now) -> None:
        from Xlib import display, error
        from Xlib.ext import xinput

        try:
            self._screen = display.Display()
        except error.DisplayError as cause:
            raise UserError(f"{cause}. Log in at the rig's own screen.") from cause
        self._xinput, self._root = xinput, self._screen.screen().root
        self._offset_s = compare_clocks(now, time.monotonic).offset_s
        opcode = self._screen.display.get_extension_major(xinput.extname)
        # From version 2.1, raw events come even while another program has grabbed the keyboard.
        xinput.XIQueryVersion(
            display=self._screen.display, opcode=opcode, major_version=2, minor_version=1
        )
        self.keyboards: dict[int, str] = {
            device.deviceid: device.name
            for device in self._screen.xinput_query_device(xinput.AllDevices).devices
            if device.use == xinput.SlaveKeyboard
        }

    def start(self) -> None:
        self._require_our_clock()
        keys = self._xinput.RawKeyPressMask | self._xinput.RawKeyReleaseMask
        self._root.xinput_select_events([(self._xinput.AllDevices, keys)])
        self._screen.sync()

    def drain(self) -> list[tuple[int, int, bool, float]]:
        """Each event's keyboard, key code, whether it is a press, and session time."""
        events = []
        while self._screen.pending_events():
            event = self._screen.next_event()
            kind = getattr(event, "evtype", None)
            if kind in (self._xinput.RawKeyPress, self._xinput.RawKeyRelease):
                keyboard, stamp_ms, code = _RAW_EVENT.unpack_from(event.data)
                t = monotonic_time_s(stamp_ms, time.monotonic()) + self._offset_s
                if keyboard in self.keyboards:  # the server repeats each for its master keyboard
                    events.append((keyboard, code + 1, kind == self._xinput.RawKeyPress, t))
        return events

    def close(self) -> None:
        self._screen.close()

    def _require_our_clock(self) -> None:
        """Have the server stamp a harmless event, and see that the stamp is now."""
        from Xlib import X, Xatom

        window = self._root.create_window(0, 0, 1, 1, 0, 0, event_mask=X.PropertyChangeMask)
        before_s = time.monotonic()
        window.change_property(Xatom.WM_NAME, Xatom.STRING, 8, b"clock")
        while (event := self._screen.next_event()).type != X.PropertyNotify:
            pass
        after_s = time.monotonic()
        window.destroy()
        if not before_s - _SAME_CLOCK_S < monotonic_time_s(event.time, after_s) <= after_s:
            raise UserError(
                "The desktop stamps keys by another computer's clock, so taps cannot be timed. "
                "Log in at the rig's own screen, not over a network."
            )


def monotonic_time_s(stamp_ms: int, now_s: float) -> float:
    """The middle of a past millisecond, of which the server gives only the low 32 bits."""
    now_ms = int(1000 * now_s)
    return min(now_s, (now_ms - (now_ms - stamp_ms) % _WRAPS_AT_MS + 0.5) / 1000)
