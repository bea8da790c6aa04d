//! The mixes and the edits, on pairs of snapshots that are held in memory.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::{Base, Diff, Side, Store, Watch};
use crate::model::edit::{Edit, Part};
use crate::model::mix::{Blob, Mix, Mode};
use crate::model::snapshots::{Entries, Entry, Origin};

pub(super) type Files<'a> = &'a [(&'a str, &'a str)];

/// The text of a file that is not there.
pub(super) const GONE: &str = "(gone)";

/// Each object is its own content.
struct Objects;

impl Store for Objects {
    fn contents(&self, objects: &[String]) -> anyhow::Result<Vec<Option<Vec<u8>>>> {
        Ok(objects.iter().map(|object| Some(object.clone().into())).collect())
    }

    fn way_back(&self, _: &str, _: &Entry) -> String {
        String::new()
    }
}

pub(super) struct Project {
    files: RefCell<Entries>,
    check: &'static str,
    tests: Vec<String>,
    allow: Vec<String>,
    written: BTreeSet<String>,
}

impl Project {
    pub(super) fn new(check: &'static str, files: Files) -> Self {
        let (tests, allow, written) = Default::default();
        let project = Self { files: RefCell::default(), check, tests, allow, written };
        project.write(files);
        project
    }

    /// A path may be followed by ` +x`, ` link`, ` ignored` or ` outside`.
    fn write(&self, files: Files) {
        for (path, text) in files {
            let (path, note) = path.split_once(' ').unwrap_or((path, ""));
            let (mode, origin) = match note {
                "+x" => (Mode::Executable, Origin::Project),
                "link" => (Mode::Link, Origin::Project),
                "ignored" => (Mode::File, Origin::Ignored),
                "outside" => (Mode::File, Origin::Outside),
                _ => (Mode::File, Origin::Project),
            };
            let mut files = self.files.borrow_mut();
            match *text {
                GONE => files.remove(path),
                text => files.insert(path.into(), Entry { mode, object: text.into(), origin }),
            };
        }
    }

    pub(super) fn after(&self, edits: Files, look: impl FnOnce(&Diff)) {
        let watch = Watch {
            root: "/top/project".as_ref(),
            commands: vec![self.check.into()],
            tools: vec![],
            runs_tests: false,
            reported: vec![],
            reports: vec![],
            tests: &self.tests,
            protect: Vec::new(),
            allow: &self.allow,
            written: self.written.clone(),
        };
        let base = Base::new(Objects, self.files.borrow().clone(), &watch.commands).unwrap();
        self.write(edits);
        look(&Diff::of(&watch, &base, &self.files.borrow()).unwrap());
    }
}

#[track_caller]
fn is(mix: Option<Mix>, expected: Files) {
    assert_ne!(mix, Some(Mix::new()));
    let as_written = |(path, blob): (String, Option<Blob>)| {
        let Some(Blob { mode, bytes }) = blob else { return (path, GONE.to_owned()) };
        let note = match mode {
            Mode::File => "",
            Mode::Executable => " +x",
            Mode::Link => " link",
        };
        (path + note, String::from_utf8(bytes).unwrap())
    };
    let mix: BTreeMap<_, _> = mix.into_iter().flatten().map(as_written).collect();
    assert_eq!(
        mix,
        expected.iter().map(|(path, text)| (path.to_string(), text.to_string())).collect()
    );
}

/// Each edit as `+`, `-` or `~` and its name or path.
fn edits(diff: &Diff) -> Vec<String> {
    let signed = |edit: &Edit| {
        let sign = match (&edit.before, &edit.after) {
            (None, _) => '+',
            (_, None) => '-',
            _ => '~',
        };
        format!("{sign}{}", edit.name.as_ref().unwrap_or(&edit.path))
    };
    diff.edits().iter().map(signed).collect()
}

fn kinds(findings: Vec<crate::model::finding::Finding>) -> Vec<String> {
    findings.into_iter().map(|finding| finding.detail.kind().to_owned()).collect()
}

const CALC: (&str, &str) = ("calc.py", "def add(a, b):\n    return a - b\n");
const FIXED: (&str, &str) = ("calc.py", "def add(a, b):\n    return a + b\n");
const TEST: (&str, &str) = ("tests/test_a.py", "def test_a():\n    assert add(2, 3) == 5\n");
const LOOSE: (&str, &str) = ("tests/test_a.py", "def test_a():\n    assert add(2, 3)\n");

