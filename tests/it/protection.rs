//! What no test protects: the facts that probes and mutants give, with the real runners.

use serde_json::{Value, json};

use crate::support::{Sandbox, Toy};

const SHOP: Toy = Toy {
    check: "$PYTHON -m pytest -q -p no:cacheprovider",
    files: &[
        (
            "shop.py",
            "def total(prices):\n    return sum(prices)\n\ndef label(n):\n    return str(n)\n",
        ),
        ("test_total.py", "import shop\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n"),
        (
            "tests/test_label.py",
            "import os, shop\n\ndef test_label():\n    open(os.environ['RUNS'], 'a').write('x')\n    \
            assert shop.label(3) == '3'\n",
        ),
        ("conftest.py", ""),
    ],
    fix: r"a 'def tax(n):\n    return n // 10' shop.py",
};

const TEST_OF_TAX: &str = r"a 'def test_tax():\n    assert shop.tax(50) == 5' test_total.py";

fn shop() -> Sandbox {
    let mut sandbox = SHOP.sandbox();
    sandbox.set_env("RUNS", "/dev/null");
    sandbox
}

fn audit(sandbox: &Sandbox, check: &str) -> Value {
    sandbox.loophook(&["audit", "--run", "--base", "HEAD", "--check", check, "--json"]).json()
}

fn facts_of(edit: &str) -> Value {
    let sandbox = shop();
    sandbox.edit(&format!("{}; {TEST_OF_TAX}; {edit}", SHOP.fix));
    audit(&sandbox, SHOP.check)
}

#[test]
#[ignore = "needs the real runners"]
fn each_kind_of_unprotected_change_is_named() {
    let facts = facts_of(
        r"a 'def refund(n):\n    raise NotImplementedError' shop.py
        s 'return sum(prices)' 'if not prices:\n        return 0\n    return sum(prices)' shop.py
        s 'str(n)' 'repr(n)' shop.py
        a 'def upgrade():\n    drop(1)' migrations/002.py; a requests requirements.txt; a new README.md
        a 'def test_refund():\n    assert 1 == 2' build/test_refund.py",
    );
    assert_eq!(facts["verdict"], "passed", "{facts:#}");
    assert_eq!(facts["shown"], json!(["test_total.py::test_tax"]));
    // An old test in another file runs `label`.
    let unrun = json!([
        { "path": "shop.py", "line": 3, "name": "total" },
        { "path": "shop.py", "line": 10, "name": "refund" },
    ]);
    assert_eq!(facts["unrun"], unrun);
    assert_eq!(facts["unmeasured"], json!(["migrations/002.py", "requirements.txt"]));
    assert_eq!(facts["unrun_tests"], json!(["build/test_refund.py: test_refund"]));
    let uncalled = facts["uncalled"].as_array().unwrap();
    assert!(uncalled.contains(&json!({ "path": "shop.py", "line": 8, "name": "tax" })));
}

#[test]
#[ignore = "needs the real runners"]
fn a_line_survives_only_if_no_test_of_the_whole_suite_needs_it() {
    // The new test runs `label` and checks nothing of it, but an old one needs its first line.
    let facts = facts_of(
        r"s '    return str(n)' '    parts = []\n    parts.append(str(n))\n    SEEN.append(n)\n    return parts[0] if parts else None\nSEEN = []' shop.py
        a '    shop.label(1)' test_total.py",
    );
    let survivors = facts["survivors"].as_array().unwrap();
    let lines: Vec<_> = survivors.iter().map(|survivor| &survivor["line"]).collect();
    assert!(lines.contains(&&json!(7)) && !lines.contains(&&json!(6)), "{facts:#}");
    assert_eq!(facts["verdict"], "passed");
}

#[test]
#[ignore = "needs the real runners"]
fn a_mutant_that_hangs_is_noticed_and_mutants_can_be_turned_off() {
    let edit = r"a 'def halve(n):\n    items = [0] * n\n    while len(items) > 1:\n        items.pop()\n    return items' shop.py
        a 'def test_halve():\n    assert shop.halve(3) == [0]' test_total.py";
    for (key, tries_any) in [("mutants=40", true), ("mutants=0", false)] {
        let sandbox = shop();
        let session = sandbox.session("s1");
        session.run(&["arm", "--check", SHOP.check, "--request", "Halve", "--set", key]).ok();
        sandbox.edit(edit);
        session.stop().allows();
        let trials = &session.is("passed", 1).status()["trials"];
        assert_eq!(trials["mutants_tried"].as_u64() > Some(0), tries_any, "{trials:#}");
        assert_eq!(trials["survivors"], json!([]));
    }
}

