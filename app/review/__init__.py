"""The window in which people inspect and correct beats."""