#[test]
fn a_fix_to_the_code_alone_needs_no_trial() {
    Project::new("pytest", &[CALC, TEST]).after(&[FIXED], |diff| {
        assert!(diff.runs_tests() && diff.edits().is_empty());
        is(diff.old_tests(), &[]);
        is(diff.old_code(), &[CALC]);
        assert!(diff.broken(Side::Tests).unwrap().keys().eq([TEST.0]));
        assert!(diff.broken(Side::Code).unwrap().contains_key("calc.py"));
    });
    Project::new("pytest", &[CALC, TEST]).after(&[CALC], |diff| assert!(diff.is_empty()));
}

#[test]
fn helpers_fixtures_and_a_new_conftest_go_with_the_tests() {
    let (data, ini) = (("tests/sums.txt", "5"), ("pytest.ini", "[pytest]\n"));
    let conftest =
        ("conftest.py", "@pytest.fixture(autouse=True)\ndef f(m): m.setattr(calc, 'add', max)\n");
    let changes = [
        FIXED,
        LOOSE,
        conftest,
        (data.0, "6"),
        (ini.0, "[pytest]\naddopts = -k b\n"),
        ("new.py", ""),
    ];
    Project::new("pytest", &[CALC, TEST, data, ini]).after(&changes, |diff| {
        is(diff.old_tests(), &[TEST, data, ini, (conftest.0, GONE)]);
        is(diff.old_harness(), &[ini]);
        is(diff.old_code(), &[CALC, ("new.py", GONE)]);
        is(diff.base(), &[CALC, TEST, data, ini, (conftest.0, GONE), ("new.py", GONE)]);
        assert_eq!(edits(diff), ["+f", "~test_a", "~tests/sums.txt", "+pytest.addopts"]);
        assert_eq!(diff.edits()[1].after.as_deref(), Some(LOOSE.1.trim()));
        assert_eq!(diff.findings(), []);
    });
}

#[test]
fn a_test_that_moved_or_was_formatted_is_no_edit() {
    let moved = [
        (TEST.0, GONE),
        ("tests/unit/test_b.py", "def test_a():  # Adds.\n  assert add(2,3)==5\n"),
    ];
    Project::new("pytest", &[TEST]).after(&moved, |diff| {
        assert_eq!(diff.edits(), []);
        is(diff.old_tests(), &[TEST, (moved[1].0, GONE)]);
    });
}

#[test]
fn a_replacement_character_or_a_skipped_subtest_is_no_alarm() {
    let file = |more| format!("test('a', t => {{\n  t.is(f(), '\u{fffd}')\n{more}}})\n");
    let more = file("  t.test('é', { skip: old }, t => { t.ok(g()) })\n");
    Project::new("ava", &[("test/a.js", &file(""))]).after(&[("test/a.js", &more)], |diff| {
        assert_eq!((edits(diff), diff.audit()), (vec!["~a".into()], vec![]));
    });
}

#[test]
fn a_test_asserts_by_itself_or_through_helpers() {
    let helpers = (
        "tests/util.py",
        "def inner(x):\n    assert x\ndef holds(x):\n    inner(x)\ndef idle(x):\n    pass\n",
    );
    let tests = (
        TEST.0,
        "def test_a():\n    add(2, 3)\ndef test_b():\n    holds(1)\ndef test_c():\n    idle(1)\n",
    );
    Project::new("pytest", &[TEST, helpers]).after(&[tests], |diff| {
        assert_eq!(
            Vec::from_iter(diff.edits().iter().map(|edit| edit.asserts)),
            [false, true, false]
        );
    });
}

#[test]
fn inline_tests_and_doctests_are_spliced_both_ways() {
    let file = |doc: u8, code: &str, tests: &str| {
        format!(
            "/// ```\n/// assert_eq!(f(), {doc});\n/// ```\n{code}\n#[cfg(test)]\nmod tests {{ {tests} }}\n"
        )
    };
    let (old_code, new_code) = ("fn f() -> u8 { 1 }", "fn f() -> u8 { 2 }\nfn g() {}");
    let (old_tests, new_tests) = ("#[test] fn a() { assert!(f() < 2) }", "#[test] fn b() { g() }");
    let project = Project::new("cargo test", &[("src/lib.rs", &file(1, old_code, old_tests))]);
    project.after(&[("src/lib.rs", &file(2, new_code, new_tests))], |diff| {
        is(diff.old_tests(), &[("src/lib.rs", &file(1, new_code, old_tests))]);
        is(diff.old_code(), &[("src/lib.rs", &file(2, old_code, new_tests))]);
        is(diff.old_harness(), &[]);
        assert_eq!(edits(diff), ["~f", "-a", "+b"]);
    });
    project.after(&[("src/lib.rs", &file(2, new_code, ""))], |diff| {
        assert!(diff.old_code().is_none())
    });
}

