"""The bytes of an XDF file, as https://github.com/sccn/xdf/wiki/Specifications lays them out."""

from __future__ import annotations

from enum import IntEnum

import numpy as np

MAGIC = b"XDF:"
BOUNDARY = bytes.fromhex("43a546dccbf5410fb30ed5467383cbe4")
STAMP_BYTES = 8
TEXT = "string"
NUMBER_TYPES = {
    "int8": "<i1",
    "int16": "<i2",
    "int32": "<i4",
    "int64": "<i8",
    "float32": "<f4",
    "double64": "<f8",
}


class Tag(IntEnum):
    FILE_HEADER = 1
    STREAM_HEADER = 2
    SAMPLES = 3
    CLOCK_OFFSET = 4
    BOUNDARY = 5
    STREAM_FOOTER = 6


def stamped_row(number_format: str, channels: int) -> np.dtype[np.void]:
    """One sample that carries its own time stamp."""
    values = ("values", NUMBER_TYPES[number_format], (channels,))
    return np.dtype([("stamp_bytes", "u1"), ("stamp", "<f8"), values])


def pack_count(count: int) -> bytes:
    width = 1 if count < 1 << 8 else 4 if count < 1 << 32 else 8
    return bytes([width]) + count.to_bytes(width, "little")


def unpack_count(data: bytes, at: int) -> tuple[int, int]:
    """The number and where it ends."""
    width = data[at]
    if width not in (1, 4, 8):
        raise ValueError("not a count")
    return int.from_bytes(data[at + 1 : at + 1 + width], "little"), at + 1 + width
