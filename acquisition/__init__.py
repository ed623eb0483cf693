"""Signals: LSL, device bridges, the recorder, file readers, beats and quality."""
