"""XDF, the file format of LSL recordings."""

from pulseprior.acquisition.xdf.reader import ClockFacts, read_xdf, read_xdf_and_clocks
from pulseprior.acquisition.xdf.writer import write_xdf

__all__ = ["ClockFacts", "read_xdf", "read_xdf_and_clocks", "write_xdf"]
