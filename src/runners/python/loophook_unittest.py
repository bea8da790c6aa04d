"""Steers unittest, and the runner of Django 4 and later."""

from __future__ import annotations

import os
import re
import sys
from typing import Any, Callable, Iterator
from unittest import loader, runner, suite

from loophook_orders import FOLDER_VARIABLE, Orders, Report, subtest_suffix, tell_probes

# What each method of a `TestResult` says of a test.
OUTCOMES = {
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
}


def adapt_unittest(main: Any) -> None:
    start, run_tests = main.TestProgram.__init__, main.TestProgram.runTests
    run_suite = runner.TextTestRunner.run

    def steered_start(self: Any, *arguments: Any, **options: Any) -> None:
        orders = Orders.take()
        if not orders:
            start(self, *arguments, **options)
            return
        run = self.loophook_run = Run(orders)
        try:
            start(self, *arguments, **options)
        except SystemExit:
            if run.has_ended:
                sys.exit(0)
            raise
        finally:
            run.close()

    def steered_run_tests(self: Any) -> Any:
        if hasattr(self, "loophook_run"):
            self.test = self.loophook_run.choose(self.test)
            self.loophook_run.watch(self.test)
        return run_tests(self)

    def run_suite_without_orders(self: Any, test: Any) -> Any:
        """A script that builds its own suite is not steered, and neither is what its tests start."""
        folder = os.environ.pop(FOLDER_VARIABLE, None)
        try:
            return run_suite(self, test)
        finally:
            if folder:
                os.environ[FOLDER_VARIABLE] = folder

    main.TestProgram.__init__, main.TestProgram.runTests = steered_start, steered_run_tests
    setattr(runner.TextTestRunner, "run", run_suite_without_orders)


def adapt_django(module: Any) -> None:
    django = module.DiscoverRunner
    run_tests, load, run_suite = django.run_tests, django.load_tests_for_label, django.run_suite

    def steered_run_tests(self: Any, *arguments: Any, **options: Any) -> Any:
        orders = Orders.take()
        if not orders:
            return run_tests(self, *arguments, **options)
        run = self.loophook_run = Run(orders)
        self.failfast = False
        try:
            failures = run_tests(self, *arguments, **options)
        finally:
            del self.loophook_run
            run.close()
        return 0 if run.has_ended else failures

    def steered_load(self: Any, *arguments: Any, **options: Any) -> Any:
        tests = load(self, *arguments, **options)
        return self.loophook_run.choose(tests) if hasattr(self, "loophook_run") else tests

    def steered_run_suite(self: Any, suite: Any, **options: Any) -> Any:
        if hasattr(self, "loophook_run"):
            self.loophook_run.watch(suite)
        return run_suite(self, suite, **options)

    django.run_tests, django.run_suite = steered_run_tests, steered_run_suite
    django.load_tests_for_label = steered_load


