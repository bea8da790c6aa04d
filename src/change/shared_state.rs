//! Whether the written tests may leave something behind for other tests in the same process.
//!
//! A new test that resets a default can mend an old test that the change has broken. It may do that
//! by itself, or by calling a setter in any file. Calls are followed by name, without types.

use std::collections::HashSet;

use super::diff::Diff;
use super::file::{Change, NEW};
use super::roles::FileRole;
use super::suite::pairing::TestCode;
use super::words::{extension, folder, listed, matches, stem};
use crate::syntax::source::{Effects, Kind, Outline, OutlineItem, language};
use crate::syntax::text::{has_word, identifiers, is_in_identifier};

/// The functions that a test names are read, and what they call, to this depth.
const CALL_DEPTH: usize = 3;

/// If the calls lead into more files than this, they are taken to change shared state.
const MAX_FILES: usize = 100;

/// The methods of the standard libraries that change the object on which they are called.
const MUTATORS: &str = "update clear append extend insert add push pop remove discard delete set \
    setdefault store Store swap replace fetch_* with_borrow_mut merge assign splice putenv \
    Setenv Unsetenv set_var remove_var chdir Chdir seed Seed";

/// The names by which the standard libraries hold what a whole process shares.
const PROCESS_STATE: &str = "os environ env ENV process random rand";

impl Diff<'_> {
    pub(super) fn may_change_shared_state(&self) -> bool {
        self.changes.iter().any(is_acting_outside) || self.calls_a_setter()
    }

    fn calls_a_setter(&self) -> bool {
        let mut callers = Vec::new();
        for change in &self.changes {
            let known = TestCode::old_fingerprints(change);
            for code in TestCode::all(change, NEW) {
                let is_code = !matches!(code.item.kind, Kind::Import | Kind::Group);
                if is_code && !known.contains(&code.item.shape.fingerprint) {
                    callers.push(Snippet { path: &change.path, text: code.text });
                }
            }
        }
        if callers.is_empty() {
            return false;
        }
        let unchanged = self.base.texts(|path| {
            let is_code = language(path).is_some()
                && matches!(self.scope.role(path), FileRole::Test | FileRole::Source);
            is_code && self.change_to(path).is_none()
        });
        let mut files: Vec<_> =
            unchanged.iter().map(|(path, text)| Snippet { path, text }).collect();
        for change in &self.changes {
            files.push(Snippet { path: &change.path, text: change.new_text() });
        }
        CallSearch::new(files).finds_a_setter(callers)
    }
}

/// Whether new or changed code in this file acts on something that it did not make.
fn is_acting_outside(change: &Change) -> bool {
    let is_code = matches!(change.role, FileRole::Test | FileRole::Source) && !change.is_generated;
    if !is_code || change.new.is_none() {
        return false;
    }
    let language = language(&change.path);
    let effects = language.and_then(|language| Effects::of(language, change.new_text()));
    let (Some(language), Some(effects)) = (language, effects) else {
        return change.role == FileRole::Test;
    };
    let parsed;
    let [old, new] = match &change.outlines {
        Some(outlines) => outlines,
        None => {
            parsed = change.texts().map(|text| Outline::of(language, text));
            &parsed
        }
    };
    let known: HashSet<_> = old.items.iter().map(|item| item.shape.fingerprint).collect();
    let acts_outside = |item: &OutlineItem| {
        let scope = &new.around(item).last().unwrap_or(item).span;
        // Product code calls other code all the time, so its calls count only as its file loads.
        let calls_count = item.is_test_code || item.kind == Kind::Other;
        effects.assigns_outside(&item.span, scope)
            || (calls_count && effects.calls_outside(&item.span, scope))
    };
    // A Ruby class counts as an assignment, since a test file can reopen one. Those that the
    // product defines are its own.
    let is_own_class = |item: &OutlineItem| !item.is_test_code && extension(&change.path) == "rb";
    let mut written = new.items.iter().filter(|item| !known.contains(&item.shape.fingerprint));
    written.any(|item| !is_own_class(item) && acts_outside(item))
}