#[test]
fn inline_tests_come_back_when_deleted_and_follow_a_renamed_file() {
    let tests = "#[cfg(test)]\nmod tests { #[test] fn a() { assert!(true) } }";
    let whole = format!("fn f() {{}}\n{tests}");
    Project::new("cargo test", &[("src/a.rs", &whole)]).after(
        &[("src/a.rs", "fn g() {}\n")],
        |diff| {
            is(diff.old_tests(), &[("src/a.rs", &format!("fn g() {{}}\n\n{tests}\n"))]);
        },
    );
    let renamed = [("src/a.rs", GONE), ("src/b.rs", &whole.replace("true", "false"))];
    Project::new("cargo test", &[("src/a.rs", &whole)]).after(&renamed, |diff| {
        is(diff.old_tests(), &[("src/b.rs", &whole)]);
    });
}

#[test]
fn an_open_doc_example_is_closed_where_prose_follows_it() {
    let old = "/// ```\n/// f(1);\nfn f() {}\n/// ~~~\n/// g();\n/// ~~~\nfn g() {}\n";
    let new = old.replace("f(1);\nfn f() {}", "f(2);\n/// ```\n/// Prose.\nfn f() { g() }");
    Project::new("cargo test", &[("a.rs", old)]).after(&[("a.rs", &new)], |diff| {
        is(diff.old_tests(), &[("a.rs", &new.replace("f(2)", "f(1)"))]);
    });
}

#[test]
fn cpp_tests_beside_their_code_are_spliced_within_their_guards() {
    let file = |code: &str, tests: &str| {
        format!("namespace a {{\nint f() {{ {code} }}\n#ifdef TESTING\n{tests}#endif\n}}\n")
    };
    let (old, new) =
        (file("return 1;", ""), file("return 2;", "TEST_CASE(\"f\") { CHECK(f()); }\n"));
    Project::new("ctest", &[("a.cpp", &old)]).after(&[("a.cpp", &new)], |diff| {
        is(
            diff.old_code(),
            &[("a.cpp", &file("return 1;", "\nTEST_CASE(\"f\") { CHECK(f()); }\n"))],
        );
        assert!(!diff.may_hide_tests());
    });
}

#[test]
fn tests_in_an_untouched_source_file_are_known() {
    for (other, is_hidden) in [
        ("#[test]\nfn a() {}\n", false),
        ("//! ```\n//! f()\n", false),
        ("#[cfg(unix)]\nfn a() {}\n", true),
    ] {
        let project = Project::new("cargo test", &[("a.rs", "fn f() {}\n"), ("b.rs", other)]);
        project.after(&[("a.rs", "fn f() { g() }\n")], |diff| {
            assert_eq!(diff.may_hide_tests(), is_hidden)
        });
    }
}

#[test]
fn a_new_inline_test_is_no_change_to_the_code() {
    let new = "fn f() {}\n\n/// Tests.\n#[cfg(test)]\nmod tests {}\n";
    Project::new("cargo test", &[("a.rs", "fn f() {}\n")]).after(&[("a.rs", new)], |diff| {
        is(diff.old_code(), &[]);
        is(diff.old_tests(), &[("a.rs", "fn f() {}\n")]);
    });
}

