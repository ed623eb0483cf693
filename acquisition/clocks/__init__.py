"""Putting samples on our clock: offsets between computers, true rates, and lost stretches."""