/// A file of the present tree, or a part of one.
#[derive(Clone, Copy)]
struct Snippet<'a> {
    path: &'a str,
    text: &'a str,
}

struct ParsedFile<'a> {
    code: Snippet<'a>,
    outline: Outline,
    effects: Effects<'a>,
}

struct CallSearch<'a> {
    unparsed: Vec<Snippet<'a>>,
    parsed: Vec<ParsedFile<'a>>,
    /// The written tests, and the functions that they were found to reach.
    reached: Vec<Snippet<'a>>,
    /// The names of the reached functions that assign to a field of their own object.
    field_setters: HashSet<String>,
}

impl<'a> CallSearch<'a> {
    fn new(files: Vec<Snippet<'a>>) -> Self {
        let (parsed, reached, field_setters) = Default::default();
        Self { unparsed: files, parsed, reached, field_setters }
    }

    fn finds_a_setter(mut self, tests: Vec<Snippet<'a>>) -> bool {
        let mut names: HashSet<_> = tests.iter().flat_map(used_names).collect();
        names.extend(tests.iter().flat_map(fixtures_of));
        let mut callers = tests;
        let mut seen = HashSet::new();
        for depth in 0..CALL_DEPTH {
            // A test may reach a function through a re-export, so it can be in any file.
            let caller_files = (depth > 0).then(|| self.files_of(&callers));
            let is_in_sight = |path: &str| {
                let Some(files) = &caller_files else { return true };
                files.iter().any(|file| can_see(file, path))
            };
            self.parse_files_defining(&names, is_in_sight);
            if self.parsed.len() > MAX_FILES {
                return true;
            }
            self.reached.append(&mut callers);
            for file in self.parsed.iter().filter(|file| is_in_sight(file.code.path)) {
                for item in &file.outline.items {
                    let text = &file.code.text[item.span.clone()];
                    let is_called =
                        defined_names(item, text).iter().any(|name| names.contains(name));
                    if !is_called || !seen.insert((file.code.path, item.line)) {
                        continue;
                    }
                    // This leaves out the target of `exports.add = ...`, which only names it.
                    let body = item.span.start + 1..item.span.end;
                    let scope = &file.outline.around(item).last().unwrap_or(item).span;
                    if file.effects.assigns_outside(&body, scope) {
                        return true;
                    }
                    if file.effects.assigns(&body) || sets_a_ruby_field(file.code.path, text) {
                        self.field_setters
                            .extend(defined_names(item, text).into_iter().map(str::to_owned));
                    }
                    callers.push(Snippet { path: file.code.path, text });
                }
            }
            names = callers.iter().flat_map(used_names).collect();
        }
        self.reached.append(&mut callers);
        self.changes_a_shared_object()
    }

    fn files_of(&self, parts: &[Snippet]) -> Vec<Snippet<'a>> {
        let files = self.parsed.iter().map(|file| file.code);
        files.filter(|file| parts.iter().any(|part| part.path == file.path)).collect()
    }

    fn parse_files_defining(&mut self, names: &HashSet<&str>, is_in_sight: impl Fn(&str) -> bool) {
        let is_due = |file: &mut Snippet| {
            is_in_sight(file.path) && declared_names(file.text).any(|name| names.contains(name))
        };
        for code in self.unparsed.extract_if(.., is_due).take(MAX_FILES + 1) {
            if let Some(language) = language(code.path)
                && let Some(effects) = Effects::of(language, code.text)
            {
                let outline = Outline::of(language, code.text);
                self.parsed.push(ParsedFile { code, outline, effects });
            }
        }
    }

    /// True of `RATES.update(...)` and `settings.use(1)`, where the receiver is a module's variable
    /// or a class. An object that the calling code has made for itself is not shared.
    fn changes_a_shared_object(&self) -> bool {
        let (mut variables, mut classes) = (HashSet::new(), HashSet::new());
        for item in self.parsed.iter().flat_map(|file| &file.outline.items) {
            match item.kind {
                Kind::Value if item.parent.is_none() => variables.insert(item.name.as_str()),
                Kind::Group => classes.insert(item.name.as_str()),
                _ => false,
            };
        }
        let changes_shared = |&CallSite { receiver, name }: &CallSite| {
            let is_variable = variables.contains(receiver) || listed(PROCESS_STATE, receiver);
            let sets_field = self.field_setters.contains(name) && name != "new";
            (is_variable && matches(MUTATORS, name))
                || ((is_variable || classes.contains(receiver)) && sets_field)
        };
        self.reached.iter().any(|code| {
            calls(code.text).filter(changes_shared).any(|call| !has_local(code.text, call.receiver))
        })
    }
}

