"""A simulated participant's presses as real key events, on our own virtual screen only."""

from __future__ import annotations

import heapq
import itertools
import threading

from pulseprior.app.virtual.screen import connect_to_own_screen
from pulseprior.interfaces import Now


class XtestHands:
    def __init__(self, display: str, now: Now) -> None:
        self._screen = connect_to_own_screen(display)
        self._now = now
        self._due: list[tuple[float, int, bool, int]] = []
        self._numbers = itertools.count()
        self._changed = threading.Condition()
        self._closed = False
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def press(self, key: str, at_s: float, hold_s: float) -> None:
        from pulseprior.tasks.psychopy_adapter.keys import key_codes

        code = key_codes(key)[0] - 1  # Psychtoolbox counts X's key codes from 1
        at_s = max(at_s, self._now())
        with self._changed:
            number = next(self._numbers)
            heapq.heappush(self._due, (at_s, number, False, code))
            heapq.heappush(self._due, (at_s + hold_s, number, True, code))
            self._changed.notify()

    def close(self) -> None:
        """Drop the presses that are still to come, and let go of every key."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()
        self._screen.close()

    def _work(self) -> None:
        held: dict[int, int] = {}
        while move := self._next_move():
            _, number, release, code = move
            # A key that is pressed again while held comes up first, as a finger would.
            if code in held and (not release or held[code] == number):
                del held[code]
                self._send(code, down=False)
            if not release:
                held[code] = number
                self._send(code, down=True)
        for code in held:
            self._send(code, down=False)

    def _next_move(self) -> tuple[float, int, bool, int] | None:
        with self._changed:
            while not self._closed:
                wait_s = self._due[0][0] - self._now() if self._due else None
                if wait_s is not None and wait_s <= 0:
                    return heapq.heappop(self._due)
                self._changed.wait(wait_s)
        return None

    def _send(self, code: int, down: bool) -> None:
        from Xlib import X

        self._screen.xtest_fake_input(X.KeyPress if down else X.KeyRelease, code)
        self._screen.sync()
