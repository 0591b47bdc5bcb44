"""Keeping a decoder's warnings out of the caller's log while we read."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_lock = threading.Lock()


@contextmanager
def quiet(name: str) -> Iterator[None]:
    """Drop what this thread logs under a name. What matters in it is raised as an error."""
    logger = logging.getLogger(name)
    reader = threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != reader

    # The list is replaced and not changed, since another thread may be going through it.
    with _lock:
        logger.filters = [*logger.filters, from_elsewhere]
    try:
        yield
    finally:
        with _lock:
            logger.filters = [each for each in logger.filters if each is not from_elsewhere]
