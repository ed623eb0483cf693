"""Set up this checkout if need be, and run pulseprior with the arguments given."""

import signal
import subprocess
import sys

from environment import prepare, program

if __name__ == "__main__":
    prepare()
    # Ctrl-C is for pulseprior, which saves before it stops.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call([program("pulseprior"), *sys.argv[1:]]))
