"""Adapts a test runner as it is imported, so that other programs load nothing more than this."""

from __future__ import annotations

import os
import sys
from importlib import import_module, machinery, util
from types import ModuleType

# For each module of a tool, our module and its function that adapts it.
ADAPTERS = {
    "_pytest.config": ("loophook_pytest", "adapt_pytest"),
    "unittest.main": ("loophook_unittest", "adapt_unittest"),
    "django.test.runner": ("loophook_unittest", "adapt_django"),
    "tox.tox_env.api": ("loophook_tools", "adapt_tox"),
    "coverage.results": ("loophook_tools", "adapt_coverage"),
}


class AdaptingLoader(machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        ours, function = ADAPTERS[self.name]
        try:
            getattr(import_module(ours), function)(module)
        except (AttributeError, ImportError):
            # This version of the tool is built in another way, so it runs as usual.
            pass


class Finder:
    is_searching = False

    def find_spec(
        self, name: str, path: object = None, target: object = None
    ) -> machinery.ModuleSpec | None:
        if name not in ADAPTERS or self.is_searching:
            return None
        self.is_searching = True
        try:
            spec = util.find_spec(name)
        finally:
            self.is_searching = False
        if spec and spec.origin and type(spec.loader) is machinery.SourceFileLoader:
            spec.loader = AdaptingLoader(name, spec.origin)
        return spec


if "LOOPHOOK_STEERING" in os.environ or "LOOPHOOK_XDIST_STEERING" in os.environ:
    sys.meta_path.insert(0, Finder())