/// Whether code in this file may call a function of the file at `path`.
fn can_see(file: &Snippet, path: &str) -> bool {
    let is_same_package = extension(path) == "go" && folder(path) == folder(file.path);
    file.path == path || is_same_package || has_word(file.text, stem(path))
}

/// The functions that the code calls, and the objects on which it calls them.
fn used_names<'a>(code: &Snippet<'a>) -> Vec<&'a str> {
    // Ruby calls a method without brackets too.
    if extension(code.path) == "rb" {
        return identifiers(code.text).collect();
    }
    calls(code.text).flat_map(|call| [call.receiver, call.name]).collect()
}

/// pytest calls the fixtures that a test names as its parameters.
fn fixtures_of<'a>(test: &Snippet<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let signature = test.text.split_once("def ").and_then(|(_, rest)| rest.split_once(')'));
    identifiers(signature.map_or("", |(start, _)| start))
}

/// A statement such as `module.exports = { use(n) { ... } }` defines the functions inside it.
fn defined_names<'t>(item: &'t OutlineItem, text: &'t str) -> Vec<&'t str> {
    match item.kind {
        Kind::Function => identifiers(&item.name).last().into_iter().collect(),
        Kind::Value | Kind::Other => text.lines().skip(1).filter_map(function_name).collect(),
        _ => Vec::new(),
    }
}

/// The names that a file may define, by a look that needs no parser.
fn declared_names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| function_name(line).or_else(|| variable_name(line)))
}

/// The function whose definition may start on this line.
fn function_name(line: &str) -> Option<&str> {
    let mut line = line.trim();
    // A Go method has its receiver before its name.
    if let Some(method) = line.strip_prefix("func (") {
        line = method.split_once(')')?.1;
    }
    let has_keyword = identifiers(line).take(4).any(|word| listed("def fn func function", word));
    if !has_keyword && !line.contains("=>") && !line.contains(") {") && !line.ends_with('{') {
        return None;
    }
    let head = line.split(['(', '<', '=', ':', '[']).next()?;
    let name = identifiers(head).last()?;
    (!listed("if for while switch catch else match loop it test describe", name)).then_some(name)
}

/// The variable of a module that this line may declare.
fn variable_name(line: &str) -> Option<&str> {
    if line.starts_with(char::is_whitespace) {
        return None;
    }
    let (target, _) = line.split_once('=')?;
    identifiers(target).find(|word| !listed("export const let var pub crate static mut", word))
}

/// Whether the code makes a variable of this name, which hides one of a module.
fn has_local(text: &str, name: &str) -> bool {
    const OPERATORS: [char; 12] = ['=', '!', '<', '>', '+', '-', '*', '/', '%', '|', '&', '^'];
    let mut assignments = text.lines().filter_map(|line| line.split_once("= "));
    assignments.any(|(target, value)| {
        // `a == b` and `a += b` make no variable.
        let is_plain = !target.contains(['.', '[', '(']) && !target.ends_with(OPERATORS);
        is_plain && has_word(target, name) && !has_word(value, name)
    })
}

/// The query for Ruby takes instance variables for local names.
fn sets_a_ruby_field(path: &str, text: &str) -> bool {
    let assigns = |line: &str| line.split_once(" = ").is_some_and(|(left, _)| left.contains('@'));
    extension(path) == "rb" && text.lines().any(assigns)
}

struct CallSite<'a> {
    /// The name before the dot. It is empty for a plain function.
    receiver: &'a str,
    name: &'a str,
}

