"""How a command treats its process: signals, the encoding of stdout, and the garbage collector."""

import atexit
import gc
import io
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import click

# `kill`, and the closing of the terminal, which Windows does not signal.
_STOPS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Program(click.Group):
    """A group of subcommands that leaves the process as it found it, unless that is its own."""

    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        if args is None and options.get("standalone_mode", True):
            # Imports and Numba make many lasting objects and little garbage. At the default
            # threshold, the collector takes a quarter of a short run.
            gc.set_threshold(100_000)
            atexit.register(gc.freeze)
        with _unwinding_on_signals(), _escaping_stdout():
            return super().main(args, *more, **options)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the stack, as Ctrl-C does, so that no partial file is left.

    A signal that is ignored, as under ``nohup``, or that the caller handles, is left alone.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [each for each in _STOPS if is_main and signal.getsignal(each) is signal.SIG_DFL]

    def stop(number: int, frame: object) -> None:
        for each in taken:  # both the shell and the kernel send SIGHUP, and one may follow a kill
            signal.signal(each, lambda *_: None)
        sys.exit(128 + number)

    with ExitStack() as stack:
        for each in taken:
            stack.callback(signal.signal, each, signal.signal(each, stop))
        yield


@contextmanager
def _escaping_stdout() -> Iterator[None]:
    """Print escapes for what the encoding lacks. A Windows pipe cannot hold every name."""
    stdout = sys.stdout
    if not isinstance(stdout, io.TextIOWrapper):
        yield
        return
    before = stdout.errors
    stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        with suppress(OSError):  # this flushes, and the reader of a pipe may have gone
            stdout.reconfigure(errors=before)
