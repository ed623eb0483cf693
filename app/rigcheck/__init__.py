"""Checking a rig before a session, and measuring its delays."""
