"""Three hours of 8 channels at 2000 Hz through real LSL and the recorder, as fast as they go.

Then the time to read XDF files of a session's length, beside pyxdf.
"""

from __future__ import annotations

import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil
import pyxdf

from pulseprior.acquisition import lsl
from pulseprior.acquisition.lsl.outlets import SignalOutlet
from pulseprior.acquisition.lsl.recorder import StreamState, record
from pulseprior.acquisition.streamheader import StreamHeader
from pulseprior.acquisition.xdf import read_xdf
from pulseprior.acquisition.xdf.layout import stamped_row
from pulseprior.acquisition.xdf.writer import XdfWriter
from pulseprior.app.processes import Child
from pulseprior.protocols.rig import Network, Source

RATE_HZ, CHANNELS = 2000, 8
COUNTER_WRAPS = 1 << 24
AHEAD_S = 60
"""How far the sender may run ahead of the file. LSL's buffers hold six minutes."""


def record_counter(path: Path, seconds: int) -> list[float]:
    """Returns the recorder's memory in MB after each second of signal."""
    name, markers = f"long-{uuid.uuid4().hex[:8]}", lsl.MarkerOutlet()
    outlet = SignalOutlet(name, "Counter", RATE_HZ, list("abcdefgh"), [""] * CHANNELS)
    located = lsl.resolve({"ecg": Source(stream=name, channel=1)})
    bytes_a_second = RATE_HZ * stamped_row("float32", CHANNELS).itemsize
    start_s, memory_mb = lsl.now(), []
    with Child("recorder", record, Network(), located, markers.header, path) as recorder:
        while not recorder.messages():  # it is ready only once it has heard a sample
            outlet.push(np.array([start_s - 1 / RATE_HZ]), np.full((1, CHANNELS), -1.0))
            time.sleep(0.2)
        process = psutil.Process(recorder.pid)
        for second in range(seconds):
            counts = second * RATE_HZ + np.arange(RATE_HZ)
            values = (counts[:, None] + np.arange(CHANNELS)) % COUNTER_WRAPS
            outlet.push(start_s + counts / RATE_HZ, values)
            while recorder.alive and path.stat().st_size < (second - AHEAD_S) * bytes_a_second:
                time.sleep(0.005)
            memory_mb.append(process.memory_info().rss / 1e6)
        recorder.messages()
        while recorder.receive(60) != StreamState(name, flowing=False):  # all has been taken
            pass
    return memory_mb


def wrong_samples(path: Path, seconds: int) -> tuple[int, float]:
    started = time.perf_counter()
    channels = read_xdf(path).channels
    read_s = time.perf_counter() - started
    counts, wrong = np.arange(seconds * RATE_HZ, dtype=np.int32), 0
    for place, channel in enumerate(channels):
        got = channel.samples[channel.samples >= 0]
        both = min(len(got), len(counts))
        wrong += abs(len(got) - len(counts))
        wrong += int((got[:both] != (counts[:both] + place) % COUNTER_WRAPS).sum())
    return wrong, read_s


def write_session(path: Path, minutes: float) -> None:
    """Three channels at 1000 Hz in jittered 50 ms records, as the recorder would leave them."""
    rng = np.random.default_rng(1)
    header = StreamHeader.parse(
        "<info><name>amp</name><type>ECG</type><channel_count>3</channel_count>"
        "<nominal_srate>1000</nominal_srate><channel_format>float32</channel_format></info>"
    )
    values, back_s = rng.random((50, 3)), np.arange(-49, 1) / 1000
    with XdfWriter(path) as writer:
        stream_id = writer.add_stream(header)
        for chunk in range(int(minutes * 1200)):
            writer.add_samples(stream_id, chunk * 0.05001 + rng.exponential(0.003) + back_s, values)
            if chunk % 40 == 0:
                writer.add_offset(stream_id, chunk * 0.05, rng.normal(0, 1e-5))


def seconds_to(read: Callable[[Path], object], path: Path) -> float:
    started = time.perf_counter()
    read(path)
    return time.perf_counter() - started


def main() -> None:
    quick = "--quick" in sys.argv
    seconds = 900 if quick else 3 * 3600
    with tempfile.TemporaryDirectory() as scratch:
        path, started = Path(scratch) / "long.xdf", time.perf_counter()
        memory_mb = record_counter(path, seconds)
        took_s, size_mb = time.perf_counter() - started, path.stat().st_size / 1e6
        wrong, read_s = wrong_samples(path, seconds)
        path.unlink()
        peaks = " / ".join(f"{part.max():.0f}" for part in np.array_split(memory_mb, 3))
        print("| Signal | Recorded in | File | Values lost | Peak MB, by third | Read in |")
        print("|---|---|---|---|---|---|")
        print(
            f"| {seconds / 3600:g} h | {took_s:.0f} s | {size_mb:.0f} MB | {wrong} | {peaks} "
            f"| {read_s:.1f} s |"
        )
        print("\n| 3 channels at 1000 Hz | read_xdf | pyxdf.load_xdf |\n|---|---|---|")
        for minutes in (4.5, 45) if quick else (4.5, 45, 450):
            write_session(path, minutes)
            ours_s = seconds_to(read_xdf, path)
            theirs = f"{seconds_to(pyxdf.load_xdf, path):.2f} s" if minutes < 100 else "not run"
            print(f"| {minutes:g} min | {ours_s:.2f} s | {theirs} |")
            path.unlink()


if __name__ == "__main__":
    main()
