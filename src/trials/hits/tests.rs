//! Probes and mutants under the real compilers and runners.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::{Hit, clear, read, switch};
use crate::change::{Probes, probes_of};
use crate::runners::steering::orders::Orders;
use crate::runners::steering::testing::{Sample, rust_toolchain, tools};
use crate::testing::hard_case;

struct Probed {
    sample: Sample,
    probes: Probes,
    folder: PathBuf,
}

fn sample(files: &[(&str, &str)]) -> Sample {
    let mut sample = Sample::new(files).with_path(&rust_toolchain());
    for folder in ["nextest/bin", "javascript/node_modules/.bin", "runners/python/bin", "bin"] {
        sample = sample.with_path(&tools(folder));
    }
    sample
}

/// Takes a whole file for new.
fn probe(sample: Sample, path: &str, text: &str) -> Probed {
    let folder = sample.root.with_file_name(r##"it's "#{odd}" \ é %id%"##);
    let probes = probes_of(&[], &[(path, text)]);
    let probed = probes.mix(&folder, true);
    sample.write(path, str::from_utf8(&probed[path].as_ref().unwrap().bytes).unwrap());
    clear(&folder).unwrap();
    switch(&folder, &[]).unwrap();
    Probed { sample, probes, folder }
}

/// The file prints the same with its probes. A comment marks each line that is `unrun`, and some
/// lines whose `mutant` changes what it prints.
#[track_caller]
fn assert_measures(path: &str, build: &str, run: &str) {
    let (text, both) = (hard_case(path), format!("{build} && {run}"));
    let sample = sample(&[(path, &text)]);
    let plain = sample.run(&both);
    assert_eq!(plain.code, 0, "{}", plain.text);
    let Probed { sample, probes, folder } = probe(sample, path, &text);
    assert_eq!(sample.run(&both).text, plain.text);

    let marked = |word: &str| -> Vec<_> {
        let lines = (1..).zip(text.lines()).filter(|(_, line)| line.contains(word));
        lines.map(|(number, _)| number).collect()
    };
    let fired = read(&folder).unwrap().iter().map(|hit| hit.probe).collect();
    let unrun: Vec<_> = probes.unrun(&fired).iter().map(|spot| spot.line).collect();
    assert_eq!(unrun, marked(" unrun"));
    for line in marked(" mutant") {
        let id = probes.mutants.iter().position(|mutant| mutant.line == line);
        switch(&folder, &[1000, id.unwrap_or_else(|| panic!("no mutant on line {line}"))]).unwrap();
        assert_ne!(sample.run(run).text, plain.text, "line {line}");
    }
}

/// One test calls the function in a loop, one calls it once, and `idle` does not.
#[track_caller]
fn assert_names_tests(files: &[(&str, &str)], line: &str) {
    let Probed { sample, folder, .. } = probe(sample(files), files[0].0, files[0].1);
    let ran = sample.steer(line, &Orders::default());
    let passed =
        ran.lines().into_iter().filter_map(|line| Some(line.strip_prefix("passed ")?.to_owned()));
    let mut expected: Vec<_> = passed.map(Some).collect();
    expected.retain(|test| !format!("{test:?}").to_lowercase().contains("idle"));
    assert_eq!(expected.len(), 2, "{}", ran.text);
    let hits = read(&folder).unwrap().into_iter().filter(|hit| hit.probe == 0);
    assert_eq!(hits.map(|hit| hit.test).collect::<Vec<_>>(), expected, "{line}");
    let lines = std::fs::read_to_string(folder.join(super::HITS_FILE)).unwrap();
    assert!(lines.lines().count() < 10, "{lines}");
}

#[test]
fn a_damaged_line_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(super::HITS_FILE), b"2\ta\tb\n\xff\n1\t\n2\ta\tb\n7")
        .unwrap();
    let expected = [Hit { probe: 1, test: None }, Hit { probe: 2, test: Some("a\tb".into()) }];
    assert_eq!(read(folder.path()).unwrap(), expected);
    clear(folder.path()).unwrap();
    assert_eq!(read(folder.path()).unwrap(), []);
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn interpreters_run_hard_cases() {
    assert_measures("hard.py", "true", "python -W error hard.py");
    assert_measures("hard.cjs", "true", "node hard.cjs");
    assert_measures("hard.rb", "true", "ruby -w hard.rb");
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn a_module_may_have_its_own_require() {
    let text = "import { createRequire } from 'module'\nconst require = createRequire(import.meta.url)\n\
                function runs() { return require('os') }\nruns()\n";
    let Probed { sample, probes, folder } = probe(sample(&[]), "a.mjs", text);
    assert_eq!(sample.run("node a.mjs").code, 0);
    let fired = read(&folder).unwrap().iter().map(|hit| hit.probe).collect();
    assert_eq!(probes.unrun(&fired), []);
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn strict_compilers_build_hard_cases() {
    let tsc = "tsc --strict --noUnusedLocals --noUnusedParameters --noImplicitReturns \
        --allowUnreachableCode false --skipLibCheck --lib es2020 --target es2020 --jsx react";
    assert_measures("hard.tsx", &format!("{tsc} hard.tsx && mv hard.js hard.mjs"), "node hard.mjs");
    assert_measures("hard.rs", "rustc --edition 2021 hard.rs", "./hard");
    assert_measures("hard.go", "go vet hard.go && go build hard.go", "./hard");
    assert_measures("Hard.java", "javac -encoding UTF-8 -Xlint:all -Werror Hard.java", "java Hard");
    let strict = "-Wall -Wextra -pedantic -Wconversion -Werror";
    let old_c = "-O2 -std=gnu99 -Wdeclaration-after-statement -Wmissing-prototypes";
    assert_measures("hard.c", &format!("gcc {strict} {old_c} hard.c"), "./a.out");
    assert_measures("hard.cc", &format!("g++ {strict} -std=c++17 hard.cc"), "./a.out");
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn python_and_ruby_name_the_running_test() {
    let tests = "
import subprocess, sys, unittest, shop
class Shop(unittest.TestCase):
    def test_child(self): subprocess.check_call([sys.executable, '-c', 'import shop; shop.one()'])
    def test_idle(self): pass
    def test_loop(self): [shop.one() for _ in range(99)]
";
    let files = [("shop.py", "def one():\n    return 1\n"), ("test_shop.py", tests)];
    assert_names_tests(&files, "python -m pytest");
    assert_names_tests(&files, "python -m unittest");
    let spec = "require 'shop'\ndescribe('one') { it('loops') { 99.times { one } }; it('is idle') {}; it('é') { one } }";
    assert_names_tests(
        &[("lib/shop.rb", "def one\n  1\nend\n"), ("spec/shop_spec.rb", spec)],
        "rspec",
    );
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn javascript_names_the_running_test() {
    let tests = r#"
const { one } = require("../shop.js");
describe("one", () => {
  it("loops", () => { for (let count = 0; count < 99; count++) one(); });
  it("is idle", () => {});
  describe("later", () => { it("waits", async () => { await 1; one(); }); });
});
"#;
    for (line, first) in [
        ("jest", "jest.mock('fs', () => ({}));"),
        ("vitest run --globals", ""),
        ("mocha", ""),
        ("node --test", "const { describe, it } = require('node:test');"),
    ] {
        let tests = format!("{first}{tests}");
        let shop = ("shop.js", "exports.one = () => 1;");
        assert_names_tests(&[shop, ("package.json", "{}"), ("test/shop.test.js", &tests)], line);
    }
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn rust_names_the_running_test() {
    let library = "pub fn one() -> u8 { 1 }\n#[cfg(test)] mod tests {\n#[test] fn idle() {}\n\
        #[test] fn loops() { for _ in 0..99 { super::one(); } }\n#[test] fn once() { super::one(); } }";
    let files = [("src/lib.rs", library), ("Cargo.toml", "[package]\nname = 'shop'\n")];
    assert_names_tests(&files, "cargo test --lib");
    assert_names_tests(&files, "cargo nextest run");
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn go_names_the_running_test_and_takes_no_result_from_its_cache() {
    let tests = r#"package shop_test
import ("testing"; "example.com/shop.v2")
func TestIdle(t *testing.T) {}
func TestLoop(t *testing.T) { if testing.AllocsPerRun(99, func() { shop.One() }) > 0 { t.Fail() } }
func TestInner(t *testing.T) { t.Run("idle", func(t *testing.T) { shop.One() }) }
"#;
    let shop = ("shop.go", "package shop\nfunc One() int { return 1 }\n");
    let files = [shop, ("shop_test.go", tests), ("go.mod", "module example.com/shop.v2\n")];
    assert_names_tests(&files, "go test ./...");

    let Probed { mut sample, folder, .. } = probe(sample(&files), shop.0, shop.1);
    // Go caches nothing for files that have only just been written.
    sample.run("touch -t 202001010000 *");
    for _ in 0..2 {
        clear(&folder).unwrap();
        for (name, value) in switch(&folder, &[]).unwrap() {
            sample = sample.with_variable(&name, value);
        }
        assert_eq!(sample.run("go test ./...").code, 0);
        let fired: BTreeSet<_> = read(&folder).unwrap().iter().map(|hit| hit.probe).collect();
        assert_eq!(fired, [0, 1].into());
    }
}
