"""Models and measures of heartbeat tapping, in NumPy alone."""