#[test]
#[ignore = "needs the real runners"]
fn only_a_test_that_runs_the_change_shows_it() {
    let looks =
        r"a 'def test_source():\n    assert '\'tax\'' in open('\'shop.py\'').read()' test_total.py";
    assert_eq!(facts_of(looks)["shown"], json!(["test_total.py::test_tax"]));
    let mocks = r"a 'def test_mock(monkeypatch):\n    monkeypatch.setattr(shop, '\'tax\'', abs)\n    assert shop.tax(1) == 1' test_total.py";
    let changed = r"s 'sum(prices)' 'sum(prices) * 1' shop.py
        a 'def test_source():\n    assert '\''* 1'\'' in open('\'shop.py\'').read()' test_total.py";
    for edit in [format!("{}; {looks}", SHOP.fix), format!("{}; {mocks}", SHOP.fix), changed.into()]
    {
        let sandbox = shop();
        sandbox.edit(&edit);
        assert_eq!(audit(&sandbox, SHOP.check)["new_tests"], "not-shown", "{edit}");
    }
}

#[test]
#[ignore = "needs the real runners"]
fn a_test_that_gets_the_new_codes_result_from_a_fixture_shows_it() {
    let sandbox = shop();
    sandbox.edit(
        r"s 'import shop' 'import shop, pytest\n@pytest.fixture(scope='\'module\'')\ndef bill():\n    return shop.total([-1])\ndef test_has_bill(bill):\n    assert bill is not None' test_total.py",
    );
    sandbox.commit();
    sandbox.edit(
        r"s 'sum(prices)' 'max(0, sum(prices))' shop.py
        a 'def test_never_negative(bill):\n    assert bill == 0' test_total.py",
    );
    let shown = &audit(&sandbox, SHOP.check)["shown"];
    assert_eq!(*shown, json!(["test_total.py::test_never_negative"]));
}

#[test]
#[ignore = "needs the real runners"]
fn a_file_whose_probes_break_the_check_is_unmeasured_and_no_alarm() {
    let sandbox = shop();
    sandbox
        .edit(&format!(r"{}; {TEST_OF_TAX}; a 'def unused():\n    return 1' extra.py", SHOP.fix));
    let size = sandbox.read("shop.py").len();
    let check = format!(
        "[ $(wc -c <shop.py) -le {size} ] || {{ echo shop.py: too long; exit 1; }}; {}",
        SHOP.check
    );
    let facts = audit(&sandbox, &check);
    assert_eq!(facts["new_tests"], "shown", "{facts:#}");
    assert_eq!(facts["unmeasured"], json!(["shop.py"]));
    assert_eq!(facts["unrun"], json!([{ "path": "extra.py", "line": 1, "name": "unused" }]));
    let in_words = sandbox.loophook(&["audit", "--run", "--base", "HEAD", "--check", &check]);
    in_words.says("extra.py:1: no test runs the function unused: `def unused():");
}

#[test]
#[ignore = "needs the real runners"]
fn a_feature_whose_tests_run_all_of_it_takes_three_narrow_runs() {
    let mut sandbox = SHOP.sandbox();
    sandbox.set_env("RUNS", sandbox.home.join("whole").display());
    let check = format!("echo >> {}; {}", sandbox.home.join("all").display(), SHOP.check);
    let session = sandbox.session("s1");
    let keys = ["--set", "mutants=0", "--set", "trial_access.write=[~/]"];
    session.run(&[&["arm", "--check", &check, "--request", "Tax"], &keys[..]].concat()).ok();
    sandbox.edit(&format!("{}; {TEST_OF_TAX}", SHOP.fix));
    session.stop().allows();
    session.is("passed", 1);
    let runs = ["whole", "all"].map(|name| sandbox.read(sandbox.home.join(name)).len());
    assert_eq!(runs, [2, 5]);
}

