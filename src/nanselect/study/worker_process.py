"""What a local worker does once, when it starts."""

import os
import threading
import time
from contextlib import suppress

import psutil

from nanselect.collector import collect_seldom


def start_worker(parent: int) -> None:
    from joblib.externals.loky import process_executor

    # loky takes 300 MB of growth for a leak and restarts the worker. Importing torch alone is that much.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    collect_seldom()
    threading.Thread(target=_stop_with, args=(parent,), daemon=True).start()


def _stop_with(parent: int) -> None:
    """A run that is killed cannot stop its workers, so they watch for it."""
    with suppress(psutil.NoSuchProcess):
        run = psutil.Process(parent)
        while run.is_running() and run.status() != psutil.STATUS_ZOMBIE:
            time.sleep(1)
    os._exit(1)
