//! Lists the findings in the output of any linter or type checker.
//!
//! Tools word their findings freely, but nearly all say where one is in one of four layouts. So
//! this needs no reader for the tool, and works behind `make` or a package script.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::streams;
use crate::model::lint::Lint;
use crate::syntax::shell;
use crate::syntax::text::{gist, plain};

const MAX_LINTS: usize = 50_000;
const MAX_MESSAGE: usize = 300;
const MAX_CODE: usize = 120;

struct Layouts {
    /// `a.py:3:1: F401 …`, `a.ts(3,1): error …` or `[WARN] A.java:[3,1] …`.
    inline: Regex,
    /// ` --> a.rs:3:1`, below its message.
    arrow: Regex,
    /// `  3:1  error  …`, below the name of its file.
    indented: Regex,
    /// A formatter's complaint about a whole file.
    whole_file: Regex,
    file_name: Regex,
    /// How a message starts that does not fail the tool, unless it is told to fail on warnings.
    remark: Regex,
}

static LAYOUTS: LazyLock<Option<Layouts>> = LazyLock::new(|| {
    let path = r"(?<path>(?:[A-Za-z]:)?[^\s:][^:]*?\.[A-Za-z]\w*)";
    let layout = |pattern: &str| Regex::new(&pattern.replace("PATH", path)).ok();
    Some(Layouts {
        inline: layout(
            r"^\s*(?:\[[A-Z]+\] |vet: )?PATH(?::\[?|\()(?<line>\d+)(?:[:,](?<column>\d+))?[\])]?[:\s-]+(?<message>[^\s\d].*)",
        )?,
        arrow: layout(r"^\s*--> PATH:(?<line>\d+):(?<column>\d+)$")?,
        indented: layout(r"^\s+(?<line>\d+):(?<column>\d+)\s+(?<message>\S.*)")?,
        whole_file: layout(
            r"^(?:[Ww]ould reformat:? |\[warn\] |Diff in |ERROR: )PATH(?::\d+:| at line \d+:| Imports are .*)?$",
        )?,
        file_name: layout(r"^PATH$")?,
        remark: layout(r"^(?:warning|note|help|info|information)\b")?,
    })
});

/// `has_failed` is false for a tool that was content. Then only warnings in rustc's layout count,
/// since clippy must run with warnings allowed to get past the first crate that has an old one.
pub fn list(output: &str, command: &str, root: &Path, has_failed: bool) -> Vec<Lint> {
    let Some(layouts) = LAYOUTS.as_ref() else { return Vec::new() };
    let framed = plain(output);
    let text = streams::untangle(&framed).replace(&format!("{}/", root.display()), "");
    let mut lints = Vec::new();
    let mut remarks = Vec::new();
    let mut above = "";
    let mut file = "";
    for line in text.lines().map(str::trim_end).filter(|line| !line.is_empty()) {
        if let Some(place) = layouts.arrow.captures(line) {
            let is_detail = above.starts_with("note") || above.starts_with("help");
            if !is_detail {
                lints.push(lint(&place, "", above));
            }
        } else if has_failed {
            let mut apt = [&layouts.indented, &layouts.whole_file, &layouts.inline].into_iter();
            match apt.find_map(|layout| layout.captures(line)) {
                Some(found) => {
                    let lint = lint(&found, file, "is not formatted");
                    if layouts.remark.is_match(&lint.message) {
                        remarks.push(lint);
                    } else {
                        lints.push(lint);
                    }
                }
                None if layouts.file_name.is_match(line) => file = line,
                None => {}
            }
        }
        above = line;
    }
    if lints.is_empty() || text.contains("too many warnings") {
        lints.extend(remarks.into_iter().filter(|lint| lint.message.starts_with("warning")));
    }
    // A file that belongs to two targets is checked twice.
    let mut seen = HashSet::new();
    lints.retain(|lint| seen.insert(lint.clone()));
    lints.truncate(MAX_LINTS);
    add_code(&mut lints, &folder_of(command, root));
    lints
}

