"""The manual says what the product does."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from liverun import without_desktop

from pulseprior.app.cli import cli
from pulseprior.files import read_tsv
from pulseprior.study import Study

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def text(page):
    return page.read_text(encoding="utf-8")


def blocks(page, fence):
    return re.findall(rf"^ *```{fence}\n(.*?)^ *```", text(page), re.MULTILINE | re.DOTALL)


def examples():
    for page in PAGES:
        if script := "".join(blocks(page, "sh")):
            in_real_time = re.search(r"^pulseprior (check|calibrate|bridge)", script, re.MULTILINE)
            yield pytest.param(
                script, id=page.name, marks=[pytest.mark.live] if in_real_time else []
            )


@pytest.mark.skipif(not shutil.which("bash"), reason="the examples are written for bash")
@pytest.mark.parametrize("script", [*examples()])
def test_a_page_runs_from_top_to_bottom_in_an_empty_folder(script, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=without_desktop() | {"PATH": path},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_commands_that_need_a_person_a_rig_or_minutes_are_at_least_well_formed():
    shown = "".join(block for page in PAGES for block in blocks(page, "console"))
    lines = re.findall(r"^ *pulseprior (.*)", shown.replace("\\\n", " "), re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        command, words = typer.main.get_command(cli), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context(line, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_column_is_documented(pulseprior, tmp_path):
    pulseprior("simulate", "demo", "--study", tmp_path / "study", "--participants", 1)
    study = Study(tmp_path / "study")
    (session,) = study.sessions()
    tables = [study.table(name) for name in ("sessions", "tapping", "prediction", "questionnaires")]
    columns = {c for path in [*tables, session.beats, session.trajectories] for c in read_tsv(path)}
    manual = text(ROOT / "docs/format.md") + text(ROOT / "docs/models.md")
    stems = {re.sub(r"(?<!scale)_(low|high)$", "", column) for column in columns}
    assert sorted(stem for stem in stems if f"`{stem}`" not in manual) == []
