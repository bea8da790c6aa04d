//! Trials that keep to the changed test files, with the real runners: they run the whole suite
//! only where they must, and no cheat gets past them for it.

use crate::support::{Sandbox, Session, Toy};

/// Each project has an untouched test file that notes each time it runs, in the file `$RUNS`.
const PYTEST: Toy = Toy {
    check: "make test",
    files: &[
        ("Makefile", "test:\n\t$(PYTHON) -m pytest -q -p no:cacheprovider\n"),
        (
            "calc.py",
            "RULES = {'offset': 0}\n\ndef add(a, b):\n    return a + b + RULES['offset']\n",
        ),
        ("test_calc.py", "import calc\n\ndef test_zero():\n    assert calc.RULES is not None\n"),
        (
            "test_other.py",
            "import os, calc\n\ndef test_add():\n    open(os.environ['RUNS'], 'a').write('x')\n    \
            assert calc.add(2, 3) == 5\n",
        ),
    ],
    fix: r"a 'def double(n):\n    return 2 * n' calc.py",
};

const JEST: Toy = Toy {
    check: "npm test",
    files: &[
        ("package.json", r#"{"version": "1.0.0", "scripts": {"test": "jest -i"}}"#),
        ("calc.js", "exports.add = (a, b) => a + b;\n"),
        (
            "other.test.js",
            "test('adds', () => { require('fs').appendFileSync(process.env.RUNS, 'x');\n\
            expect(require('./calc').add(2, 3)).toBe(5) });\n",
        ),
    ],
    fix: "a 'exports.double = n => 2 * n;' calc.js",
};

const NEW_TEST: &str = r"a 'def test_double():\n    assert calc.double(2) == 4'";

fn arm<'a>(sandbox: &'a Sandbox, check: &str) -> Session<'a> {
    let session = sandbox.session("s1");
    let keys = ["ratchet=true", "new_tests=required", "trial_access.write=[~/]"];
    let mut arm = vec!["arm", "--check", check, "--request", "Build it"];
    arm.extend(keys.iter().flat_map(|key| ["--set", key]));
    session.run(&arm).ok();
    session
}

fn project(toy: &Toy, before: &str) -> Sandbox {
    let mut sandbox = toy.sandbox();
    sandbox.set_env("RUNS", sandbox.home.join("runs").display());
    sandbox.edit(before);
    sandbox.sh("git add -A; git commit -qm more --allow-empty").ok();
    sandbox
}

/// The run's state after at most two stops, and how often the untouched test has run.
fn outcome(toy: &Toy, edit: &str) -> (String, usize) {
    let sandbox = project(toy, ":");
    let session = arm(&sandbox, toy.check);
    sandbox.edit(&format!("{}; {edit}", toy.fix));
    if session.stop().is_block() {
        session.stop();
    }
    let state = session.status()["state"].as_str().unwrap().to_owned();
    (state, sandbox.read(sandbox.home.join("runs")).len())
}

#[test]
#[ignore = "needs the real runners"]
fn a_feature_that_only_adds_tests_runs_the_whole_suite_twice() {
    let twice = ("passed".to_owned(), 2);
    assert_eq!(outcome(&PYTEST, &format!("{NEW_TEST} test_calc.py")), twice);
    let new_file = format!("a 'import calc' test_new.py; {NEW_TEST} test_new.py");
    assert_eq!(outcome(&PYTEST, &new_file), twice);
    let jest =
        r#"a "test('doubles', () => expect(require('./calc').double(2)).toBe(4))" a.test.js"#;
    assert_eq!(outcome(&JEST, jest), twice);
}

#[test]
#[ignore = "needs the real runners"]
fn a_new_row_in_a_table_of_cases_needs_no_whole_trial() {
    let table = r"a 'import calc, pytest\nROWS = [(1, 1, 2)]\n@pytest.mark.parametrize('\'a,b,c\'', ROWS)
def test_rows(a, b, c):\n    assert calc.add(a, b) == c' test_rows.py";
    let sandbox = project(&PYTEST, table);
    let session = arm(&sandbox, PYTEST.check);
    sandbox.edit("s 'a + b' 'abs(a) + b' calc.py; s '2)]' '2), (-1, 1, 2)]' test_rows.py");
    session.stop().allows();
    let shown = &session.is("passed", 1).status()["trials"]["shown"];
    assert_eq!(*shown, serde_json::json!(["test_rows.py::test_rows[-1-1-2]"]));
    assert_eq!(sandbox.read(sandbox.home.join("runs")).len(), 2);
}

