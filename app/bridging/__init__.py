"""Running bridges: beside a session, or alone in a terminal."""

from pulseprior.app.bridging.background import replayed_channels, running_bridge, serving

__all__ = ["replayed_channels", "running_bridge", "serving"]