class Run:
    def __init__(self, orders: Orders) -> None:
        self.orders = orders
        self.report = Report(orders)
        self.has_ended = False
        # The name and the file of each test that is to run.
        self.files: dict[str, str | None] = {}
        # What has been said so far of the test that is running.
        self.outcomes: set[str] = set()
        self.matches = getattr(loader.TestLoader, "_match_path")

        def matches_chosen(finder: Any, name: str, path: str, pattern: str) -> bool:
            return self.matches(finder, name, path, pattern) and orders.chooses(path)

        setattr(loader.TestLoader, "_match_path", matches_chosen)

    def stop_narrowing_discovery(self) -> None:
        setattr(loader.TestLoader, "_match_path", self.matches)

    def close(self) -> None:
        self.stop_narrowing_discovery()
        self.report.close(self.has_ended)
        self.orders.give_back()

    def choose(self, tests: Any) -> Any:
        """Discovery has passed over the other files, but a module that is named has been loaded."""
        held: set[int] = set()
        for module in list(sys.modules.values()) if self.orders.only else []:
            # A module of another type may be a lazy one, which loads when it is looked at.
            names = vars(module) if type(module) is type(sys) else {}
            if names.get("__file__") and self.orders.chooses(names["__file__"]):
                held.update(map(id, names.values()))

        def is_chosen(test: Any) -> bool:
            if name_of(test) in self.orders.without:
                return False
            file = file_of(test)
            return file is None or id(type(test)) in held or self.orders.chooses(file)

        if not isinstance(tests, suite.BaseTestSuite):
            tests = suite.TestSuite([tests])
        prune(tests, is_chosen)
        return tests

    def watch(self, tests: Any) -> None:
        """Reports what becomes of the tests, whichever runner and kind of result they are given."""
        self.stop_narrowing_discovery()
        self.files = {name_of(test): file_of(test) for test in flatten(tests)}
        run = tests.run

        def watched_run(result: Any, *arguments: Any, **options: Any) -> Any:
            result.failfast = False
            for method, outcome in OUTCOMES.items():
                listen(result, method, self.recorder(outcome))
            listen(result, "addSubTest", self.record_subtest)
            listen(result, "startTest", lambda test: tell_probes(name_of(test)))
            listen(result, "stopTest", self.finish)
            answer = run(result, *arguments, **options)
            self.has_ended = not result.shouldStop
            return answer

        tests.run = watched_run

    def recorder(self, outcome: str) -> Callable[..., None]:
        def record(test: Any, *details: Any) -> None:
            if type(test).__name__ == "_ErrorHolder":
                self.record_fixture(name_of(test), outcome)
            else:
                self.outcomes.add(outcome)

        return record

    def record_subtest(self, test: Any, subtest: Any, error: Any) -> None:
        if error is not None:
            self.outcomes.add("failed")
            case = subtest_suffix(subtest._subDescription())
            self.report.test(name_of(test) + case, self.files.get(name_of(test)), "failed")

    def record_fixture(self, name: str, outcome: str) -> None:
        """The set-up or teardown of a class or a module has failed, or has skipped its tests."""
        # Such a fixture cannot be left out without its tests, which may pass by now.
        if name in self.orders.without:
            return
        owner, _, method = name.rpartition(".")
        tests = {test: file for test, file in self.files.items() if test.startswith(owner + ".")}
        if outcome == "failed":
            self.report.test(name, next(iter(tests.values()), None), outcome)
        if method.startswith("setUp"):
            for test, file in tests.items():
                self.report.test(test, file, outcome)

    def finish(self, test: Any) -> None:
        tell_probes("")
        outcomes, self.outcomes = self.outcomes, set()
        if type(test).__module__ == loader.__name__:
            if "failed" in outcomes:
                self.report.unloaded(test._testMethodName)
            return
        for outcome in ("failed", "skipped", "passed"):
            if outcome in outcomes:
                self.report.test(name_of(test), self.files.get(name_of(test)), outcome)
                return


def listen(result: Any, method: str, listener: Callable[..., None]) -> None:
    original = getattr(result, method, None)
    if original is None:
        return

    def listened(*arguments: Any, **options: Any) -> Any:
        listener(*arguments, *options.values())
        return original(*arguments, **options)

    setattr(result, method, listened)


def prune(tests: Any, is_chosen: Callable[[Any], bool]) -> None:
    """Works in place, since a suite may be of a class that sets something up."""
    kept = []
    for test in tests:
        if isinstance(test, suite.BaseTestSuite):
            prune(test, is_chosen)
            kept.append(test)
        elif is_chosen(test):
            kept.append(test)
    tests._tests = kept


def flatten(tests: Any) -> Iterator[Any]:
    for test in tests:
        if isinstance(test, suite.BaseTestSuite):
            yield from flatten(test)
        else:
            yield test


def name_of(test: Any) -> str:
    """The name that the reader in unittest.rs makes of `test_x (module.Class.test_x)`."""
    found = re.match(r"(\S+) \(([^ )]+)\)", str(test))
    if not found:
        return str(test)
    method, place = found.groups()
    return place if place.endswith(method) else f"{place}.{method}"


def file_of(test: Any) -> str | None:
    """A doctest, or the stand-in for a module that did not load, has no file that we know."""
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    if not file or module.split(".")[0] in ("doctest", "unittest"):
        return None
    return os.path.realpath(str(file))
