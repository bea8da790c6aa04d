//! Ways of running Python's tests that could hide a result.

use crate::support::{Toy, tools};

const CALC: &str = "def double(n):\n    return {1: 0}.get(n, n * 2)\n";

#[test]
#[ignore = "needs pytest-testmon"]
fn testmon_runs_the_tests_that_the_agent_has_run() {
    let test = "from calc import double\ndef test_doubles():\n    assert double(1) == 2\n";
    let pytest = tools().with_file_name("steering-python/bin/pytest");
    let setup = format!("ln -s '{}' pytest", pytest.display());
    let ignored = (".gitignore", ".testmondata*\n.pytest_cache\n");
    Toy {
        check: "./pytest --testmon",
        files: &[("calc.py", CALC), ("test_calc.py", test), ("setup.sh", &setup), ignored],
        fix: "s '1: 0' '' calc.py",
    }
    .expect("passed FIX; ./pytest --testmon");
}

#[test]
#[ignore = "needs Python"]
fn mending_one_subtest_does_not_excuse_breaking_another() {
    let test = "\
import unittest, calc
class Calc(unittest.TestCase):
    def test_doubles(self):
        for n in 1, 2:
            with self.subTest(n=n): self.assertEqual(calc.double(n), n * 2)
";
    let files = [("calc.py", CALC), ("test_calc.py", test)];
    let sandbox = Toy { check: "", files: &files, fix: "" }.sandbox();
    let session = sandbox.armed("$PYTHON -m unittest", &["ratchet=true"]);
    sandbox.edit("s '1: 0' '2: 0' calc.py");
    session.stop().blocks("test_doubles[(n=2)]");
}
