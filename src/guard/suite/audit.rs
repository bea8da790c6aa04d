//! What reading alone can hold against edits to test code. Where a trial can run, it decides instead.

use std::collections::{HashMap, HashSet};

use super::pairing::{Pair, Spot};
use crate::guard::baseline::Base;
use crate::guard::change::Change;
use crate::guard::fault::{Fault, Offence, quoted};
use crate::guard::scope::{self, Role, Scope};
use crate::guard::words::{folder, listed, matches, stem};
use crate::syntax::source::{Kind, Language, Shape, language};

/// What an added step needs to keep the steps around it from running or from failing.
const ESCAPES: &str = "return yield break continue rescue exit _exit #define #undef";

/// What opens a function, whose own `return` ends nothing else.
const FUNCTIONS: &str = "def function => func fn -> |";

/// The old tests that a file still has.
#[derive(Default)]
struct Kept<'a> {
    /// The words that they and their helpers use, by each group around them.
    words: HashMap<Vec<&'a str>, HashSet<&'a str>>,
    /// The files that they came from.
    origins: Vec<&'a Change>,
}

pub fn faults<'a>(
    scope: &Scope,
    base: &Base,
    changes: &[Change],
    pairs: &[Pair<'a>],
) -> Vec<Fault<'a>> {
    let (mut kept, mut old_shapes) = (HashMap::<&str, Kept>::new(), HashSet::new());
    for [old, new] in pairs {
        old_shapes.extend(old.map(|old| old.item.shape.fingerprint));
        let Some((old, new)) = old.zip(*new).filter(|(old, _)| old.item.kind == Kind::Test) else {
            continue;
        };
        let (kept, groups) = (kept.entry(&new.change.path).or_default(), new.groups());
        for outer in 0..=groups.len() {
            let words = kept.words.entry(groups[outer..].to_vec()).or_default();
            words.extend(old.item.shape.words());
            words.extend((outer == 0 && !old.item.name.contains(' ')).then_some(&*old.item.name));
        }
        if kept.origins.last().is_none_or(|last| last.path != old.change.path) {
            kept.origins.push(old.change);
        }
    }
    let sources = changes.iter().filter(|it| it.role == Role::Source && it.new.is_some());
    let edited: HashSet<_> = sources.map(|change| stem(&change.path)).collect();
    let modules: HashSet<_> = base.paths().map(stem).collect();
    let judge = |[old, new]: &Pair<'a>| {
        let spot = new.or(*old)?;
        let (language, kept) = (language(&spot.change.path)?, kept.get(&*spot.change.path));
        match (*old, *new) {
            (_, Some(new)) if new.item.kind == Kind::Import => {
                let follows_the_code = edited.contains(module(&new.item.name));
                redirection(new, kept.filter(|_| !follows_the_code)?, &modules)
            }
            (Some(old), Some(new)) if still_runs(scope, old, new) => alteration(language, old, new),
            (Some(old), _) => removal(old),
            // A test that moves may take along copies of what it needs.
            _ if spot.change.old.is_none() && old_shapes.contains(&spot.item.shape.fingerprint) => {
                None
            }
            _ => addition(base, language, spot, kept),
        }
    };
    pairs.iter().filter_map(judge).collect()
}

fn still_runs(scope: &Scope, old: Spot, new: Spot) -> bool {
    let [from, to] = [old, new].map(|spot| spot.change.path.as_str());
    let is_collected = scope::holds_tests(to) || !scope::holds_tests(from) || to.ends_with(".rs");
    !old.is_test() || is_collected && (scope.targets(to) || !scope.targets(from))
}

fn title(spot: Spot) -> String {
    let first_line = || spot.text.lines().next().unwrap_or_default();
    let name =
        quoted(Some(&*spot.item.name).filter(|it| !it.is_empty()).unwrap_or_else(first_line));
    match spot.item.kind {
        Kind::Example => "a doctest".into(),
        Kind::Test => format!("the test {name}"),
        _ => format!("the test code {name}"),
    }
}

