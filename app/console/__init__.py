"""The operator's console: a session from a window, for people who do not use a terminal."""
