"""Heartbeat tapping and predictive inference, from the lab session to fitted models."""

__version__ = "0.2.0"
