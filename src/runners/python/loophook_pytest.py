"""Steers pytest 7 and later."""

from __future__ import annotations

import os
from collections import defaultdict
from typing import Any, Generator

from loophook_orders import Orders, Report, subtest_suffix, tell_probes
from pluggy import HookimplMarker

hookimpl = HookimplMarker("pytest")

# Names the folder to the workers of xdist, which choose the tests but do not report them.
WORKER_VARIABLE = "LOOPHOOK_XDIST_STEERING"

# These options would stop at a failure, or choose tests by an earlier run or by git.
OVERRIDES = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "lf": False,
    "stepwise": False,
    "stepwise_skip": False,
    "stepwise_reset": False,
    "no-testmon": True,
    "picked_mode": None,
}

# With one of these options pytest runs no test.
QUERIES = "cacheshow collectonly help markers setuponly setupplan show_fixtures_per_test "
QUERIES += "showfixtures version"

# The exit statuses for success, failed tests and no tests.
ORDINARY_ENDS = (0, 1, 5)


def adapt_pytest(module: Any) -> None:
    original = module._prepareconfig

    def prepare_config(*arguments: Any, **options: Any) -> Any:
        import pytest

        if getattr(pytest, "version_tuple", (0,)) < (7,):
            return original(*arguments, **options)
        # The orders are taken first, since a conftest.py may start a runner as it loads.
        orders = Orders.take() or Orders.take(WORKER_VARIABLE)
        if not orders:
            return original(*arguments, **options)
        try:
            config = original(*arguments, **options)
        except BaseException as error:
            report = Report(orders)
            if isinstance(error, module.ConftestImportFailure):
                report.unloaded(os.path.relpath(error.path))
            report.close(has_ended=False)
            orders.give_back()
            raise
        config.add_cleanup(orders.give_back)
        if not any(getattr(config.option, query, None) for query in QUERIES.split()):
            config.pluginmanager.register(Chooser(config, orders), "loophook-chooser")
            if orders.variable != WORKER_VARIABLE:
                config.pluginmanager.register(Reporter(config, orders), "loophook-reporter")
        return config

    module._prepareconfig = prepare_config


class Chooser:
    def __init__(self, config: Any, orders: Orders) -> None:
        self.config = config
        self.orders = orders
        vars(config.option).update(OVERRIDES)

    def pytest_sessionstart(self) -> None:
        # A conftest.py may have set an option since.
        vars(self.config.option).update(OVERRIDES)

    @hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Says that a file which is not chosen holds no tests, so that it is never imported."""
        import pytest

        if not isinstance(collector, pytest.File) or isinstance(collector, pytest.Package):
            return None
        # pytest refuses to run if it cannot find a test that an argument names.
        is_named = any("::" in word and collector.path.stem in word for word in self.config.args)
        if is_named or self.orders.chooses(collector.path):
            return None
        return pytest.CollectReport(collector.nodeid, "passed", None, [])

    @hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        chosen = {path for path in {item.path for item in items} if self.orders.chooses(path)}
        kept: list[Any] = []
        dropped: list[Any] = []
        for item in items:
            is_left_out = self.config.cwd_relative_nodeid(item.nodeid) in self.orders.without
            (kept if item.path in chosen and not is_left_out else dropped).append(item)
        if dropped:
            items[:] = kept
            self.config.hook.pytest_deselected(items=dropped)

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        tell_probes(self.config.cwd_relative_nodeid(item.nodeid))
        yield
        tell_probes("")


class Reporter:
    def __init__(self, config: Any, orders: Orders) -> None:
        self.config = config
        self.orders = orders
        self.report = Report(orders)
        # What pytest has said so far of each test that is running.
        self.running: dict[str, list[Any]] = defaultdict(list)
        self.finished = 0
        self.has_run_all = False

    @hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        os.environ[WORKER_VARIABLE] = self.orders.folder
        self.config.add_cleanup(lambda: os.environ.pop(WORKER_VARIABLE, None))

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed and "::" in report.nodeid:
            self.write(report.nodeid, "failed")
        elif report.failed:
            self.report.unloaded(self.config.cwd_relative_nodeid(report.nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.running[report.nodeid].append(report)
        # xdist reports a test that has killed its worker in this way, and never finishes it.
        if report.when == "???":
            self.pytest_runtest_logfinish(report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        steps = self.running.pop(nodeid, [])
        retries = [index for index, step in enumerate(steps) if step.outcome == "rerun"]
        if retries:
            steps = steps[retries[-1] + 1 :]
            if all(step.when == "teardown" for step in steps):
                return
        if not steps:
            return
        self.finished += 1
        failures = [step for step in steps if step.failed]
        subtests = [step for step in failures if hasattr(step, "_sub_test_description")]
        for case in sorted({subtest_suffix(step._sub_test_description()) for step in subtests}):
            self.write(nodeid, "failed", case)
        if failures:
            self.write(nodeid, "failed")
        elif any(step.skipped and not hasattr(step, "context") for step in steps):
            self.write(nodeid, "skipped")
        else:
            self.write(nodeid, "passed")

    def write(self, nodeid: str, outcome: str, case: str = "") -> None:
        file = os.path.realpath(self.config.rootpath / nodeid.split("::")[0])
        self.report.test(self.config.cwd_relative_nodeid(nodeid) + case, file, outcome)

    @hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        outcome = yield
        self.has_run_all = not outcome.excinfo and self.finished >= session.testscollected

    @hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self) -> Generator[None, Any, None]:
        outcome = yield
        is_ordinary = not outcome.excinfo and outcome.get_result() in ORDINARY_ENDS
        self.report.close(has_ended=self.has_run_all and is_ordinary)
        if self.has_run_all and is_ordinary:
            outcome.force_result(0)
