"""Set up this checkout if need be, and run every check. With arguments, run pytest with those."""

import sys

from environment import call, prepare, program

if __name__ == "__main__":
    prepare("test")
    if sys.argv[1:]:
        call(program("pytest"), *sys.argv[1:])
    else:
        call(program("ruff"), "check")
        call(program("ruff"), "format", "--check")
        call(program("mypy"))
        call(program("lint-imports"))
        call(program("pytest"), "-q", "-n", "2", "--dist", "loadfile", "-m", "not live")
        call(program("pytest"), "-q", "-m", "live")  # real time needs the machine to itself
