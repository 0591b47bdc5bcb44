"""Settings for a process that runs nothing but this command."""

import atexit
import gc
import signal
import sys


def prepare_process() -> None:
    # A polite kill then unwinds the stack, as Ctrl-C does, and leaves no partial file.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    gc.set_threshold(100_000)  # imports make many lasting objects, and little garbage
    atexit.register(gc.freeze)  # the same goes for the last collection
