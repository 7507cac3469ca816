"""Python's garbage collector, set for a Kedro run and for workers."""

import atexit
import gc

NEW_OBJECTS = 50_000  # between collections; Python's default is 700 to 2,000


def collect_seldom() -> None:
    """Our libraries make a million lasting objects as they load. Searching those took a third of a start and exit."""
    gc.set_threshold(NEW_OBJECTS)
    atexit.register(gc.freeze)
