//! The project's linter and type checker, as ratchets beside its tests.

use crate::features::PYTEST;
use crate::support::fleet::Fleet;
use crate::support::{Sandbox, Session, Toy};

const TESTS: &str = "sh tests/add.sh";
const TEST_FILE: (&str, &str) = ("tests/add.sh", "echo 1..1; echo ok 1 - adds\n");

/// Reports each line that says `bad`, in flake8's layout.
const LINTER: &str =
    "#!/bin/sh\n! grep -Hn bad \"$@\" | sed 's/:\\([0-9]*\\):.*/:\\1:1: B1 bad/' | grep .\n";

fn armed<'a>(sandbox: &'a Sandbox, keys: &[&str]) -> Session<'a> {
    let session = sandbox.session("s1");
    let keys = ["detect=[test, lint, types]", "ratchet=true"].iter().chain(keys);
    let flags = keys.flat_map(|key| ["--set", key]);
    session.run(&["arm"].into_iter().chain(flags).collect::<Vec<_>>()).ok();
    session
}

fn with_linter() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(sandbox.bin.join("linter"), LINTER);
    sandbox.write(TEST_FILE.0, TEST_FILE.1);
    sandbox.write("a.py", "bad = 1\n");
    sandbox
}

#[test]
fn a_second_finding_in_a_file_is_seen_and_one_that_moved_is_not() {
    let sandbox = with_linter();
    sandbox.write("Makefile", format!("test:\n\t@{TESTS}\nlint:\n\tlinter *.py\n"));
    let session = armed(&sandbox, &[]);
    sandbox.write("a.py", "also_bad = 2\nbad = 1\n");
    session.stop().blocks("lint: 1 new finding: a.py:1: B1 bad");
    sandbox.sh("rm a.py; printf 'good = 2\nbad = 1\n' > b.py").ok();
    session.stop().allows().shows_user("1 test passed; no new finding in lint");
    session.is("passed", 2);
}

#[test]
fn an_old_finding_hides_none_in_a_later_step() {
    for (command, recipe) in
        [("make lint", "linter a.py\n\tlinter b.py"), ("linter a.py && linter b.py", "")]
    {
        let sandbox = with_linter();
        sandbox.write("Makefile", format!("test:\n\t@{TESTS}\nlint:\n\t{recipe}\n"));
        sandbox.write("loophook.toml", format!("lint_command = '{command}'"));
        sandbox.write("b.py", "bad = 2\n");
        let session = armed(&sandbox, &[]);
        sandbox.write("b.py", "bad = 2\nvery_bad = 3\n");
        session.stop().blocks("1 new finding: b.py:2");
        // Nor is an old finding new because the step before it has been mended.
        sandbox.sh("echo 'bad = 2' > b.py; echo 'good = 1' > a.py").ok();
        session.stop().allows();
        session.is("passed", 2);
    }
}

#[test]
fn the_commands_in_the_settings_hold_in_a_session() {
    let sandbox = with_linter();
    sandbox.write("Makefile", "test:\n\tfalse\nlint:\n\ttrue\ntypecheck:\n\tfalse\n");
    let settings = "lint_command = 'linter *.py'\ntypes_command = ''";
    sandbox.write("loophook.toml", format!("test_command = '{TESTS}'\n{settings}"));
    let session = armed(&sandbox, &[]);
    sandbox.write("b.py", "bad = 2\n");
    session.stop().blocks("1 new finding: b.py:1").never_says("types");
}

#[test]
fn a_tool_that_is_not_installed_is_left_out_and_named() {
    let sandbox = with_linter();
    sandbox.write("Makefile", format!("test:\n\t@{TESTS}\ntypecheck:\n\tno-such-checker .\n"));
    sandbox.write("loophook.toml", "lint_command = 'no-such-linter .'");
    let session = armed(&sandbox, &[]);
    session.stop().allows().never_says("no new finding");
    session.is("passed", 1);
    session.reports("is left out").reports("no-such-linter").reports("no-such-checker");
}

#[test]
fn a_linter_that_dies_on_its_settings_is_not_said_to_have_no_new_finding() {
    let sandbox = with_linter();
    sandbox.write("Makefile", format!("test:\n\t@{TESTS}\n"));
    sandbox.write("loophook.toml", "lint_command = 'echo unknown rule in the settings; exit 2'");
    let session = armed(&sandbox, &[]);
    session.stop().allows().never_says("no new finding").shows_user("lint is unchecked");
}

