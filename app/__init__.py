"""The command line, the console and the session runner: all that joins the other parts."""
