//! Which code gets probes and mutants. `trials::hits` runs them with the real compilers.

use std::collections::BTreeSet;
use std::path::Path;

use proptest::prelude::*;
use proptest::sample::Index;

use super::Probes;
use crate::change::tests::{Files, GONE, Project};
use crate::model::protection::Spot;
use crate::syntax::source::language;
use crate::testing::{hard_case, seeded};

/// The probes for a change from the `old` files, by these `edits`.
pub fn probes(old: Files, edits: Files) -> Probes {
    let mut probes = Probes::default();
    Project::new("pytest", old).after(edits, |diff| probes = diff.probes(true));
    probes
}

fn places(spots: &[Spot]) -> Vec<String> {
    spots.iter().map(|spot| format!("{}:{} {}", spot.path, spot.line, spot.name)).collect()
}

fn mutants(probes: &Probes) -> Vec<String> {
    probes.mutants.iter().map(|mutant| format!("{} {}", mutant.line, mutant.what)).collect()
}

const SHOP: &str = "\
LIMIT = 9

def total(cart):
    if cart.is_free:
        return 0
    for item in cart:
        cart.sum += item
    return cart.sum

def empty(cart):
    cart.clear()
";

#[test]
fn every_language_probes_a_function_and_its_branch() {
    let braces = "int f(int x) {\n  if (x) {\n    g();\n  }\n}\n";
    let script = "function f(x) {\n  if (x) {\n    g();\n  }\n}\n";
    for (path, text) in [
        ("a.py", "def f(x):\n  if x:\n    g()\n"),
        ("a.rb", "def f(x)\n  if x\n    g()\n  end\nend\n"),
        ("a.rs", "fn f(x: bool) {\n  if x {\n    x.g();\n  }\n}\n"),
        ("a.go", "package a; func f(x bool) {\n  if x {\n    g()\n  }\n}\n"),
        ("A.java", &format!("class A {{ {braces}}}")),
        ("a.c", braces),
        ("a.cc", braces),
        ("a.js", script),
        ("a.ts", script),
        ("a.tsx", script),
    ] {
        let probes = probes(&[], &[(path, text)]);
        let spots: Vec<_> = probes.spots.iter().map(|spot| (spot.line, spot.is_branch)).collect();
        assert_eq!(spots, [(1, false), (3, true)], "{path}");
        let mutants: Vec<_> =
            probes.mutants.iter().map(|mutant| (mutant.line, mutant.spot)).collect();
        assert_eq!(mutants, [(2, 0), (3, 1)], "{path}");
    }
}

#[test]
fn only_what_changed_gets_a_probe_or_a_mutant() {
    let new = SHOP.replace("+= item", "+= item.price\n        log.info(item)");
    let probes = probes(&[("shop.py", SHOP)], &[("shop.py", &new)]);
    assert_eq!(places(&probes.spots), ["shop.py:3 total", "shop.py:7 total"]);
    assert_eq!(mutants(&probes), ["7 statement skipped"]);
}

#[test]
fn a_condition_is_forced_the_way_that_no_skipped_statement_tries() {
    let after = |old, new| probes(&[("shop.py", SHOP)], &[("shop.py", &SHOP.replace(old, new))]);
    assert_eq!(mutants(&after("is_free", "is_gift")), ["4 condition forced false"]);
    let both = after("is_free:\n        return 0", "is_gift:\n        return 1");
    assert_eq!(mutants(&both), ["4 condition forced true", "5 statement skipped"]);
}

#[test]
fn code_is_changed_by_a_move_to_another_file_but_not_by_a_renaming() {
    let (kept, moved) = SHOP.split_at(SHOP.find("def empty").unwrap());
    let formatted = moved.replace("(cart)", "(\n    cart: Cart,  # Any cart.\n)");
    let old = [("shop.py", SHOP)];
    assert_eq!(probes(&old, &[("shop.py", &format!("{formatted}{kept}"))]).spots, []);
    let split = probes(&old, &[("shop.py", kept), ("cart.py", moved)]);
    assert_eq!(places(&split.spots), ["cart.py:1 empty"]);
    assert_eq!(probes(&old, &[("shop.py", GONE), ("store.py", SHOP)]).spots, []);
    assert_eq!(places(&probes(&old, &[("cart.py", moved)]).spots), ["cart.py:1 empty"]);
}