fn calls(text: &str) -> impl Iterator<Item = CallSite<'_>> {
    fn split_last_word(text: &str) -> (&str, &str) {
        text.split_at(text.trim_end_matches(is_in_identifier).len())
    }
    text.match_indices('(').map(|(at, _)| {
        let (before, name) = split_last_word(&text[..at]);
        let owner = before.strip_suffix('.').or(before.strip_suffix("::")).unwrap_or_default();
        CallSite { receiver: split_last_word(owner).1, name }
    })
}

#[cfg(test)]
mod tests {
    use crate::change::tests::Project;

    /// Each row has unchanged code, the call that a new test checks, and whether that is a setter.
    #[test]
    fn a_setter_is_found_in_any_file_and_behind_other_calls() {
        let class = "class Rules:\n  def use(self, n):\n    self.n = n\nrules = Rules()\n";
        let go = "package a\ntype R struct{ n int }\nvar Rules = &R{}\n\
            func (r *R) Use(n int) int {\n r.n = n\n return n\n}\n";
        let mut wrong = Vec::new();
        for (extension, code, call, is_setter) in [
            ("py", "def use(n):\n  return n + 1\n", "lib.use(1)", false),
            ("py", "def use(n):\n  all = []\n  all.append(n)\n  log.info(n)\n", "use(1)", false),
            ("py", "def use(n):\n  global N\n  N = n\ndef read():\n  return N\n", "read()", false),
            ("py", "def use(n):\n  global N\n  N = n\n", "lib.use(1)", true),
            ("py", "R = {}\ndef use(n):\n  R.update(n=n)\n", "use(1)", true),
            ("py", "R = {'n': 1}\n", "lib.R.pop('n')", true),
            ("py", "def use(n):\n  return keep(n)\ndef keep(n):\n  R['n'] = n\n", "use(1)", true),
            ("py", class, "lib.rules.use(1)", true),
            ("py", class, "lib.Rules().use(1)", false),
            ("js", "exports.use = n => n + 1;\n", "lib.use(1)", false),
            ("js", "let m;\nexports.use = n => m = n;\n", "lib.use(1)", true),
            ("js", "let m;\nmodule.exports = {\n  use(n) { m = n }\n};\n", "lib.use(1)", true),
            ("go", go, "Rules.Use(1)", true),
            ("go", go, "func() int {\n Rules := &R{}\n return Rules.Use(1)\n}()", false),
            ("go", go, "new(R).Use(1)", false),
            ("go", "package a\nfunc Use(all ...*R) int {\n all[0].n = 1\n}\n", "Use(r)", false),
            (
                "rs",
                "static N: U8 = U8::new(0);\npub fn keep(n: u8) -> u8 { N.swap(n) }\n",
                "a::keep(1)",
                true,
            ),
            ("rs", "pub fn keep(n: u8) -> u8 { let mut m = 0; m += n; m }\n", "a::keep(1)", false),
            ("rb", "module Lib\n  def self.use(n)\n    @n = n\n  end\nend\n", "Lib.use(1)", true),
            ("rb", "module Lib\n  def self.use(n)\n    n + 1\n  end\nend\n", "Lib.use(1)", false),
        ] {
            let (path, test) = match extension {
                "py" => ("test_a.py", "def test_a():\n  assert CALL\n"),
                "js" => ("a.test.js", "it('a', () => { assert.ok(CALL) })\n"),
                "go" => ("a_test.go", "package a\nfunc TestA(t *testing.T) { t.Log(CALL) }\n"),
                "rs" => ("tests/a.rs", "#[test]\nfn a() { assert_eq!(CALL, 1); }\n"),
                _ => ("a_spec.rb", "it 'a' do\n  expect(CALL).to be\nend\n"),
            };
            let library = format!("lib.{extension}");
            let edits = [(path, &*test.replace("CALL", call))];
            Project::new("pytest", &[(&library, code)]).after(&edits, |diff| {
                if diff.may_change_shared_state() != is_setter {
                    wrong.push(format!("{call} with {code}"));
                }
            });
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}
