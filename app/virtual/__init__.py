"""A screen, a sound card and a pair of hands for simulated runs. Real runs never use them."""

from pulseprior.app.virtual.hands import XtestHands
from pulseprior.app.virtual.screen import has_virtual_screen, virtual_screen
from pulseprior.app.virtual.sound import SilentSpeaker, has_null_sink, null_sink, speaker_or_silence

__all__ = [
    "SilentSpeaker",
    "XtestHands",
    "has_null_sink",
    "has_virtual_screen",
    "null_sink",
    "speaker_or_silence",
    "virtual_screen",
]
