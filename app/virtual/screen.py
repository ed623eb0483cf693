"""A virtual screen of our own (Xvfb), marked so that it can be told from a user's desktop."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from pulseprior.app.virtual.server import is_installed, private_folder, serving
from pulseprior.errors import UserError

_MARK = "PULSEPRIOR_VIRTUAL_SCREEN"


def has_virtual_screen() -> bool:
    return is_installed("Xvfb")


@contextmanager
def virtual_screen(size: tuple[int, int] = (1024, 768)) -> Iterator[dict[str, str]]:
    """Yield the environment variables that put a process's windows on a new virtual screen."""
    if not has_virtual_screen():
        raise UserError("A virtual screen needs Linux and Xvfb. On Debian: apt install xvfb.")
    from Xlib.display import Display

    folder = private_folder()

    def number() -> str:
        with suppress(FileNotFoundError):
            digits, finished, _ = (folder / "output").read_text(encoding="ascii").partition("\n")
            return digits if finished else ""
        return ""

    command = f"Xvfb -displayfd 1 -screen 0 {size[0]}x{size[1]}x24 -nolisten tcp -noreset".split()
    with serving(command, folder, lambda: bool(number())):
        display = f":{number()}"
        with closing(Display(display)) as connection:
            connection.intern_atom(_MARK)
        yield {"DISPLAY": display, "QT_QPA_PLATFORM": "xcb", "LIBGL_ALWAYS_SOFTWARE": "1"}


def connect_to_own_screen(display: str) -> Any:
    from Xlib.display import Display

    connection = Display(display)
    if not connection.intern_atom(_MARK, only_if_exists=True):
        connection.close()
        raise UserError(
            f"The screen {display} is not pulseprior's own, so no keys are pressed on it. "
            "Let pulseprior start its virtual screen."
        )
    return connection
