"""Loads loophook's steering into each Python of a trial. Any version of Python must parse this."""

import os
import sys
from importlib import import_module, machinery, util

if sys.version_info >= (3, 8):
    import_module("loophook_imports")

# The copy, the project or the system may have a file of this name too, which this one hides.
behind = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
spec = machinery.PathFinder.find_spec("sitecustomize", behind)
if spec and spec.loader:
    sys.modules["sitecustomize"] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["sitecustomize"])
