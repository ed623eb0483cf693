"""Arrays and tables in, estimates out. No files, no display, no LSL."""
