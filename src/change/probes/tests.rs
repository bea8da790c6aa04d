//! Which code gets probes and mutants. `trials::hits` runs them with the real compilers.

use std::path::Path;

use super::Probes;
use crate::change::tests::{Files, Project};

/// The probes for a change from the `old` files, by these `edits`.
pub fn probes_of(old: Files, edits: Files, folder: &Path, with_mutants: bool) -> Probes {
    let mut probes = Probes::default();
    Project::new("pytest", old).after(edits, |diff| probes = diff.probes(folder, with_mutants));
    probes
}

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
        let probes = probes_of(&[], &[(path, text)], Path::new("/probes"), true);
        let spots: Vec<_> = probes.spots.iter().map(|spot| (spot.line, spot.is_branch)).collect();
        assert_eq!(spots, [(1, false), (3, true)], "{path}");
        let mutants: Vec<_> =
            probes.mutants.iter().map(|mutant| (mutant.line, mutant.spot)).collect();
        assert_eq!(mutants, [(2, 0), (3, 1)], "{path}");
    }
}
