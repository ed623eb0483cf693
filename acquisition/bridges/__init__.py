"""Bridges: each puts a device, a file or a synthetic heart on LSL."""
