//! The real pytest, unittest and Django under orders.

use crate::runners::steering::orders::Orders;
use crate::runners::steering::testing::{Sample, tools, without};
use crate::runners::{pytest, unittest};

const PYTEST_8: &str = "runners/python/bin";
const PYTEST_9: &str = "steering-python/bin";

const PASSES: &str = "def test_passes():\n    pass\n";
const FAILS: &str = "def test_fails():\n    assert False\n\ndef test_after():\n    pass\n";
const MUST_NOT_LOAD: &str = "import os\nos._exit(9)\n";

const KINDS: &str = r#"
import pytest

@pytest.fixture
def bad_teardown():
    yield
    raise OSError

class TestCart:
    @pytest.mark.parametrize("item", ["a b", "c::d.e"])
    def test_adds(self, item):
        assert item == "a b"

def test_teardown(bad_teardown): pass
def test_setup(no_such_fixture): pass
def test_skips(): pytest.skip()

@pytest.mark.xfail
def test_known(): assert False
"#;

const SUBTESTS: &str = r#"
import unittest

class Sums(unittest.TestCase):
    def test_each(self):
        for i in range(3):
            with self.subTest("a (b) c", i=i, thing=repr(object())):
                self.assertNotEqual(i, 2)
"#;

const CASES: &str = r#"
import unittest

class Cart(unittest.TestCase):
    def test_a_fails(self): self.fail()
    def test_passes(self): "Has a description."
    def test_skips(self): self.skipTest("later")

    @unittest.expectedFailure
    def test_known(self): self.fail()
"#;

const ONE_CASE: &str =
    "import unittest\nclass One(unittest.TestCase):\n    def test_it(self): pass\n";