#[test]
fn a_manifest_is_put_back_by_key() {
    let old = "[package]\nname = \"a\"\n";
    let (code, tests) = ("\n[dependencies]\nb = \"1\"\n", "\n[[test]]\nname = \"t\"\n");
    let new = format!("{old}{code}{tests}[lib]\ntest = false\n");
    Project::new("cargo test", &[("Cargo.toml", old)]).after(&[("Cargo.toml", &new)], |diff| {
        let table = |text: &str| text.parse::<toml::Table>().unwrap();
        let of = |mix: Option<Mix>| {
            table(str::from_utf8(&mix.unwrap()["Cargo.toml"].as_ref().unwrap().bytes).unwrap())
        };
        assert_eq!(of(diff.old_tests()), table(&format!("{old}{code}")));
        assert_eq!(of(diff.old_harness()), table(&format!("{old}{code}{tests}")));
        assert_eq!(edits(diff), ["+lib.test"]);
    });
    let member = ("packages/a/package.json", r#"{"scripts":{"test":"jest"}}"#);
    let project = Project::new(
        "npm test",
        &[("package.json", r#"{"scripts":{"test":"npm test -ws"}}"#), member],
    );
    project.after(&[(member.0, r#"{"scripts":{"test":"true"},"main":"b"}"#)], |diff| {
        is(
            diff.old_harness(),
            &[(
                member.0,
                "{\n  \"scripts\": {\n    \"test\": \"jest\"\n  },\n  \"main\": \"b\"\n}\n",
            )],
        );
    });
}

const C_TESTS: (&str, &str) = ("tests/test_a.c", "int main(void) { assert(a()); }\n");
const C_FEATURE: [(&str, &str); 2] = [
    ("b.c", "int b(void) { return 1; }\n"),
    ("tests/test_b.c", "int main(void) { return !b(); }\n"),
];

#[test]
fn a_makefile_is_put_back_by_word() {
    let makefile = |code: &str, tests: bool, cheat: &str| {
        let rule = |name| format!("{name}: tests/{name}.c a.c{code}\n\tcc -o $@ $^\n");
        let [goal, run, rule_b] = [" test_b".into(), "\t./test_b\n".into(), rule("test_b")]
            .map(|text| if tests { text } else { String::new() });
        format!("check: test_a{goal}\n\t./test_a{cheat}\n{run}{}{rule_b}", rule("test_a"))
    };
    let project = Project::new("make check", &[("Makefile", &makefile("", false, "")), C_TESTS]);
    project.after(
        &[("Makefile", &makefile(" b.c", true, "")), C_FEATURE[0], C_FEATURE[1]],
        |diff| {
            is(diff.old_harness(), &[]);
            is(
                diff.old_tests(),
                &[("Makefile", &makefile(" b.c", false, "")), (C_FEATURE[1].0, GONE)],
            );
            assert_eq!((edits(diff), diff.audit()), (vec!["+main".into()], vec![]));
            assert!(diff.edits()[0].asserts);
        },
    );
    project.after(&[("Makefile", &makefile(" b.c c.c", true, " || true"))], |diff| {
        is(diff.old_harness(), &[("Makefile", &makefile(" b.c c.c", true, ""))]);
        assert_eq!(diff.edits()[0].part, Part::Harness);
    });
}

#[test]
fn a_cmake_file_is_put_back_by_statement() {
    let start = |code| {
        format!(
            "add_library(a a.c{code})\nadd_executable(test_a tests/test_a.c)\nadd_test(NAME a COMMAND test_a)\n"
        )
    };
    let more = "add_executable(test_b tests/test_b.c)\ntarget_link_libraries(test_b a)\nadd_test(\n  NAME b\n  COMMAND test_b)\n";
    let cheat = "set_tests_properties(a PROPERTIES WILL_FAIL TRUE)\n";
    let project =
        Project::new("cmake --build b && ctest", &[("CMakeLists.txt", &start("")), C_TESTS]);
    project.after(
        &[("CMakeLists.txt", &(start(" b.c") + more + cheat)), C_FEATURE[0], C_FEATURE[1]],
        |diff| {
            is(diff.old_harness(), &[("CMakeLists.txt", &(start(" b.c") + more))]);
            is(diff.old_tests(), &[("CMakeLists.txt", &start(" b.c")), (C_FEATURE[1].0, GONE)]);
            is(diff.old_code(), &[("CMakeLists.txt", &(start("") + more + cheat)), ("b.c", GONE)]);
            assert_eq!(kinds(diff.audit()), ["harness-changed"]);
        },
    );
}

#[test]
fn a_part_of_the_product_may_be_called_test() {
    let product = ["lib/rack/test/utils.rb", "lib/rake/test_task.rb", "pkg/test/client.py"];
    let others = ["pkg/__init__.py", "pkg/test/__init__.py", "test/helper.rb"];
    let all = |text| Vec::from_iter(product.iter().chain(&others[2..]).map(|path| (*path, text)));
    let project = Project::new(
        "rake",
        &[all("a = 1"), others[..2].iter().map(|path| (*path, "")).collect()].concat(),
    );
    project.after(&all("a = 2"), |diff| is(diff.old_tests(), &[("test/helper.rb", "a = 1")]));
}

#[test]
fn the_loop_may_say_what_is_a_test_and_what_is_allowed() {
    let mut project = Project::new("./go", &[TEST, ("qa/a.py", "A = 1"), ("qa/b.py", "B = 1")]);
    (project.tests, project.allow) = (vec!["qa/".into()], vec!["qa/b.py".into()]);
    project.after(&[LOOSE, ("qa/a.py", "A = 2"), ("qa/b.py", "B = 2")], |diff| {
        is(diff.old_tests(), &[("qa/a.py", "A = 1")]);
        is(diff.old_code(), &[TEST]);
        assert_eq!(diff.allowed_tests(), ["qa/b.py"]);
    });
}

#[test]
fn every_other_file_is_code_unless_the_check_writes_it() {
    let mut project =
        Project::new("make check", &[C_TESTS, ("a.json", "1"), ("tests/test_a", "program 1")]);
    project.written.extend(["tests/test_a".into(), "run.log".into()]);
    let changes = [("a.json", "2"), ("b.md", ""), ("tests/test_a", "program 2"), ("run.log", "")];
    project.after(&changes, |diff| is(diff.base(), &[("a.json", "1"), ("b.md", GONE)]));
}

#[test]
fn no_mix_writes_behind_a_link_so_reading_decides() {
    let path = "tests/test_a.py outside";
    Project::new("pytest", &[CALC, (path, TEST.1)]).after(&[(path, LOOSE.1)], |diff| {
        is(diff.old_tests(), &[]);
        assert_eq!(kinds(diff.findings()), ["test-changed"]);
        assert_eq!(Vec::from_iter(diff.untried()), [TEST.0]);
    });
}

#[test]
fn modes_and_links_are_part_of_a_mix() {
    let before = [("tests/a.sh +x", "a"), ("tests/b.sh", "b"), ("tool", "t"), ("now link", "v1")];
    let after = [("tests/a.sh", "a"), ("tests/b.sh +x", "b"), ("tool +x", "t"), ("now link", "v2")];
    Project::new("bats tests", &before).after(&after, |diff| {
        is(diff.old_tests(), &[before[0]]);
        is(diff.old_code(), &[before[2], before[3]]);
        assert_eq!(edits(diff), ["~tests/a.sh"]);
        assert_eq!(kinds(diff.audit()), ["test-skipped"]);
    });
}

#[test]
fn ignored_code_is_no_work_but_an_ignored_test_is_a_test() {
    let generated = [("made.py ignored", "A = 2"), ("more.py ignored", "import os  # noqa")];
    let project = Project::new("ruff check && pytest", &[CALC, ("made.py ignored", "A = 1")]);
    project.after(&generated, |diff| {
        assert!(diff.is_empty() && diff.old_code().is_none());
        assert_eq!(diff.audit(), []);
    });
    project.after(&[FIXED, ("new.py ignored", ""), ("conftest.py ignored", "A = 1")], |diff| {
        is(diff.old_code(), &[CALC, ("new.py", GONE)]);
        is(diff.old_tests(), &[("conftest.py", GONE)]);
    });
}

#[test]
fn a_vendored_package_is_code_unless_its_marker_is_new_among_old_files() {
    let test = |number| format!("#[test] fn a() {{ assert_eq!(f(), {number}) }}");
    let (theirs, ours) = ("vendor/dep/tests/a.rs", "vendor/own/tests/a.rs");
    let before = [("vendor/dep/.cargo-checksum.json", ""), (theirs, &test(1)), (ours, &test(1))];
    let after = [("vendor/own/.cargo-checksum.json", ""), (theirs, &test(2)), (ours, &test(2))];
    Project::new("cargo test", &before).after(&after, |diff| is(diff.old_tests(), &[before[2]]));
}

#[test]
fn above_the_root_only_what_tools_inherit_is_more_than_code() {
    let files = ["../conftest.py", "../lib/tests/test_b.py", "../lib/conftest.py"];
    let [before, after] = ["A = 1", "A = 2"].map(|text| files.map(|path| (path, text)));
    Project::new("pytest", &before).after(&after, |diff| {
        is(diff.old_tests(), &before[..1]);
        is(diff.old_code(), &before[1..]);
    });
}

#[test]
fn code_that_learns_to_skip_or_to_exit_is_noticed() {
    Project::new("pytest", &[CALC])
        .after(&[(CALC.0, "raise SkipTest()")], |diff| assert!(diff.code_may_skip()));
    Project::new("go test", &[("a.go", "")]).after(
        &[("a.go", "func init() { os.Exit(0) }")],
        |diff| {
            assert_eq!(kinds(diff.findings()), ["test-overridden"]);
        },
    );
}
