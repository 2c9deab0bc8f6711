"""The `taut` command."""

import signal
import sys

from . import _native


def main() -> None:
    """Runs the command line, and ends the process."""
    # Python's handler would only make a note of Ctrl-C, which nobody is left to read.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.main(["taut", *sys.argv[1:]], sys.executable, _native.__file__)


if __name__ == "__main__":
    main()
