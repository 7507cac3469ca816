"""What `import nanselect` offers."""

import subprocess
import sys

import nanselect
from nanselect.selectors.registry import SELECTORS


def test_every_selector_is_exported():
    for name in SELECTORS:
        selector_class = type(nanselect.make_selector(name))
        assert getattr(nanselect, selector_class.__name__) is selector_class


def test_every_public_name_loads_and_is_explained():
    assert [name for name in nanselect.__all__ if not getattr(nanselect, name).__doc__] == []


def test_importing_the_package_loads_no_library():
    script = "import sys, nanselect; print([name for name in ('numpy', 'pandas', 'kedro') if name in sys.modules])"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