/// `path` and `message` stand in for those that the line itself lacks.
fn lint(found: &Captures, path: &str, message: &str) -> Lint {
    let part = |name: &str| found.name(name).map(|part| part.as_str());
    let number = |name: &str| part(name).and_then(|digits| digits.parse().ok()).unwrap_or(0);
    Lint {
        path: part("path").unwrap_or(path).trim_start_matches("./").to_owned(),
        line: number("line"),
        column: number("column"),
        // Biome fills the rest of the line with a rule.
        message: gist(part("message").unwrap_or(message).trim_end_matches('━'), MAX_MESSAGE),
        code: String::new(),
    }
}

/// The folder that the tool's paths start from.
fn folder_of(command: &str, root: &Path) -> PathBuf {
    match shell::parse(command).first().map(|first| &first.words[..]) {
        Some([program, folder]) if program == "cd" => root.join(folder),
        _ => root.to_owned(),
    }
}

fn add_code(lints: &mut [Lint], folder: &Path) {
    let mut files: HashMap<String, Vec<String>> = HashMap::new();
    for lint in lints {
        let lines = files.entry(lint.path.clone()).or_insert_with(|| {
            let path = folder.join(&lint.path);
            // A named pipe would never end.
            let bytes = if path.is_file() { fs_err::read(path).ok() } else { None };
            let bytes = bytes.unwrap_or_default();
            String::from_utf8_lossy(&bytes).lines().map(|line| gist(line, MAX_CODE)).collect()
        });
        lint.code = lines.get(lint.line.saturating_sub(1)).cloned().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    fn listed(output: &str, has_failed: bool) -> String {
        let lints = super::list(output, "lint", Path::new("/no/where"), has_failed);
        lints.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn each_layout_gives_the_place_and_the_message() {
        for (output, expected) in [
            (
                "flake8 api\n./a b/c.py:3:1: F401 'os' unused\nmake: *** [Makefile:2: lint] Error 1",
                "a b/c.py:3: F401 'os' unused",
            ),
            ("a.py:3: error: Bad  [misc]\na.py:3: note: See", "a.py:3: error: Bad [misc]"),
            ("  /no/where/a.py:3:5 - error: Bad", "a.py:3: error: Bad"),
            ("src/a.ts(3,1): error TS2322: Bad.\n  More.", "src/a.ts:3: error TS2322: Bad."),
            (
                "F401 [*] `os` unused\n --> a.py:3:8\n  |\n3 | import os",
                "a.py:3: F401 [*] `os` unused",
            ),
            (
                "\n/no/where/a.js\n  3:1  error    Bad  no-var\n  4:1  warning  Odd  eqeqeq\n",
                "a.js:3: error Bad no-var",
            ),
            ("a.js\n  4:1  warning  Odd  eqeqeq\n", "a.js:4: warning Odd eqeqeq"),
            ("a.js:3:1 lint/style/noVar  FIXABLE  ━━━━━", "a.js:3: lint/style/noVar FIXABLE"),
            ("[ERROR] /no/where/A.java:[3,1] Bad", "A.java:3: Bad"),
            ("[warn] a.js\n[warn] Code style issues found.", "a.js: is not formatted"),
            ("would reformat /no/where/a.py\nOh no!", "a.py: is not formatted"),
            ("Traceback:\n  File \"a.py\", line 3\n    at run (/lib/a.js:3:1)", ""),
        ] {
            assert_eq!(listed(output, true), expected, "{output}");
        }
    }

    #[test]
    fn a_tool_that_is_content_has_only_the_warnings_of_clippy() {
        let output =
            "a.py:3:1: W1 odd\nwarning: needless\n --> a.rs:3:1\nnote: here\n --> b.rs:1:1";
        assert_eq!(listed(output, false), "a.rs:3: warning: needless");
    }
}
