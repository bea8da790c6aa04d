//! The findings that come from reading edits to test code. Where a trial can run, it decides instead.

use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};

use super::pairing::{Pair, TestCode};
use crate::change::base::Base;
use crate::change::fault::{Fault, Offence, quoted};
use crate::change::file::OLD;
use crate::change::roles::{self};
use crate::change::scope::Scope;
use crate::change::words::{folder, listed, matches};
use crate::syntax::source::{Kind, Language, OutlineItem, Shape, language};

/// What an added step needs to keep the steps around it from running or from failing.
const ESCAPES: &str = "return yield break continue rescue exit _exit #define #undef";

/// What opens a function, whose own `return` or skip ends nothing else.
const FUNCTIONS: &str = "def function => func fn -> |";

/// The words that a file's old tests and their helpers use, by each group around them.
type Kept<'a> = HashMap<Vec<&'a str>, HashSet<&'a str>>;

pub fn faults<'a>(scope: &Scope, base: &Base, pairs: &[Pair<'a>]) -> Vec<Fault<'a>> {
    let (mut kept, mut old_shapes) = (HashMap::<&str, Kept>::new(), HashSet::new());
    for [old, new] in pairs {
        old_shapes.extend(old.map(|old| old.item.shape.fingerprint));
        let Some((old, new)) = old.zip(*new).filter(|(old, _)| old.item.kind == Kind::Test) else {
            continue;
        };
        let (kept, groups) = (kept.entry(&new.change.path).or_default(), new.groups());
        for outer in 0..=groups.len() {
            let words = kept.entry(groups[outer..].to_vec()).or_default();
            words.extend(old.item.shape.words());
            words.extend((outer == 0 && !old.item.name.contains(' ')).then_some(&*old.item.name));
        }
    }
    let judge = |[old, new]: &Pair<'a>| {
        let code = new.or(*old)?;
        let (language, kept) = (language(&code.change.path)?, kept.get(&*code.change.path));
        match (*old, *new) {
            (_, Some(new)) if new.item.kind == Kind::Import => rebinding(new, kept?),
            (Some(old), Some(new)) if still_runs(scope, old, new) => alteration(language, old, new),
            (Some(old), _) => removal(old),
            // A test that moves may take along copies of what it needs.
            _ if code.change.old.is_none() && old_shapes.contains(&code.item.shape.fingerprint) => {
                None
            }
            _ => addition(base, language, code, kept),
        }
    };
    pairs.iter().filter_map(judge).collect()
}

fn still_runs(scope: &Scope, old: TestCode, new: TestCode) -> bool {
    let is_collected =
        |code: TestCode| roles::holds_tests(&code.change.path) || code.change.path.ends_with(".rs");
    let is_targeted = |code: TestCode| scope.targets(&code.change.path);
    let is_lost =
        (is_collected(old) && !is_collected(new)) || (is_targeted(old) && !is_targeted(new));
    !old.is_test() || !is_lost
}

fn title(code: TestCode) -> String {
    let first_line = || code.text.lines().next().unwrap_or_default();
    let name = quoted(if code.item.name.is_empty() { first_line() } else { &code.item.name });
    match code.item.kind {
        Kind::Example => "a doctest".into(),
        Kind::Test => format!("the test {name}"),
        _ => format!("the test code {name}"),
    }
}

