"""The orders and the report, as src/runners/steering defines them."""

from __future__ import annotations

import os
import re
import sys
from json import dumps, load

FOLDER_VARIABLE = "LOOPHOOK_STEERING"

# A test may replace `os.environ`.
ENVIRONMENT = os.environ


def tell_probes(test: str) -> None:
    """Names the running test, or none, to the probes of this process and of those that it starts."""
    name = test.partition("\n")[0].replace("\0", "").encode(errors="replace").decode()
    ENVIRONMENT["LOOPHOOK_TEST"] = name
    probes = getattr(sys, "_loophook", None)
    if probes is not None:
        probes.test = name
        probes.clear()


def subtest_suffix(description: str) -> str:
    """What `subtest_name` in mod.rs adds to a test's name for one of its subtests."""
    return "[" + re.sub(r" at 0x[0-9a-fA-F]+", "", description.partition("\n")[0]) + "]"


class Orders:
    def __init__(self, variable: str) -> None:
        self.variable = variable
        self.folder = os.environ[variable]
        with open(os.path.join(self.folder, "orders.json"), encoding="utf-8") as file:
            orders = load(file)
        self.only: set[str] | None = None
        if orders["only"] is not None:
            self.only = {chosen["path"] for chosen in orders["only"]}
        self.without: set[str] = set(orders["without"])

    @classmethod
    def read(cls, variable: str = FOLDER_VARIABLE) -> Orders | None:
        try:
            return cls(variable)
        except (KeyError, OSError):
            return None

    @classmethod
    def take(cls, variable: str = FOLDER_VARIABLE) -> Orders | None:
        """Also hides the orders, so that a runner which a test starts is not steered."""
        orders = cls.read(variable)
        if orders:
            del os.environ[variable]
        return orders

    def give_back(self) -> None:
        """A script may start another runner once this one has ended."""
        os.environ[self.variable] = self.folder

    def chooses(self, file: str | os.PathLike[str]) -> bool:
        return self.only is None or os.path.realpath(file) in self.only


class Report:
    def __init__(self, orders: Orders) -> None:
        name = "python-" + os.urandom(8).hex()
        # The file stays open, since a test may replace `open` or the whole file system.
        self.file = open(os.path.join(orders.folder, "reports", name), "xb", buffering=0)

    def test(self, name: str, file: str | None, outcome: str) -> None:
        self.write(event="test", name=name, file=file, outcome=outcome)

    def unloaded(self, name: str) -> None:
        self.write(event="unloaded", name=name)

    def close(self, has_ended: bool) -> None:
        if has_ended:
            self.write(event="end")
        self.file.close()

    def write(self, **line: str | None) -> None:
        self.file.write(dumps(line, ensure_ascii=False).encode(errors="replace") + b"\n")
