"""`pulseprior check` and `pulseprior calibrate`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pulseprior.errors import UserError

commands = typer.Typer()


@commands.command()
def check(
    rig: Annotated[Path | None, typer.Option(metavar="FILE", help="The rig file.")] = None,
    study: Annotated[
        Path, typer.Option(metavar="DIR", help="The study folder, whose disk is checked.")
    ] = Path(),
) -> None:
    """Go or no-go for a rig. Put the electrodes on first, and press the tap key when asked."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from pulseprior.app.rigcheck.check import check_rig
    from pulseprior.protocols.loader import load_rig

    settings = load_rig(rig)
    typer.echo("Checking the rig. This takes about 15 seconds.", err=True)
    findings = check_rig(settings, study)
    table = Table.grid(Column(no_wrap=True), Column(), Column(overflow="fold"), padding=(0, 2))
    for finding in findings:
        mark = Text("ok", "green") if finding.ok else Text("FAIL", "bold red")
        table.add_row(mark, Text(finding.subject), Text(f"{finding.message} {finding.fix}".strip()))
    Console().print(table)
    if failed := [finding.subject for finding in findings if not finding.ok]:
        raise UserError(f"NO-GO: {', '.join(failed)}. Follow each line's fix, and check again.")
    typer.echo("GO, for simulated sessions only." if settings.simulated else "GO")


@commands.command()
def calibrate(
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The rig file, which is updated.")],
) -> None:
    """Measure the signal and sound delays through loop cables, and store them in the rig file."""
    from pulseprior.app.rigcheck.calibration import calibrate_rig

    typer.echo("Sending pulses through each loop. This takes about 15 seconds.", err=True)
    for measurement in calibrate_rig(rig):
        delay = measurement.delay
        typer.echo(
            f"{measurement.path.capitalize()} delay: {1000 * delay.seconds:.1f} ms "
            f"(standard error {1000 * delay.standard_error_s:.1f} ms, "
            f"{delay.n_found} of {delay.n_sent} pulses), stored in {rig}"
        )
