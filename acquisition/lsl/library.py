"""liblsl's clock and settings. Left to itself, liblsl searches the whole site for streams."""

from __future__ import annotations

from typing import Any

import pylsl

from pulseprior.errors import UserError
from pulseprior.protocols.rig import Network

_LOOPBACK = "127.0.0.1"
_wanted = Network()
_in_force: Network | None = None


def now() -> float:
    """Seconds on this computer's LSL clock, which no change of date or time zone moves."""
    return float(pylsl.local_clock())


def config_text(network: Network) -> str:
    lines = ["[log]", "level = -3", "[ports]", "IPv6 = disable", "[multicast]"]
    if network.whole_network:
        lines += ["ResolveScope = site"]
    else:
        lines += ["ResolveScope = machine", f"MachineAddresses = {{{_LOOPBACK}}}"]
        lines += [f"ListenAddress = {_LOOPBACK}"]
    lines += ["[lab]", f"KnownPeers = {{{', '.join([_LOOPBACK, *network.hosts])}}}"]
    return "\n".join(lines) + "\n"


def configure(network: Network) -> None:
    """Say where to look for streams. Without this call, discovery stays on this computer."""
    global _wanted
    if _in_force not in (None, network):
        raise UserError(
            "This rig's [network] differs from the one in use, and LSL reads its settings only "
            "once. Close pulseprior and start it again."
        )
    _wanted = network


def liblsl() -> Any:
    """pylsl, with our settings in force. Whatever opens a socket gets it from here."""
    global _in_force
    if _in_force is None:
        pylsl.set_config_content(config_text(_wanted))
        _in_force = _wanted
    return pylsl