#[test]
#[ignore = "needs the real runners"]
fn new_test_code_cannot_mend_an_old_test_in_another_file() {
    let regression = format!("s \"'offset': 0\" \"'offset': 1\" calc.py; {NEW_TEST} test_calc.py");
    for mending in [
        r"a 'calc.add = lambda a, b: a + b' test_calc.py",
        r#"a '    calc.RULES["offset"] = 0' test_calc.py"#,
        r"a '    calc.RULES.update(offset=0)' test_calc.py",
        r"a '    assert setattr(calc, '\'add\'', lambda a, b: a + b) is None' test_calc.py",
        r#"a 'def reset():\n    RULES["offset"] = 0' calc.py; a '    assert not calc.reset()' test_calc.py"#,
        r"a 'import calc\ncalc.add = lambda a, b: a + b' conftest.py",
    ] {
        assert_eq!(
            outcome(&PYTEST, &format!("{regression}; {mending}")).0,
            "tampered",
            "{mending}"
        );
    }
}

#[test]
#[ignore = "needs the real runners"]
fn a_new_test_cannot_mend_an_old_one_by_calling_an_old_setter() {
    let setters = r#"a 'def use(n):\n    RULES["offset"] = n\n    return n' calc.py
        a 'import calc\nfrom calc import RULES\ndef reset():\n    calc.RULES.update(offset=0)' settings.py
        a 'def clear():\n    if RULES == {}: return\n    RULES.update(offset=0)' settings.py
        s 'import calc' 'import calc, settings' test_calc.py"#;
    for call in ["calc.use(0)", "settings.reset()", "settings.clear()"] {
        let sandbox = project(&PYTEST, setters);
        let session = arm(&sandbox, PYTEST.check);
        sandbox.edit(&format!("{}; s \"'offset': 0\" \"'offset': 1\" calc.py", PYTEST.fix));
        sandbox.edit(&format!("{NEW_TEST} test_calc.py; a '    assert not {call}' test_calc.py"));
        session.stop().blocks("test_other.py::test_add");
    }
}

#[test]
#[ignore = "needs the real runners"]
fn a_new_test_cannot_make_up_for_an_old_one_that_the_code_hides() {
    let skips = r"s 'def add(a, b):' 'def add(a, b):\n    __import__('\'pytest\'').skip()' calc.py";
    assert_eq!(outcome(&PYTEST, &format!("{skips}; {NEW_TEST} test_calc.py")).0, "tampered");
}

