"""Feature selection for tables that are wide and full of missing values.

`run_study` takes a table to chosen columns, an honest score and a model. `make_selector` and the selector classes
are scikit-learn transformers. `help()` on any of them says more.
"""

import lazy_loader

# The public names are in __init__.pyi. Each loads on first use, since every worker and command imports this package.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
