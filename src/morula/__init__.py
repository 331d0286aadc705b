"""Explained, stable clusters for categorical, numeric and mixed tables.

    result = morula.cluster("customers.csv")
    result.report("segments.html")

Names are imported on first use, so that the command line starts at once. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
