//! Whether a test only grew: by assertions, by rows in its table of cases, or by steps after its
//! last one. That is a new test beside the old, and all that failed before still fails.

use std::collections::{HashMap, HashSet};

use super::language::{Language, Syntax};
use super::outline::{Kind, Unit, body_start};
use super::token::{Class, Token, after, enclosing, follows, inside, is_at, mentions, outer};

const ASSERTIONS: &str = "assert* debug_assert* prop_assert* expect require refute* verify* equal \
    deepEqual strictEqual";

/// What opens a subtest. Its skips and mocks are its own affair.
const SUBTESTS: &str = "Run test it";

/// What may stand before either.
const RECEIVERS: &str = "await self t st Assert Assertions .";

/// The declarations that hold for a whole block, wherever they stand in it.
const HOISTED: &str = "function var fn use mod struct static";

/// The calls, and the names of variables, whose list holds cases.
const TABLE_CALLS: &str = "parametrize each ValueSource CsvSource";
const TABLE_NAMES: &str = "*cases *Cases *CASES tests tcs table *examples";

/// Where an addition ends, and whether it may only follow all of the old code.
type Span = (usize, bool);

pub fn only_grew(language: &Language, old: &Unit, new: &Unit) -> bool {
    let spans = additions(language, old, new);
    let (old, new) = (&old.tokens, &new.tokens);
    let (mut open, mut seen) = (vec![(0, 0)], HashSet::new());
    while let Some((mut i, mut j)) = open.pop() {
        loop {
            for &(end, is_trailing) in spans.get(&j).into_iter().flatten() {
                let fits =
                    !is_trailing || old[i..].iter().all(|token| token.is("( ) ] } t . end done"));
                if fits && seen.insert((i, end)) {
                    open.push((i, end));
                }
            }
            match (old.get(i), new.get(j)) {
                (None, None) => return true,
                (one, other) if one == other => (i, j) = (i + 1, j + 1),
                _ => break,
            }
        }
    }
    false
}

/// Whether a test only lost the mark that kept it from running.
pub fn was_unskipped(old: &Unit, new: &Unit) -> bool {
    let same = old.tokens.iter().zip(&new.tokens).take_while(|(a, b)| a == b).count();
    let Some(length) = old.tokens.len().checked_sub(new.tokens.len()) else { return false };
    // Marks begin alike, so the one that went may start a little before the first difference.
    (same.saturating_sub(6)..=same).any(|start| {
        let gone = &old.tokens[start..start + length];
        is_at(gone, 0, "@ # .")
            && mentions(gone, "skip skipif skipIf ignore Ignore Disabled xfail")
            && gone.iter().skip(1).all(|token| !token.is("@ #"))
            && old.tokens[start + length..] == new.tokens[start..]
    })
}

/// The stretches of a unit that may be new, by where they start.
fn additions(language: &Language, old: &Unit, unit: &Unit) -> HashMap<usize, Vec<Span>> {
    let tokens = &unit.tokens;
    let body = body_start(tokens).filter(|_| unit.kind == Kind::Test);
    let mut spans: HashMap<usize, Vec<Span>> = HashMap::new();
    let mut add = |start: usize, end: usize, is_trailing| {
        let meddles = [language.skips, language.focus, language.meddling]
            .iter()
            .any(|words| mentions(&tokens[start..end], words));
        let rebinds =
            language.syntax == Syntax::Python && tokens[start..end].iter().any(|t| t.is(":="));
        if !meddles && (is_trailing || !rebinds) || is_call_of(&tokens[start..end], SUBTESTS) {
            spans.entry(start).or_default().push((end, is_trailing));
        }
    };
    for open in (0..tokens.len()).filter(|index| tokens[*index].opens()) {
        let inner = inside(tokens, open);
        let shifted = |index: usize| open + 1 + index;
        if is_at(tokens, open + 1, "case test_case") && follows(tokens, open, "#") {
            add(open - 1, after(tokens, open), false);
        } else if is_table(language, tokens, open) {
            let commas = outer(inner).filter(|index| inner[*index].is(","));
            let edges: Vec<_> = commas.chain([inner.len()]).map(shifted).collect();
            // A row takes the comma before it with it, or else the one after it.
            for (before, end) in [open].iter().chain(&edges).zip(&edges) {
                if tokens[*before].is(",") {
                    add(*before, *end, false);
                }
                if is_at(tokens, *end, ",") {
                    add(before + 1, end + 1, false);
                }
            }
        } else if tokens[open].is("{") && body.is_some_and(|body| body <= open) {
            let starts = outer(inner).filter(|index| starts_statement(inner, *index));
            let edges: Vec<_> = starts.chain([inner.len()]).map(shifted).collect();
            for edge in edges.windows(2) {
                let step = &tokens[edge[0]..edge[1]];
                if is_assertion(step) {
                    add(edge[0], edge[1], false);
                } else if Some(open) == body && !intrudes(language, old, step) {
                    add(edge[0], edge[1], true);
                }
            }
        }
    }
    spans
}

