"""Makes Python import from loophook's copy of a project whatever is installed from the original."""

import importlib.machinery
import importlib.util
import os
import sys

ORIGINAL, COPY = os.environ.get("LOOPHOOK_ORIGINAL"), os.environ.get("LOOPHOOK_COPY")


def moved(path):
    real = os.path.realpath(path)
    for top in map(os.path.realpath, ORIGINAL.split("\n")):
        if os.path.isabs(path) and (real + os.sep).startswith(top + os.sep):
            return COPY + real[len(top) :]
    return path


class Redirected:
    """A finder that an editable install has added."""

    def __init__(self, finder):
        self.finder = finder

    def __getattr__(self, name):
        return getattr(self.finder, name)

    def find_spec(self, name, path=None, target=None):
        spec = self.finder.find_spec(name, path, target)
        if spec is None or not spec.origin or moved(spec.origin) == spec.origin:
            return spec
        origin = moved(spec.origin)
        return importlib.util.spec_from_file_location(name, origin) if os.path.exists(origin) else None


if os.environ.get("LOOPHOOK_PACKAGES"):
    importlib.import_module("loophook_installs")

if ORIGINAL and COPY:
    sys.path[:] = map(moved, sys.path)
    sys.meta_path[:] = [
        Redirected(finder) if "editable" in getattr(finder, "__module__", "") else finder
        for finder in sys.meta_path
    ]

# This file hides any other of its name.
later = sys.path[sys.path.index(os.path.dirname(__file__)) + 1 :]
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
if hidden and hidden.loader:
    sys.modules["sitecustomize"] = importlib.util.module_from_spec(hidden)
    hidden.loader.exec_module(sys.modules["sitecustomize"])