/// Plugins are named where a test needs them, since loading them all is most of pytest's time.
fn sample(environment: &str, files: &[(&str, &str)]) -> Sample {
    let sample = Sample::new(files).with_path(&tools(environment));
    sample.with_variable("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
}

#[test]
#[ignore = "needs pytest"]
fn pytest_reports_the_names_that_its_reader_gives() {
    let doctest = "def double():\n    '''\n    >>> 1\n    1\n    '''\n";
    let files = [("pytest.ini", ""), ("app/test_kinds.py", KINDS), ("app/calc.py", doctest)];
    for environment in [PYTEST_8, PYTEST_9] {
        let sample = sample(environment, &files);
        let ran = sample.assert_names_match(&pytest::TOOL, "cd app && pytest -v --doctest-modules");
        assert_eq!(ran.file_of("calc.py::calc.double"), Some("app/calc.py"));
    }
    let sample = sample(PYTEST_9, &[("test_sums.py", SUBTESTS)]);
    for line in ["pytest", "pytest -vs", "pytest -v -p xdist -n 1"] {
        let ran = sample.assert_names_match(&pytest::TOOL, line);
        ran.assert_reports(&[
            "failed test_sums.py::Sums::test_each",
            "failed test_sums.py::Sums::test_each[[a (b) c] (i=2, thing='<object object>')]",
        ]);
    }
}

#[test]
#[ignore = "needs pytest"]
fn pytest_runs_the_chosen_files_to_their_end() {
    let files = [
        ("test_a.py", "import missing\n"),
        ("test_b.py", FAILS),
        ("test_c.py", MUST_NOT_LOAD),
        ("test_d.py", PASSES),
        ("unused.py", "x = 1\n"),
    ];
    let all =
        ["unloaded test_a.py", "failed test_b.py::test_fails", "passed test_b.py::test_after"];
    for (environment, line, expected) in [
        (PYTEST_8, "pytest -x -p pytest_cov --cov=. --cov-fail-under=100 >/dev/null", &all[..]),
        (PYTEST_8, "pytest --lf --sw -p no:terminal", &all),
        (PYTEST_9, "python -m pytest -x -p xdist -n 2", &all),
        (PYTEST_9, "pytest -k after test_b.py test_c.py test_d.py::test_passes", &all[2..]),
        (PYTEST_9, "coverage run -m pytest && coverage report --fail-under=100", &all),
        (PYTEST_9, "pytest test_c.py", &[]),
    ] {
        let sample = sample(environment, &files);
        sample.write(".pytest_cache/v/cache/lastfailed", r#"{"test_b.py::test_fails": true}"#);
        sample.steer(line, &sample.only(&["test_a.py", "test_b.py"])).assert_reports(expected);
    }
    let sample = sample(PYTEST_9, &[("test_b.py", FAILS)]);
    let line = "pytest -p testmon.pytest_testmon --testmon";
    sample.run(line);
    sample.steer(line, &without(&["test_b.py::test_fails"])).assert_reports(&all[2..]);
    let retried = sample.steer("pytest -p rerunfailures --reruns 2", &Orders::default());
    retried.assert_reports(&all[1..]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_keeps_its_status_if_it_does_not_come_to_its_end() {
    let exits = "import pytest\ndef test_exits(): pytest.exit('enough', 0)\n";
    for (file, text, code, expected) in [
        ("test_a.py", MUST_NOT_LOAD, 9, &["partial"][..]),
        ("test_a.py", exits, 0, &["partial"]),
        ("conftest.py", "import missing\n", 4, &["partial", "unloaded conftest.py"]),
    ] {
        let sample = sample(PYTEST_9, &[(file, text)]);
        sample.steer("pytest", &Orders::default()).assert_ends(code, expected);
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_runner_that_a_test_starts_is_not_steered() {
    let outer = r#"
import subprocess, pytest, unittest

class Outer(unittest.TestCase):
    def test_it(self):
        assert subprocess.call(["pytest", "inner.py"]) == 1
        assert pytest.main(["inner.py"]) == 1
"#;
    let sample = sample(PYTEST_9, &[("test_outer.py", outer), ("inner.py", FAILS)]);
    let ran = sample.steer("pytest -p xdist -n 1 && python -m unittest", &Orders::default());
    ran.assert_reports(&[
        "passed test_outer.py::Outer::test_it",
        "passed test_outer.Outer.test_it",
    ]);
}

#[test]
#[ignore = "needs pytest, just, uv and tox"]
fn pytest_is_reached_behind_other_programs() {
    let tox = "[testenv]\nskip_install = true\nallowlist_externals = pytest\n\
               setenv = PYTHONPATH = src\ncommands = pytest\n";
    let sample = sample(
        PYTEST_9,
        &[
            ("test_a.py", PASSES),
            ("test_b.py", FAILS),
            ("Makefile", "test:\n\tPYTHONPATH=src pytest\n"),
            ("justfile", "test:\n    pytest\n"),
            ("tox.ini", tox),
        ],
    );
    let orders = sample.only(&["test_a.py"]);
    for line in ["make", "just", "uv run --offline pytest", "VIRTUALENV_NO_SEED=1 tox"] {
        sample.steer(line, &orders).assert_reports(&["passed test_a.py::test_passes"]);
    }
    sample.write("src/shop.py", "");
    sample.write("test_a.py", &format!("import shop\n{PASSES}"));
    for program in ["pytest", "python -m pytest", "uv run --offline pytest"] {
        let ran = sample.steer(&format!("PYTHONPATH=src {program}"), &orders);
        ran.assert_reports(&["passed test_a.py::test_passes"]);
    }
    let by_path = format!("PYTHONPATH=src {}/pytest", tools(PYTEST_9).display());
    sample.steer(&by_path, &orders).assert_ends(1, &["no report"]);
}

#[test]
#[ignore = "needs Python"]
fn other_sitecustomize_files_still_load() {
    let copys = include_str!("../../tree/copy/dependencies/sitecustomize.py");
    let files = [("copy/sitecustomize.py", copys), ("own/sitecustomize.py", "print('own')\n")];
    let sample = sample(PYTEST_9, &files);
    let folders = format!("{0}/copy:{0}/own", sample.root.display());
    let sample = sample.with_variable("PYTHONPATH", folders);
    let ran = sample.steer("python -c 'exit(3)'", &Orders::default());
    ran.assert_ends(3, &["no report"]);
    assert_eq!(ran.text, "own\n");
}

#[test]
#[ignore = "needs Django"]
fn unittest_and_django_take_orders() {
    let manage = "import sys\nfrom django.conf import settings\nsettings.configure()\n\
                  from django.core.management import execute_from_command_line as run\nrun(sys.argv)\n";
    let files = [
        ("manage.py", manage),
        ("shop/__init__.py", ""),
        ("shop/test_cart.py", CASES),
        ("shop/test_one.py", ONE_CASE),
        ("shop/test_sums.py", SUBTESTS),
    ];
    let one = "passed shop.test_one.One.test_it";
    for (runner, verbose) in [("python -m unittest", "-v"), ("python manage.py test", "-v 2")] {
        let sample = sample(PYTEST_9, &files);
        let ran = sample.assert_names_match(&unittest::TOOL, &format!("{runner} {verbose}"));
        assert_eq!(ran.file_of("shop.test_one.One.test_it"), Some("shop/test_one.py"));

        sample.write("shop/test_broken.py", "import missing\n");
        sample.write("shop/test_other.py", MUST_NOT_LOAD);
        let orders = sample.only(&["shop/test_broken.py", "shop/test_one.py"]);
        let ran = sample.steer(&format!("{runner} --failfast"), &orders);
        ran.assert_reports(&["unloaded shop.test_broken", one]);
        sample.steer(&format!("{runner} shop.test_cart"), &orders).assert_reports(&[]);
        let line = format!("{runner} shop.test_sums shop.test_one");
        let orders = without(&["shop.test_sums.Sums.test_each"]);
        sample.steer(&line, &orders).assert_reports(&[one]);
    }
    let sample = sample(PYTEST_9, &files);
    sample.write("shop/test_two.py", ONE_CASE);
    let orders = sample.only(&["shop/test_one.py", "shop/test_two.py"]);
    let ran = sample.steer("python manage.py test --parallel 2", &orders);
    ran.assert_reports(&[one, "passed shop.test_two.One.test_it"]);
}

#[test]
#[ignore = "needs Python"]
fn a_failed_set_up_of_a_class_fails_its_tests() {
    let text = format!("{ONE_CASE}    @classmethod\n    def setUpClass(cls): raise OSError\n");
    let sample = sample(PYTEST_9, &[("test_one.py", &text)]);
    let ran = sample.steer("python -m unittest", &Orders::default());
    ran.assert_reports(&["failed test_one.One.setUpClass", "failed test_one.One.test_it"]);
    sample.steer("python -m unittest", &without(&["test_one.One.setUpClass"])).assert_reports(&[]);
}
