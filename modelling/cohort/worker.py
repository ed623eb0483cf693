"""Moves a set of chains to a process of its own, where Python's lock does not hold it up.

It is a plain subprocess: `multiprocessing` would run the caller's script again in the child.
"""

from __future__ import annotations

import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TypeVar, cast

from pulseprior.errors import UserError

Result = TypeVar("Result")


@contextmanager
def in_own_process(run: Callable[[int], Result]) -> Iterator[Callable[[int], Result]]:
    """Yield a stand-in for `run`, a method whose object goes along and keeps its state there."""
    command = [sys.executable, "-P", "-c", f"import {__name__} as worker; worker.serve()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        orders, answers = cast("tuple[IO[bytes], IO[bytes]]", (child.stdin, child.stdout))

        def ask(message: object) -> Result:
            try:
                _send(message, orders)
                return cast("Result", pickle.load(answers))
            except (EOFError, OSError):
                raise UserError("A sampling process died. Free some memory and retry.") from None

        try:
            ask(run)
            yield ask
        finally:
            child.kill()


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    orders, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):  # the caller has gone
        run = pickle.load(orders)
        _send(None, answers)
        while True:
            _send(run(pickle.load(orders)), answers)