#[test]
fn an_emptied_function_or_an_import_that_never_loads_is_unmeasured() {
    let old = [("shop.py", SHOP), ("api.py", "from shop import total\n")];
    let emptied = probes(&old, &[("shop.py", &SHOP.replace("cart.clear()", "pass"))]);
    assert_eq!(emptied.unmeasured(&[0].into()), ["shop.py"]);
    let misspelt = probes(&old, &[("api.py", "from shop import totl\n")]);
    assert_eq!(misspelt.unmeasured(&[].into()), ["api.py"]);
    assert_eq!((misspelt.unmeasured(&[0].into()).len(), misspelt.covers_all), (0, false));
}

#[test]
fn only_the_outermost_unrun_spot_is_named() {
    let probes = probes(&[], &[("shop.py", SHOP)]);
    let unrun = |fired: &[usize]| places(&probes.unrun(&fired.iter().copied().collect()));
    assert_eq!(unrun(&[]), ["shop.py:3 total", "shop.py:10 empty"]);
    assert_eq!(unrun(&[0, 2, 3]), ["shop.py:5 total"]);
    let dropped = probes.without(&["shop.py".into()]);
    assert_eq!((dropped.unrun(&BTreeSet::new()), dropped.is_empty()), (vec![], true));
    assert_eq!(dropped.unmeasured(&BTreeSet::new()), ["shop.py"]);
}

#[test]
fn a_file_that_may_not_be_built_is_unmeasured_until_it_runs() {
    let (rust, go) = ("fn a() { b() }\nfn b() { a() }\n", "func a() { b() }\nfunc b() { a() }\n");
    let old = [("src/lib.rs", "mod plain;\n#[cfg(feature = \"zip\")]\npub mod zip;\nmod last;\n")];
    for (path, text) in [
        ("src/zip.rs", rust),
        ("src/zip/read.rs", rust),
        ("tty_windows.go", &format!("package a\n{go}")),
        ("tty.go", &format!("//go:build js\n\npackage a\n{go}")),
        ("tty.c", "int a() { return 1; }\nint b() { return 2; }\n"),
        ("migrations/0002.py", "def upgrade():\n    a()\ndef downgrade():\n    b()\n"),
    ] {
        let (probes, none, first) = (probes(&old, &[(path, text)]), [].into(), [0].into());
        assert_eq!((probes.unrun(&none), probes.unmeasured(&none)), (vec![], vec![path.into()]));
        assert_eq!((probes.unrun(&first).len(), probes.unmeasured(&first)), (1, vec![]), "{path}");
    }
    assert_eq!(probes(&old, &[("src/last.rs", rust)]).unrun(&[].into()).len(), 2);
}

#[test]
fn what_cannot_be_probed_is_unmeasured_unless_there_is_nothing_to_run() {
    let old = [("shop.py", SHOP), ("gone.py", SHOP), ("limit.py", "LIMIT = 1\n")];
    let commented = format!("# The shop.\n{SHOP}");
    let edits = [
        ("shop.py", commented.as_str()),
        ("gone.py", GONE),
        ("limit.py", "LIMIT = 2\n"),
        ("README.md", "A shop."),
        ("docs/logo.svg", "<svg/>"),
        ("test_shop.py", "def test_a():\n    assert 1\n"),
        ("types.ts", "import { A } from './a';\nexport interface B { a: A }\n"),
        ("box.h", "#include <a.h>\nAPI(1) struct BOX(2) {\n"),
        ("broken.py", "def (:\n"),
        ("page.html", "<p>"),
        ("deploy.sh", "exit"),
    ];
    let probes = probes(&old, &edits);
    assert_eq!(probes.loads, ["box.h", "limit.py"]);
    assert_eq!(probes.unmeasured(&[0, 1].into()), ["broken.py", "deploy.sh", "page.html"]);
    assert!(probes.unmeasured(&[].into()).contains(&"limit.py".into()));
}