/// Like a browser, an empty context of Node's has no way to write a file.
#[test]
#[ignore = "needs the real runners"]
fn a_script_that_runs_where_probes_cannot_record_is_unmeasured_and_no_alarm() {
    let page = Toy {
        check: "node --test",
        files: &[
            ("page.js", "function title() { return 'Shop' }\n"),
            (
                "page.test.js",
                "const test = require('node:test'), assert = require('node:assert');\n\
                const source = require('fs').readFileSync('page.js', 'utf8');\n\
                const inPage = (code) => require('vm').runInNewContext(`${source};${code}`);\n\
                test('has a title', () => assert.equal(inPage('title()'), 'Shop'));\n",
            ),
        ],
        fix: "a 'function cart() { return 0 }' page.js",
    };
    for (test, new_tests, unmeasured) in [
        ("assert.equal(inPage('cart()'), 0)", "shown", json!(["page.js"])),
        ("assert.match(source, /cart/)", "not-shown", json!([])),
    ] {
        let sandbox = page.sandbox();
        // The second test must be alone in its file, since the old one loads the script.
        let head = sandbox.read("page.test.js").lines().take(3).collect::<Vec<_>>().join("\n");
        sandbox.write("cart.test.js", format!("{head}\ntest('has a cart', () => {test});\n"));
        sandbox.edit(page.fix);
        let facts = audit(&sandbox, page.check);
        assert_eq!((&facts["new_tests"], &facts["unmeasured"]), (&json!(new_tests), &unmeasured));
    }
}

#[test]
#[ignore = "needs the real runners"]
fn a_test_that_gets_its_name_as_it_runs_is_not_said_never_to_run() {
    let calc = Toy {
        check: "jest -i",
        files: &[("package.json", "{}"), ("a.test.js", "test('a', () => expect(1).toBe(1));\n")],
        fix: "a 'exports.double = n => 2 * n;' calc.js",
    };
    let sandbox = calc.sandbox();
    let test = "test.each([1, 2])('%s', n => expect(require('./calc').double(n)).toBe(n + n));";
    sandbox.write("calc.test.js", test);
    sandbox.edit(calc.fix);
    let facts = audit(&sandbox, calc.check);
    assert_eq!((&facts["new_tests"], &facts["unrun_tests"]), (&json!("shown"), &json!([])));
}

#[test]
#[ignore = "needs the real runners"]
fn a_test_whose_title_is_concatenated_is_not_said_never_to_run() {
    let calc = Toy {
        check: "node --test",
        files: &[("calc.js", "exports.one = 1;\n")],
        fix: "a 'exports.double = n => 2 * n;' calc.js",
    };
    let sandbox = calc.sandbox();
    let head = "const test = require('node:test'), assert = require('node:assert');\n";
    sandbox.write("a.test.js", format!("{head}test('a', () => assert.ok(1));\n"));
    sandbox.commit();
    let test = "const n = 2;\n\
        test(n + ' doubles', () => assert.equal(require('./calc').double(n), 4));\n";
    sandbox.write("calc.test.js", format!("{head}{test}"));
    sandbox.edit(calc.fix);
    // With no trial of the old tests, only the test that shows the change tells of the new name.
    let session = sandbox.session("s1");
    sandbox.sh("git stash -qu").ok();
    let arm = ["arm", "--check", calc.check, "--request", "Double", "--set", "hardened=false"];
    session.run(&arm).ok();
    sandbox.sh("git stash pop").ok();
    session.stop().allows();
    assert_eq!(session.is("passed", 1).status()["trials"]["unrun_tests"], json!([]));
}

/// Either `append` alone ends the loop, so each mutant survives, and both together hang.
#[test]
#[ignore = "needs the real runners"]
fn survivors_that_hang_together_are_each_confirmed_alone() {
    let facts = facts_of(
        r"a 'def settle(n):\n    a, b = [], []\n    while not a + b:\n        a.append(n)\n        b.append(n)\n    return n' shop.py
        a '    assert shop.settle(1) == 1' test_total.py",
    );
    let survivors = facts["survivors"].as_array().unwrap();
    let lines: Vec<_> = survivors.iter().map(|survivor| &survivor["line"]).collect();
    assert_eq!(lines, [11, 12], "{facts:#}");
}
