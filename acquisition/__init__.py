"""Signals: LSL, device bridges, the recorder, file readers, beats and quality."""

from pulseprior.acquisition.beats import detect_beats

__all__ = ["detect_beats"]
