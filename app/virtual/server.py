"""Running a Linux server program that cannot outlive us."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pulseprior.errors import UserError

START_TIMEOUT_S = 60.0
# Our end of the shell's input closes however we end, even by SIGKILL.
_KEEPER = """
folder=$1; shift; exec 3<&0
"$@" >"$folder/output" 2>"$folder/errors" & server=$!
{ read -r _ <&3; kill $server; } & watcher=$!
wait $server; kill $watcher 2>&-; cat "$folder/errors"; rm -rf "$folder"
"""


def is_installed(program: str) -> bool:
    return sys.platform == "linux" and shutil.which(program) is not None


def private_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="pulseprior-"))


@contextmanager
def serving(
    command: Sequence[str],
    folder: Path,
    is_ready: Callable[[], bool],
    variables: Mapping[str, str] = {},
) -> Iterator[None]:
    """The server prints to the file `output` in `folder`, which is removed when it ends."""
    with subprocess.Popen(
        ["sh", "-c", _KEEPER, "sh", folder, *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **variables},
        start_new_session=True,  # out of Ctrl-C's reach, so that a session can end in order
        encoding="utf-8",
        errors="replace",
    ) as keeper:
        try:
            deadline = time.monotonic() + START_TIMEOUT_S
            while not is_ready():
                if keeper.poll() is not None or time.monotonic() > deadline:
                    said = " ".join(keeper.communicate()[0].split())[-300:]
                    raise UserError(
                        f"{command[0]} did not start: {said or 'no reason given'}. "
                        f"Check that its Debian package, {command[0].lower()}, is installed."
                    )
                time.sleep(0.01)
            yield
        finally:
            if keeper.returncode is None:
                keeper.communicate()
