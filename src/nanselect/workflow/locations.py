"""Where the project's conf is."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries conf inside the package; in a checkout it is at the top.
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent.parent / "conf"
