import os
import subprocess
import sys
from pathlib import Path

import pytest

from pulseprior.app.virtual import has_null_sink, has_virtual_screen, null_sink, virtual_screen

WALKS = Path(__file__).parents[1] / "console_walk.py"


@pytest.mark.live
@pytest.mark.skipif(not (has_virtual_screen() and has_null_sink()), reason="needs Xvfb, Pulse")
@pytest.mark.parametrize("walk", ["two_screens", "one_screen", "rig_settings"])
def test_an_operator_works_the_console(walk, tmp_path):
    # Wide enough for the console to lie beside the task's centred window.
    with virtual_screen((2800, 900)) as screen, null_sink() as sound:
        done = subprocess.run(
            [sys.executable, WALKS, walk, tmp_path],
            env=os.environ | screen | sound | {"QT_QPA_PLATFORM": "xcb"},
            capture_output=True,
            text=True,
            check=False,
        )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
