"""networkx, imported only once a graph is met: it would add a fifth to a judge's start."""

import sys
from importlib import import_module
from typing import Any


class _Networkx:
    def __getattr__(self, name: str) -> Any:
        if name == "Graph" and "networkx" not in sys.modules:
            return _Networkx  # nothing is a graph yet, and nothing is one of these
        return vars(self).setdefault(name, getattr(import_module("networkx"), name))


nx = _Networkx()
