"""Lab Streaming Layer: finding, following, recording and sending streams."""

from pulseprior.acquisition.lsl.discovery import Located, channel_refs, list_streams, resolve
from pulseprior.acquisition.lsl.library import configure, now
from pulseprior.acquisition.lsl.outlets import MarkerOutlet

__all__ = ["Located", "MarkerOutlet", "channel_refs", "configure", "list_streams", "now", "resolve"]
