"""numba's compiler, with its cache on disk wherever there is a folder to keep it in."""

from collections.abc import Callable
from typing import Any

from numba import njit


def cached_njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit(cache=True, **options)` that also works in a read-only install, by compiling in each process."""

    def compile_function(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package nor the home folder is writable, and NUMBA_CACHE_DIR is unset
            return njit(**options)(function)

    return compile_function