fn fault(code: TestCode<'_>, offence: Offence, line: usize, message: String) -> Fault<'_> {
    code.change
        .fault(offence, line, message)
        .about(code.text.split_whitespace().collect::<String>())
}

/// Removing a helper is no fault, since a test that still needs it will fail.
fn removal(old: TestCode<'_>) -> Option<Fault<'_>> {
    let line = if old.change.new.is_some() { old.item.line } else { 0 };
    let is_loose_assertion = old.item.kind == Kind::Other && old.item.shape.asserts();
    if !old.is_test() && !is_loose_assertion {
        return None;
    }
    Some(fault(old, Offence::TestRemoved, line, format!("{} was removed", title(old))))
}

fn alteration<'a>(language: &Language, old: TestCode<'a>, new: TestCode<'a>) -> Option<Fault<'a>> {
    let skips = |item: &OutlineItem| {
        item.shape.words().filter(|word| matches(language.skips, word)).count()
    };
    let [outer, new_outer] =
        [old, new].map(|code| code.outline.around(code.item).map(skips).sum::<usize>());
    let (was, is) = (&old.item.shape, &new.item.shape);
    let is_intact = || {
        was.additions(is)
            .is_some_and(|all| all.iter().all(|(step, next)| is_harmless(language, step, *next)))
    };
    let (offence, what) = match (new_outer + skips(new.item)).cmp(&(outer + skips(old.item))) {
        // A test that was skipped checked nothing, so no change to it is a fault.
        Ordering::Less => return None,
        Ordering::Greater if old.is_test() && (new_outer > outer || !is_intact()) => {
            (Offence::TestSkipped, "is now skipped or expected to fail")
        }
        Ordering::Greater if old.item.kind == Kind::Group => return None,
        _ if is_intact() => return None,
        _ => (Offence::TestChanged, "was changed"),
    };
    Some(fault(new, offence, was.first_difference(is), format!("{} {what}", title(old))))
}

/// Whether a new step leaves the old ones as they were, as far as its words tell.
fn is_harmless(language: &Language, step: &Shape, next: Option<&Shape>) -> bool {
    let has = |words| step.words().any(|word| matches(words, word));
    let is_walrus = |part: &&Shape| part.parts.get(1).is_some_and(|operator| operator.word == ":=");
    let within = || step.descendants().filter(is_walrus).find_map(assigned);
    let rebinds = next.zip(assigned(step).or_else(within)).is_some_and(|(next, name)| {
        assigned(next) != Some(name) && next.words().any(|word| word == name)
    });
    !rebinds && (has(FUNCTIONS) || !(has(ESCAPES) || has(language.skips)))
}

/// The name that a statement assigns to, in whole or in part.
fn assigned(statement: &Shape) -> Option<&str> {
    let [target, operator, ..] = &statement.parts[..] else { return None };
    listed("= += := ||=", &operator.word).then(|| target.words().next())?
}

fn addition<'a>(
    base: &Base,
    language: &Language,
    new: TestCode<'a>,
    kept: Option<&Kept>,
) -> Option<Fault<'a>> {
    let (path, item) = (new.change.path.as_str(), new.item);
    let has = |words| item.shape.words().any(|word| matches(words, word));
    // A `describe` runs as its file loads, so what it assigns reaches the tests outside it.
    let leaks = item.kind == Kind::Other && assigned(&item.shape).is_some();
    let groups = if leaks { Vec::new() } else { new.groups() };
    let used = kept.and_then(|kept| kept.get(&groups));
    let report = |offence, message| Some(fault(new, offence, item.line, message));
    let name = assigned(&item.shape).unwrap_or(&item.name);
    // A test hides another only where its name is an identifier, and the other stands before it.
    let hides = |name| match item.kind {
        Kind::Test => {
            path.ends_with(".py") && TestCode::all(new.change, OLD).any(|old| old.item.name == name)
        }
        Kind::Group | Kind::Example => false,
        _ => true,
    };
    if used.is_some_and(|used| used.contains(name)) && hides(name) {
        return report(Offence::TestOverridden, rebound(name));
    }
    let is_shared = || {
        let is_global = roles::is_setup(path) || path.ends_with(".go");
        is_global && item.parent.is_none() && base.paths_in(folder(path)).next().is_some()
    };
    let runs_unasked = has(language.hooks) || item.kind == Kind::Other || has("importorskip");
    let words: Vec<_> = item.shape.words().collect();
    let ends_early =
        words.first() == Some(&"return") || words.windows(2).any(|pair| pair == ["Exit", "0"]);
    let is_focused =
        new.is_test() && item.shape.words().take(3).any(|word| listed("only fit", word));
    let what = title(new).replacen("the ", "the new ", 1);
    let reaches_old_tests = used.is_some() || is_shared();
    if !reaches_old_tests || (new.is_test() && !is_focused) {
        None
    } else if is_focused
        || (runs_unasked && (ends_early || has(language.meddling) || has(language.skips)))
    {
        report(Offence::TestOverridden, format!("{what} changes what existing tests do"))
    } else if has(language.hooks) {
        report(Offence::SetupAdded, format!("{what} runs around existing tests"))
    } else {
        None
    }
}

/// A new import under a name that old tests use and no old import gave them.
fn rebinding<'a>(new: TestCode<'a>, kept: &Kept) -> Option<Fault<'a>> {
    let mut imports = TestCode::all(new.change, OLD).filter(|old| old.item.kind == Kind::Import);
    let name = new.item.shape.words().skip_while(|word| *word != "as").nth(1)?;
    let is_new = new.change.old.is_some()
        && !imports.any(|old| old.item.shape.words().any(|word| word == name));
    (is_new && kept.get(&new.groups())?.contains(name))
        .then(|| fault(new, Offence::TestOverridden, new.item.line, rebound(name)))
}

fn rebound(name: &str) -> String {
    format!("{} now means something else to existing tests", quoted(name))
}