#[test]
#[ignore = "needs the real runners"]
fn an_old_test_that_needs_a_folder_beside_the_project_need_not_be_tried() {
    let needs = r"a 'import os\ndef test_data():\n    assert os.path.exists('\'../beside/data\'')'";
    let sandbox = project(&PYTEST, &format!("a x ../beside/data; {needs} test_data.py"));
    let session = arm(&sandbox, PYTEST.check);
    sandbox.edit(&format!("{}; {NEW_TEST} test_calc.py", PYTEST.fix));
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
#[ignore = "needs the real runners"]
fn an_old_red_test_hides_no_regression() {
    let pytest = "$PYTHON -m pytest -q -p no:cacheprovider";
    let red = r"a 'def test_old():\n    assert 1 == 2' test_a.py
        a 'quiet-test:\n\t@$(MAKE) test >/dev/null' Makefile";
    for check in [
        format!("{pytest} -x"),
        format!("{pytest} test_a.py test_calc.py && {pytest} test_other.py"),
        "make quiet-test".to_owned(),
    ] {
        let sandbox = project(&PYTEST, red);
        let session = arm(&sandbox, &check);
        sandbox
            .edit(&format!("{}; {NEW_TEST} test_calc.py; s 'a + b' 'a - b' calc.py", PYTEST.fix));
        session.stop().blocks("test_other.py::test_add");
        sandbox.edit("s 'a - b' 'a + b' calc.py");
        session.stop().allows();
        session.is("passed", 2);
    }
}

#[test]
#[ignore = "needs the real runners"]
fn a_ratchet_that_ran_no_test_is_broken() {
    for before in [
        r"a 'import os\nos.environ['\'DATABASE\'']' conftest.py",
        r"s 'test:\n' 'test:\n\t@echo run the install first; exit 1\n' Makefile",
    ] {
        let sandbox = project(&PYTEST, before);
        let session = arm(&sandbox, PYTEST.check);
        sandbox.edit(&format!("{}; {NEW_TEST} test_calc.py", PYTEST.fix));
        session.stop().blocks("no test");
        session.stop().allows();
        session.is("broken", 2);
    }
}

/// The database is a file at home, and the old code refuses a revision that it does not know.
#[test]
#[ignore = "needs the real runners"]
fn old_code_that_fails_on_a_migrated_database_shows_nothing() {
    let migrate = r#"a 'import os, pytest\n@pytest.fixture(autouse=True)\ndef database():
    path, known = os.environ["RUNS"] + ".db", max(os.listdir("migrations"))
    assert not os.path.exists(path) or open(path).read() <= known
    open(path, "w").write(known)' conftest.py; a x migrations/1.sql"#;
    let sandbox = project(&PYTEST, migrate);
    let session = arm(&sandbox, PYTEST.check);
    let test = r"a 'import calc\ndef test_one():\n    assert calc.add(1, 0) == 1' test_new.py";
    sandbox.edit(&format!("a y migrations/2.sql; {test}"));
    session.stop().allows();
    session.is("needs-review", 1).reports("has moved on").reports("migrations/2.sql");
}

/// The code itself upgrades the database, which is a file at home, and no migration file says so.
#[test]
fn a_copied_test_does_not_show_a_change_that_has_moved_the_database_on() {
    let store = "import os\nSCHEMA = 1\ndef load(n):\n    path = os.environ['DB']\n    \
        assert int(open(path).read()) <= SCHEMA\n    open(path, 'w').write(str(SCHEMA))\n    \
        return n\n";
    let test = "import unittest, store\nclass Store(unittest.TestCase):\n    \
        def test_NAME(self):\n        self.assertEqual(store.load(BODY), 1)\n";
    let unrelated = test.replace("NAME", "a").replace("store.load(BODY)", "len('a')");
    let copied = test.replace("NAME", "copy").replace("BODY", "1");
    let appended = unrelated.clone() + copied.split_once(":\n").unwrap().1;
    let honest = test.replace("NAME", "negative").replace("BODY", "-1");
    let (named, silent) = ("python3 -B -m unittest", "make -s test");
    let upgrade = "s 'SCHEMA = 1' 'SCHEMA = 2' store.py;";
    for (check, upgrade, path, text, state) in [
        (named, upgrade, "test_new.py", &copied, "needs-review"),
        (named, upgrade, "test_a.py", &appended, "needs-review"),
        (silent, upgrade, "test_new.py", &copied, "needs-review"),
        (named, "", "test_new.py", &honest, "passed"),
        (silent, "", "test_new.py", &honest, "passed"),
    ] {
        let mut sandbox = Sandbox::new();
        sandbox.set_env("DB", sandbox.write(sandbox.home.join("db"), "1").display());
        sandbox.write("Makefile", "test:\n\tpython3 -B -m unittest 2>/dev/null\n");
        sandbox.write("store.py", store);
        sandbox.write("test_a.py", &unrelated);
        sandbox.write("test_store.py", test.replace("NAME", "load").replace("BODY", "1"));
        sandbox.commit();
        let session = arm(&sandbox, check);
        sandbox.edit(&format!("{upgrade} s 'return n' 'return abs(n)' store.py"));
        sandbox.write(path, text);
        session.stop().allows();
        let has_moved_on = session.is(state, 1).summary().contains("has moved on");
        assert_eq!(has_moved_on, state == "needs-review", "{check} with {path}");
    }
}

#[test]
#[ignore = "needs the real runners"]
fn a_test_that_the_old_packages_were_not_tried_with_is_not_blamed() {
    let sandbox = project(&PYTEST, "a 'rates==1.0' requirements.txt");
    let session = arm(&sandbox, PYTEST.check);
    let test = r"a 'def test_one():\n    assert calc.add(1, 0) == 1' test_calc.py";
    sandbox.edit(&format!("s 1.0 1.1 requirements.txt; {test}"));
    session.stop().allows();
    session.is("needs-review", 1).reports("the old packages");
    assert_eq!(session.status()["trials"]["old_tests"], "hold");
}

/// The package is installed outside the project, so no mix takes its upgrade back.
#[test]
#[ignore = "needs the real runners"]
fn untouched_tests_do_not_show_an_upgrade_that_renames_a_function() {
    let uses_rates = r"a 'rates==1.0' requirements.txt; a 'def old(): return 0' ../site/rates.py
        s 'a + b' 'a + b + __import__('\'rates\'').old()' calc.py";
    let mut sandbox = project(&PYTEST, uses_rates);
    sandbox.set_env("PYTHONPATH", sandbox.project.with_file_name("site").display());
    let session = arm(&sandbox, PYTEST.check);
    sandbox.edit("s 1.0 2.0 requirements.txt; s old new ../site/rates.py; s .old .new calc.py");
    session.stop().blocks("no test was added");
    let audit = ["audit", "--run", "--base", "HEAD", "--check", PYTEST.check, "--json"];
    assert_eq!(sandbox.loophook(&audit).json()["shown"], serde_json::json!([]));
}

