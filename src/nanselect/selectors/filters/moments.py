"""`Moments`, under the path by which other people's filters import it."""

from nanselect.stats.moments import Moments

__all__ = ["Moments"]
