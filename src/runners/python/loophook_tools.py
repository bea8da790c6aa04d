"""Adapts the tools that stand before and after a Python test runner."""

from __future__ import annotations

import os
from typing import Any

from loophook_orders import FOLDER_VARIABLE, Orders


def adapt_tox(api: Any) -> None:
    """tox gives its commands an environment of their own, which would lack our variables."""
    original = api.ToxEnv.environment_variables.fget
    here = os.path.dirname(__file__)

    def environment_variables(self: Any) -> dict[str, str]:
        variables: dict[str, str] = original(self)
        if FOLDER_VARIABLE in os.environ:
            variables[FOLDER_VARIABLE] = os.environ[FOLDER_VARIABLE]
            folders = [path for path in variables.get("PYTHONPATH", "").split(os.pathsep) if path]
            if here not in folders:
                variables["PYTHONPATH"] = os.pathsep.join([here, *folders])
        return variables

    api.ToxEnv.environment_variables = property(environment_variables)


def adapt_coverage(results: Any) -> None:
    """`coverage report --fail-under` must not fail for the tests that the orders left out."""
    original = results.should_fail_under

    def should_fail_under(*arguments: Any, **options: Any) -> Any:
        orders = Orders.read()
        if orders and (orders.only is not None or orders.without):
            return False
        return original(*arguments, **options)

    results.should_fail_under = should_fail_under
