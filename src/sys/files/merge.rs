//! Merging two edits of one file by lines.
//!
//! `git merge-file` reports a conflict for edits to neighbouring lines, such as two rows of a
//! table, and can only resolve one by taking a side for both. Here only edits to the same lines
//! overlap.

use std::ops::Range;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffTag};

/// After this long the diff settles for coarser hunks, which can only make more of them overlap.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// Which lines to take where both sides have edited the same ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnOverlap {
    Ours,
    /// Theirs if they replaced every line that we edited there, and otherwise ours.
    TheirsIfAllReplaced,
}

pub struct Merged {
    pub content: Vec<u8>,
    pub has_overlap: bool,
}

/// Lines of the ancestor, and the lines that one side has in their place.
struct Hunk<'a> {
    old: Range<usize>,
    new: Vec<&'a [u8]>,
    is_ours: bool,
}

/// Applies both the edit from `ancestor` to `ours` and the edit from `ancestor` to `theirs`.
pub fn merge_lines(ancestor: &[u8], ours: &[u8], theirs: &[u8], on_overlap: OnOverlap) -> Merged {
    let ancestor = lines(ancestor);
    let mut all = hunks(&ancestor, ours, true);
    all.extend(hunks(&ancestor, theirs, false));
    all.sort_by_key(|hunk| (hunk.old.start, hunk.old.end));

    let mut merged = Merged { content: Vec::new(), has_overlap: false };
    let (mut done, mut rest) = (0, &all[..]);
    while let Some(first) = rest.first() {
        let (mut span, mut count) = (first.old.clone(), 1);
        while let Some(next) = rest.get(count)
            && (next.old.start < span.end || next.old == span)
        {
            span.end = span.end.max(next.old.end);
            count += 1;
        }
        let (group, later) = rest.split_at(count);
        merged.content.extend(ancestor[done..span.start].concat());
        merged.add(&ancestor, span.clone(), group, on_overlap);
        (done, rest) = (span.end, later);
    }
    merged.content.extend(ancestor[done..].concat());
    merged
}

impl Merged {
    /// Adds what becomes of the lines `span`, which the hunks of `group` cover between them.
    fn add(&mut self, ancestor: &[&[u8]], span: Range<usize>, group: &[Hunk], rule: OnOverlap) {
        let (our_hunks, their_hunks): (Vec<_>, Vec<_>) =
            group.iter().partition(|hunk| hunk.is_ours);
        let ours = apply(ancestor, span.clone(), &our_hunks);
        let theirs = apply(ancestor, span.clone(), &their_hunks);
        let lines = if our_hunks.is_empty() {
            theirs
        } else if their_hunks.is_empty() || ours == theirs {
            ours
        } else if span.is_empty() {
            both_insertions(ours, theirs)
        } else {
            self.has_overlap = true;
            let is_replaced = |own: &&Hunk| {
                let covers = |other: &&Hunk| {
                    other.old.start <= own.old.start && own.old.end <= other.old.end
                };
                their_hunks.iter().any(covers)
            };
            let takes_theirs =
                rule == OnOverlap::TheirsIfAllReplaced && our_hunks.iter().all(is_replaced);
            if takes_theirs { theirs } else { ours }
        };
        for line in lines {
            // One side may have ended the file without a line end.
            if self.content.last().is_some_and(|byte| *byte != b'\n') {
                self.content.push(b'\n');
            }
            self.content.extend(line);
        }
    }
}

/// Both sides have added lines in one place. What one has taken over from the other counts once.
fn both_insertions<'a>(ours: Vec<&'a [u8]>, theirs: Vec<&'a [u8]>) -> Vec<&'a [u8]> {
    let holds = |all: &[&[u8]], part: &[&[u8]]| all.windows(part.len()).any(|lines| lines == part);
    if holds(&ours, &theirs) {
        ours
    } else if holds(&theirs, &ours) {
        theirs
    } else {
        [ours, theirs].concat()
    }
}

