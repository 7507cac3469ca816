"""What a local worker does once, when it starts."""

import os
import threading
import time


def start_worker(parent: int) -> None:
    from joblib.externals.loky import process_executor

    # loky takes 300 MB of growth for a leak and restarts the worker. Importing torch alone is that much.
    process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")
    threading.Thread(target=_stop_with, args=(parent,), daemon=True).start()


def _stop_with(parent: int) -> None:
    """A run that is killed cannot stop its workers, so they watch for it."""
    while os.getppid() == parent or os.name == "nt":
        time.sleep(1)
    os._exit(1)