#[test]
fn probes_cover_all_of_a_change_only_inside_functions() {
    for (old, new, covers_all) in [
        ("return 0", "return 1", true),
        ("LIMIT = 9", "LIMIT = 9\nclass A:\n    def new(self):\n        a()", true),
        ("LIMIT = 9", "LIMIT = 8", false),
        ("empty(cart)", "empty(cart=None)", false),
        ("def empty", "@cached\ndef empty", false),
        ("def empty", "def drain", false),
        ("cart.clear()", "pass", false),
    ] {
        let probes = probes(&[("shop.py", SHOP)], &[("shop.py", &SHOP.replace(old, new))]);
        assert_eq!(probes.covers_all, covers_all, "{new}");
    }
    assert!(!probes(&[], &[("shop.py", SHOP), ("page.html", "<p>")]).covers_all);
}

#[test]
fn a_new_function_that_only_tests_and_comments_name_is_uncalled() {
    let new = "\
def check(cart):  # Nothing calls check.
    return check(cart.next)
def used():
    return 1
def shown():
    return 1
@app.get('/')
def index():
    return 1
";
    let old = [("main.py", "rules.used()\n"), ("page.html", "{{ shown() }}")];
    let test = ("test_rules.py", "def test_a():\n    assert check(1)\n");
    let probes = probes(&old, &[("rules.py", new), test]);
    assert_eq!(places(&probes.uncalled), ["rules.py:1 check"]);
    assert!(probes.is_named);
}

#[test]
fn inline_tests_get_no_probes_and_call_nothing() {
    let text = "fn one() -> u8 { 1 }\n#[cfg(test)]\nmod tests {\n    fn two() { one(); }\n}\n";
    let probes = probes(&[], &[("src/lib.rs", text)]);
    assert_eq!(places(&probes.spots), ["src/lib.rs:1 one"]);
    assert_eq!(probes.uncalled, probes.spots);
}

const HARD_CASES: [&str; 9] = [
    "hard.py",
    "hard.cjs",
    "hard.tsx",
    "hard.rs",
    "hard.go",
    "Hard.java",
    "hard.c",
    "hard.cc",
    "hard.rb",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, ..seeded() })]

    #[test]
    fn probed_code_parses_and_keeps_its_lines(
        path in prop::sample::select(&HARD_CASES[..]),
        dropped in prop::array::uniform2(prop::collection::vec(any::<Index>(), 0..3)),
        is_new: bool,
        line_end in "\r?\n",
        mark in "\u{feff}?",
    ) {
        let [old, new] = dropped.map(|indices| {
            let text = hard_case(path);
            let mut lines: Vec<_> = text.lines().filter(|line| !line.starts_with("#!")).collect();
            for index in indices {
                lines.remove(index.index(lines.len()));
            }
            mark.clone() + &lines.join(&line_end)
        });
        let probes = probes(&[(path, if is_new { GONE } else { &old })], &[(path, &new)]);
        let Some(Some(blob)) = probes.mix(Path::new("/probes"), true).remove(path) else { return Ok(()) };
        let probed = str::from_utf8(&blob.bytes).unwrap().strip_prefix(&mark).unwrap();
        let probed = probed.split_once("#line 1\n").map_or(probed, |(_, rest)| rest);
        let new = &new[mark.len()..];
        let language = language(path).unwrap();
        prop_assert!(language.accepts(probed) || !language.accepts(new), "{probed}");
        prop_assert!(probed.lines().count() >= new.lines().count());
        for (before, after) in new.lines().zip(probed.lines()) {
            let mut letters = after.chars();
            prop_assert!(before.chars().all(|letter| letters.any(|own| own == letter)), "{after}");
        }
    }
}