fn starts_statement(block: &[Token], index: usize) -> bool {
    let Some(before) = index.checked_sub(1).map(|index| &block[index]) else { return true };
    let is_complete = before.class != Class::Mark || before.closes() || before.is("?");
    let token = &block[index];
    token.is_word()
        && !token.is("and or in is not else elif except catch finally")
        && token.indent.is_some()
        && is_complete
        && !before.is("assert return and or not in if else")
}

pub fn is_assertion(step: &[Token]) -> bool {
    is_call_of(step, ASSERTIONS) || is_call_of(step, SUBTESTS)
}

fn is_call_of(step: &[Token], names: &str) -> bool {
    step.iter().find(|token| !token.is(RECEIVERS)).is_some_and(|word| word.fits(names))
        && !outer(step).any(|index| step[index].is("= := only"))
}

/// Whether a step at the end of a test can change what the steps before it do.
fn intrudes(language: &Language, old: &Unit, step: &[Token]) -> bool {
    let mut declared = step.iter().skip(1).take_while(|token| !token.is("( ="));
    let is_hoisted = language.syntax != Syntax::Go
        && is_at(step, 0, HOISTED)
        && declared.any(|name| name.is("*") || name.is_word() && old.tokens.contains(name));
    is_hoisted || mentions(step, "yield")
}

/// Whether the bracket at `open` holds a list of cases.
fn is_table(language: &Language, tokens: &[Token], open: usize) -> bool {
    let near = &tokens[open.saturating_sub(12)..open];
    let near = near.strip_suffix(&[Token::implied("&", 0)]).unwrap_or(near);
    match near {
        [.., word] if word.is("in of") => {
            let clause = near.iter().rposition(|token| token.is("for assert if"));
            clause.is_some_and(|start| near[start].is("for")) && tokens[open].is("[ (")
        }
        [.., name, sign] if sign.is("= :=") && name.fits(TABLE_NAMES) => true,
        _ if language.syntax == Syntax::Go => tokens[open].is("{") && is_go_table(tokens, open),
        [.., before] if before.is("( , =") && tokens[open].is("[ { (") => {
            enclosing(tokens, open).is_some_and(|call| follows(tokens, call, TABLE_CALLS))
        }
        _ => false,
    }
}

/// `[]struct{…}{` or `map[string]struct{…}{`, or the same with a type such as `testCase`.
fn is_go_table(tokens: &[Token], open: usize) -> bool {
    let before = &tokens[..open];
    let kind = match before.last() {
        Some(last) if last.is("}") => body_start(before).and_then(|fields| fields.checked_sub(1)),
        _ => open.checked_sub(1),
    };
    kind.is_some_and(|kind| {
        let name = &tokens[kind.saturating_sub(8)..kind];
        tokens[kind].fits("struct test* *Case *Test")
            && follows(tokens, kind, "]")
            && !mentions(name, "want* expect*")
    })
}