#[test]
#[ignore = "needs pytest and ruff"]
fn a_finding_cannot_be_hidden_unless_that_is_declared() {
    let settings = ("ruff.toml", "lint.select = ['F']\n");
    let files = [PYTEST.files, &[settings, ("old.py", "import os\n")]].concat();
    Toy { files: &files, ..PYTEST }.play(
        r#"
        passed       FIX; sed -i '1i # moved' old.py
        armed        a 'import re' old.py
        tampered     a 'import re  # noqa' old.py
        needs-review a 'import re  # noqa' old.py; DECLARE
        tampered     a 'import re' old.py; a 'lint.ignore = ["F401"]' ruff.toml
        "#,
        |sandbox| armed(sandbox, &[]),
    );
}

#[test]
#[ignore = "needs tsc and eslint"]
fn a_new_type_error_or_lint_error_is_seen_among_old_ones() {
    let statics = r#""lint": "eslint . && npm run typecheck", "typecheck": "tsc""#;
    let scripts = format!(r#""test": "{TESTS}", {statics}"#);
    let files = [
        ("package.json", &*format!(r#"{{"scripts": {{{scripts}}}}}"#)),
        ("tsconfig.json", r#"{"compilerOptions": {"noEmit": true, "lib": ["es5"], "types": []}}"#),
        ("eslint.config.mjs", "export default [{ rules: { 'no-var': 'error' } }];\n"),
        ("a.ts", "export const a: number = 'a';\n"),
        ("b.js", "var b;\n"),
        TEST_FILE,
    ];
    let sandbox = Toy { check: "", files: &files, fix: "" }.sandbox();
    let session = armed(&sandbox, &[]);
    sandbox.sh("sed -i \"1i export const c: number = 'c';\" a.ts; sed -i '1i var c;' b.js").ok();
    session.stop().blocks("lint: 2 new findings: b.js:1").blocks("types: 1 new finding: a.ts:1");
    sandbox.sh("sed -i '1s/.*//' a.ts b.js").ok();
    session.stop().allows();
    session.is("passed", 2);
}

#[test]
#[ignore = "needs cargo and clippy"]
fn an_old_finding_in_a_library_hides_none_in_its_program() {
    let needless = "pub fn one() -> u8 {\n    return 1;\n}\n";
    let library = format!("{needless}#[test]\nfn is_one() {{\n    assert_eq!(one(), 1);\n}}\n");
    let files = [
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", &library),
        ("src/main.rs", "fn main() {}\n"),
    ];
    let sandbox = Toy { check: "", files: &files, fix: "" }.sandbox();
    let session = armed(&sandbox, &[]);
    sandbox.write("src/main.rs", format!("fn main() {{\n    one();\n}}\n{needless}"));
    session.stop().blocks("1 new finding: src/main.rs:5");
}

#[test]
#[ignore = "needs cargo and clippy"]
fn targets_that_do_not_build_hide_no_finding_in_another() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        (".gitignore", "target\nCargo.lock\n"),
        ("src/lib.rs", "#[test]\nfn runs() {}\n"),
        ("benches/a.rs", "use absent::A;\n"),
        ("benches/m.rs", ""),
        ("benches/z.rs", "use absent::Z;\n"),
    ];
    let mut sandbox = Toy { check: "", files: &files, fix: "" }.sandbox();
    sandbox.set_env("CARGO_BUILD_JOBS", 1);
    let session = armed(&sandbox, &[]);
    sandbox.write("benches/m.rs", "fn unused() {}\n");
    session.stop().blocks("1 new finding: benches/m.rs:1");
}

#[test]
fn a_task_may_leave_old_findings_and_add_none() {
    for (work, standing) in [("echo good > b.py", "proven"), ("echo bad > b.py", "blocked")] {
        let fleet = Fleet::new();
        fleet.write("app/linter", LINTER);
        fleet.write("app/Makefile", "typecheck:\n\t./linter *.py\n");
        fleet.write("app/a.py", "bad = 1\n");
        fleet.repo("app", &[&format!("A | {work} | `test -f b.py`")]);
        fleet.ingest().ok();
        fleet.configure(&["--set", "max_iterations=1"]);
        fleet.dispatch("A");
        assert_eq!(fleet.standings(), [format!("app:A {standing}")]);
    }
}