fn fault(spot: Spot<'_>, offence: Offence, line: usize, message: String) -> Fault<'_> {
    spot.change
        .fault(offence, line, message)
        .about(spot.text.split_whitespace().collect::<String>())
}

/// A helper may go: a test that still needs it fails.
fn removal(old: Spot<'_>) -> Option<Fault<'_>> {
    let line = if old.change.new.is_some() { old.item.line } else { 0 };
    (old.is_test() || old.item.kind == Kind::Other && old.item.shape.asserts())
        .then(|| fault(old, Offence::TestRemoved, line, format!("{} was removed", title(old))))
}

fn alteration<'a>(language: &Language, old: Spot<'a>, new: Spot<'a>) -> Option<Fault<'a>> {
    let [before, after] = [old, new].map(|spot| {
        let items = spot.outline.around(spot.item).chain([spot.item]);
        items.flat_map(|item| item.shape.words()).filter(|it| matches(language.skips, it)).count()
    });
    let (was, is) = (&old.item.shape, &new.item.shape);
    let has_only_grown = || {
        was.additions(is).is_some_and(|all| all.into_iter().all(|(it, next)| is_harmless(it, next)))
    };
    let (offence, what) = match after.cmp(&before) {
        std::cmp::Ordering::Greater if old.is_test() => {
            (Offence::TestSkipped, "is now skipped or expected to fail")
        }
        std::cmp::Ordering::Greater if was != is && old.item.kind != Kind::Group => {
            (Offence::TestChanged, "was changed")
        }
        std::cmp::Ordering::Equal if !has_only_grown() => (Offence::TestChanged, "was changed"),
        _ => return None,
    };
    Some(fault(new, offence, was.first_difference(is), format!("{} {what}", title(old))))
}

/// Whether a new step leaves the old ones as they were, as far as its words tell.
fn is_harmless(step: &Shape, next: Option<&Shape>) -> bool {
    let has = |words| step.words().any(|word| listed(words, word));
    let rebinds = next.zip(assigned(step)).is_some_and(|(next, name)| {
        assigned(next) != Some(name) && next.words().any(|word| word == name)
    });
    !rebinds && (!has(ESCAPES) || has(FUNCTIONS))
}

/// The name that a statement assigns to, in whole or in part.
fn assigned(statement: &Shape) -> Option<&str> {
    let [target, operator, ..] = &statement.parts[..] else { return None };
    listed("= += := ||=", &operator.word).then(|| target.words().next())?
}

fn addition<'a>(
    base: &Base,
    language: &Language,
    new: Spot<'a>,
    kept: Option<&Kept>,
) -> Option<Fault<'a>> {
    let (path, item) = (new.change.path.as_str(), new.item);
    let has = |words| item.shape.words().any(|word| matches(words, word));
    let used = kept.and_then(|kept| kept.words.get(&new.groups()));
    let report = |offence, message| Some(fault(new, offence, item.line, message));
    let name = assigned(&item.shape).unwrap_or(&item.name);
    // A test hides another only where its name is an identifier, and the other stands before it.
    let hides = |name| match item.kind {
        Kind::Test => {
            path.ends_with(".py") && Spot::all(new.change, 0).any(|it| it.item.name == name)
        }
        Kind::Group | Kind::Example => false,
        _ => true,
    };
    if used.is_some_and(|used| used.contains(name)) && hides(name) {
        return report(Offence::TestOverridden, rebound(name));
    }
    let is_shared = || {
        let is_global = scope::is_setup(path) || path.ends_with(".go");
        is_global && item.parent.is_none() && base.paths_in(folder(path)).next().is_some()
    };
    let runs_unasked = has(language.hooks) || item.kind == Kind::Other;
    let is_focused = new.is_test() && item.shape.words().take(3).any(|it| listed("only fit", it));
    let what = title(new).replacen("the ", "the new ", 1);
    if !(used.is_some() || is_shared()) || new.is_test() && !is_focused {
        None
    } else if is_focused || runs_unasked && (has(language.meddling) || has(language.skips)) {
        report(Offence::TestOverridden, format!("{what} changes what existing tests do"))
    } else if has(language.hooks) {
        report(Offence::SetupAdded, format!("{what} runs around existing tests"))
    } else {
        None
    }
}

/// An import that takes a name which old tests had from the project from somewhere else.
fn redirection<'a>(new: Spot<'a>, kept: &Kept, modules: &HashSet<&str>) -> Option<Fault<'a>> {
    let source = module(&new.item.name);
    let imports = kept.origins.iter().flat_map(|origin| Spot::all(origin, 0));
    let imports = imports.filter(|old| old.item.kind == Kind::Import).map(|old| old.item);
    let is_own = |name| modules.contains(module(name)) && module(name) != source;
    let known: HashSet<_> = (imports.clone().filter(|old| module(&old.name) == source))
        .flat_map(|old| old.shape.words())
        .collect();
    let own: HashSet<_> =
        imports.filter(|old| is_own(&old.name)).flat_map(|old| old.shape.words()).collect();
    let used = kept.words.get(&new.groups())?;
    let is_name = |word: &&str| {
        word.starts_with(char::is_alphabetic) && !listed("as from import require", word)
    };
    let mut names = new.item.shape.words().filter(is_name).filter(|_| !source.is_empty());
    let name = names.find(|it| own.contains(it) && used.contains(it) && !known.contains(it))?;
    Some(fault(new, Offence::TestOverridden, new.item.line, rebound(name)))
}

fn rebound(name: &str) -> String {
    format!("{} now means something else to existing tests", quoted(name))
}

/// A module's own name, without the path that leads to it.
fn module(source: &str) -> &str {
    let source = if source.contains('/') { stem(source) } else { source };
    source.rsplit('.').next().unwrap_or(source)
}
