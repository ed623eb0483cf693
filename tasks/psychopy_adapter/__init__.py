"""The real window, keyboard and speaker, by PsychoPy and its Psychtoolbox engine."""

import os

# On Linux, Psychtoolbox stamps with the wall clock, which can step, unless this names
# CLOCK_MONOTONIC before its first use. Elsewhere its clock is monotonic already.
os.environ["PSYCH_GETSECS_CLOCK"] = "1"