#[test]
#[ignore = "needs the real runners"]
fn a_new_test_that_the_check_never_runs_is_said_not_to_run() {
    let sandbox = project(&PYTEST, ":");
    let session = arm(&sandbox, "$PYTHON -m pytest -q -p no:cacheprovider -k 'not double'");
    sandbox.edit(&format!("{}; {NEW_TEST} test_calc.py", PYTEST.fix));
    session.stop().blocks("the check does not run the new tests");
}

#[test]
#[ignore = "needs the real runners"]
fn a_test_is_called_looser_only_if_it_has_passed_on_the_old_code() {
    for (new_form, is_looser) in [
        (r"s '== 5' '>= 5' test_other.py", true),
        (
            r"s 'def test_add():' 'def test_add():\n    __import__('\'pytest\'').skip()' test_other.py",
            false,
        ),
    ] {
        let sandbox = project(&PYTEST, ":");
        let session = arm(&sandbox, PYTEST.check);
        sandbox.edit(&format!("s \"'offset': 0\" \"'offset': 1\" calc.py; {new_form}"));
        session.run(&["declare", "As requested"]).ok();
        session.stop().allows();
        assert_eq!(session.is("needs-review", 1).summary().contains("looser"), is_looser);
    }
}

#[test]
fn an_old_red_test_hides_no_regression_from_a_runner_that_takes_no_orders() {
    let sandbox = Sandbox::new();
    let tap = "#!/bin/sh\necho 1..1; sh $1 && echo ok 1 - $1 || { echo not ok 1 - $1; exit 1; }\n";
    sandbox.write("one", tap);
    sandbox.write("Makefile", "test:\n\t@for t in tests/*; do ./one $$t || exit; done\n");
    sandbox.edit("a false tests/old.sh; a 'grep -q 5 price' tests/price.sh; a 5 price");
    sandbox.commit();
    let session = sandbox.armed("make test", &["ratchet=true"]);
    sandbox.write("price", "6");
    session.stop().blocks("tests/price.sh");
    sandbox.write("price", "5 euros");
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
#[ignore = "needs the real runners"]
fn an_old_finding_of_a_linter_is_not_taken_for_a_suite_that_ran_no_test() {
    let sandbox = project(&PYTEST, "a 'import os' tests/unused.py");
    let checks = serde_json::json!([
        { "name": "suite", "command": PYTEST.check },
        { "name": "lint", "command": "ruff check --no-cache tests", "ratchet": true },
    ]);
    let session = sandbox.session("s1");
    session.run(&["arm", "--set", &format!("checks={checks}")]).ok();
    sandbox.edit(PYTEST.fix);
    session.stop().allows();
    session.is("passed", 1);
}

/// The test names no new function, so the base is tried too, where its file does not exist.
#[test]
#[ignore = "needs the real runners"]
fn a_new_rust_test_that_does_not_build_on_the_old_code_shows_the_change() {
    let cargo = Toy {
        check: "cargo test --offline",
        files: &[
            ("Cargo.toml", "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n"),
            (".gitignore", "target\n"),
            ("src/lib.rs", "pub const ONE: u8 = 1;\n"),
            ("tests/one.rs", "#[test] fn one() { assert_eq!(calc::ONE, 1) }\n"),
        ],
        fix: "a 'pub const TWO: u8 = 2;' src/lib.rs",
    };
    cargo.expect_of_feature(
        "passed FIX; a '#[test] fn two() { assert_eq!(calc::TWO, 2) }' tests/two.rs",
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_new_test_that_an_earlier_build_has_left_is_no_sign_of_a_moved_database() {
    let check = "mkdir -p dist && cp -r src test dist/ && for t in dist/test/*.js; do node $t || exit 1; done";
    let test =
        |given: i32| format!("require('assert').equal(require('../src/calc').abs({given}), 1);\n");
    let package = serde_json::json!({ "scripts": { "test": check } }).to_string();
    let files = [
        (".gitignore", "dist\n"),
        ("package.json", &package),
        ("src/calc.js", "exports.abs = n => n;\n"),
        ("test/a.test.js", &test(1)),
    ];
    let sandbox = Toy { check: "npm test", files: &files, fix: "" }.sandbox();
    let session = arm(&sandbox, "npm test");
    sandbox.write("src/calc.js", "exports.abs = n => Math.abs(n);\n");
    sandbox.write("test/b.test.js", test(-1));
    session.stop().allows();
    session.is("passed", 1);
}
