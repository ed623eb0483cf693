"""`pulseprior review`."""

from __future__ import annotations

import signal
from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()


@commands.command()
def review(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The study folder.")],
) -> None:
    """Inspect and correct beats in a window, then refit."""
    from pulseprior.app.commands.fit import fit
    from pulseprior.app.qt import application
    from pulseprior.app.review.editing import has_ecg
    from pulseprior.app.review.window import ReviewWindow
    from pulseprior.errors import UserError
    from pulseprior.study import Study

    sessions = [session for session in Study.open(folder).sessions() if has_ecg(session)]
    if not sessions:
        raise UserError(
            f"No session in {folder} has an ECG. Run or import a tapping session first."
        )
    app = application()
    window = ReviewWindow(sessions)
    window.show()
    # Python's own handler cannot run inside Qt's loop. Every edit is on the disk already.
    handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
    app.exec()
    signal.signal(signal.SIGINT, handler)
    window.refitter.wait()
    if window.edited:
        fit(folder)