fn apply<'a>(ancestor: &[&'a [u8]], span: Range<usize>, hunks: &[&Hunk<'a>]) -> Vec<&'a [u8]> {
    let (mut lines, mut done) = (Vec::new(), span.start);
    for hunk in hunks {
        lines.extend(&ancestor[done..hunk.old.start]);
        lines.extend(&hunk.new);
        done = hunk.old.end;
    }
    lines.extend(&ancestor[done..span.end]);
    lines
}

fn hunks<'a>(ancestor: &[&'a [u8]], edited: &'a [u8], is_ours: bool) -> Vec<Hunk<'a>> {
    let edited = lines(edited);
    // A file that is being saved often must be merged quickly, and most of it is unchanged.
    let same_start = ancestor.iter().zip(&edited).take_while(|(old, new)| old == new).count();
    let (ancestor, edited) = (&ancestor[same_start..], &edited[same_start..]);
    let pairs = ancestor.iter().rev().zip(edited.iter().rev());
    let same_end = pairs.take_while(|(old, new)| old == new).count();
    let ancestor = &ancestor[..ancestor.len() - same_end];
    let edited = &edited[..edited.len() - same_end];

    let deadline = Some(Instant::now() + DIFF_TIME);
    let steps =
        similar::capture_diff_slices_deadline(Algorithm::Patience, ancestor, edited, deadline);
    let (mut hunks, mut at) = (Vec::<Hunk>::new(), same_start);
    for step in steps {
        let old = at..at + step.old_range().len();
        at = old.end;
        if step.tag() == DiffTag::Equal {
            continue;
        }
        let new = &edited[step.new_range()];
        match hunks.last_mut() {
            Some(last) if last.old.end == old.start => {
                last.old.end = old.end;
                last.new.extend(new);
            }
            _ => hunks.push(Hunk { old, new: new.to_vec(), is_ours }),
        }
    }
    hunks
}

fn lines(content: &[u8]) -> Vec<&[u8]> {
    content.split_inclusive(|byte| *byte == b'\n').collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{OnOverlap, merge_lines};

    /// Each letter is a line. The result ends with `!` if the edits overlap.
    fn merge(sides: [&str; 3], rule: OnOverlap) -> String {
        let [ancestor, ours, theirs] =
            sides.map(|side| side.bytes().flat_map(|letter| [letter, b'\n']).collect::<Vec<_>>());
        let merged = merge_lines(&ancestor, &ours, &theirs, rule);
        let letters = String::from_utf8(merged.content).unwrap().replace('\n', "");
        letters + if merged.has_overlap { "!" } else { "" }
    }

    #[test]
    fn only_edits_to_the_same_lines_overlap() {
        for (sides, keeping_ours, taking_replaced) in [
            (["abcd", "aBcd", "abCd"], "aBCd", "aBCd"),
            (["abc", "aBc", "abxc"], "aBxc", "aBxc"),
            (["abc", "ac", "axbc"], "axc", "axc"),
            (["abc", "aBc", "aBc"], "aBc", "aBc"),
            (["a", "ax", "ay"], "axy", "axy"),
            (["a", "axyz", "ay"], "axyz", "axyz"),
            (["abc", "aBc", "axc"], "aBc!", "axc!"),
            (["abcd", "aBCd", "Axcd"], "aBCd!", "aBCd!"),
            (["abcd", "ad", "abxcD"], "aD!", "aD!"),
        ] {
            assert_eq!(merge(sides, OnOverlap::Ours), keeping_ours, "{sides:?}");
            assert_eq!(merge(sides, OnOverlap::TheirsIfAllReplaced), taking_replaced, "{sides:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn an_edit_by_one_side_or_the_same_by_both_is_taken_whole(
            old in "[ab\n]{0,12}",
            new in "[abc\n]{0,12}",
        ) {
            let (old, new) = (old.as_bytes(), new.as_bytes());
            for (ours, theirs) in [(old, new), (new, old), (new, new)] {
                let merged = merge_lines(old, ours, theirs, OnOverlap::Ours);
                prop_assert_eq!((&merged.content[..], merged.has_overlap), (new, false));
            }
        }
    }
}
