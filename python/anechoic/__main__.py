"""The `anechoic` command."""

import os
import sys

from anechoic._native import run_command


def main() -> int:
    # A standard stream that was closed must not lend its number to a file that is being written.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(descriptor)
    return run_command(["anechoic", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
