"""AcqKnowledge's own .acq files."""

from __future__ import annotations

import logging
import re
import struct
import zlib
from pathlib import Path

import numpy as np
from bioread.reader import Reader

from pulseprior.acquisition.readers import limits
from pulseprior.errors import UserError
from pulseprior.signals import Channel, Marker, Recording

SEAM_S = 0.1
"""Blanked where recording was paused, so that no heartbeat interval spans the pause."""

# What bioread raises on bytes that are not what they should be.
_DAMAGE = (ValueError, EOFError, ArithmeticError, LookupError, AttributeError, TypeError)


def read_acq(path: Path) -> Recording:
    logging.getLogger("bioread").setLevel(logging.CRITICAL)
    try:
        headers = Reader.read_headers(path)
        listed = headers.datafile.channels
        limits.require_size(path, len(listed), sum(channel.point_count for channel in listed))
        if headers.data_start_offset + headers.data_length > path.stat().st_size:
            raise EOFError
        content = Reader.read(path).datafile
        samples = [np.asarray(channel.data, dtype=np.float64) for channel in content.channels]
    except UserError:
        raise
    except (*_DAMAGE, struct.error, zlib.error):
        raise UserError(
            f"{path} is cut short, damaged or not an AcqKnowledge file. "
            "Copy it again, or open it in AcqKnowledge and save it anew."
        ) from None
    limits.require_rate(path, content.samples_per_second)
    events = content.event_markers or []
    seams_s = [
        event.time_index
        for event in events
        if event.sample_index > 0
        and (event.type_code == "apnd" or re.fullmatch(r"Segment \d+", event.text))
    ]
    channels = []
    for number, (channel, values) in enumerate(zip(content.channels, samples, strict=True), 1):
        rate_hz = channel.samples_per_second
        values = values.copy() if seams_s else values  # a compressed file's are read-only
        for seam_s in seams_s:
            values[int(seam_s * rate_hz) : int((seam_s + SEAM_S) * rate_hz) + 1] = np.nan
        name, unit = channel.name.strip(), channel.units.strip()
        channels.append(Channel.steady(name, values, rate_hz, unit=unit, number=number))
    markers = [Marker(event.time_index, event.text.strip() or event.type) for event in events]
    return Recording(tuple(channels), tuple(sorted(markers, key=lambda marker: marker.time_s)))
