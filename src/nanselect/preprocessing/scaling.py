"""The former home of `Scaling`."""

from nanselect.stats.scaling import Scaling

__all__ = ["Scaling"]
