"""The `gfxasm` command."""

import os
import signal
import sys

from . import _native
from ._verify import own_command


def main() -> int:
    # Python would hold an interrupt back until the native code returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if os.path.basename(sys.argv[0]) == "__main__.py":
        return _native.command(["gfxasm", *sys.argv[1:]], own_command())
    return _native.command(sys.argv, os.path.abspath(sys.argv[0]))


if __name__ == "__main__":
    sys.exit(main())
