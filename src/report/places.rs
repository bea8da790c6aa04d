//! What is said when a run follows its session into another worktree.

use crate::model::finding::Finding;
use crate::model::journal::Place;
use crate::store::runs::Run;
use crate::syntax::text::some_of;
use crate::sys::files;

pub fn cannot_follow(to: &Place) -> String {
    format!("the run cannot follow the session into the worktree {}", to.top.display())
}

/// For the summary. `left` are the files that were edited in the old place.
pub fn moved(from: &Place, to: &Place, left: &[String]) -> String {
    let start = to.start.as_ref().map(|start| format!(", which starts from commit {start:.12}"));
    let moved = format!("the run followed its session to {}", to.root.display());
    let left = (!left.is_empty()).then(|| {
        format!(
            "; the edits to {} in {} are not checked there",
            some_of(left, 5),
            from.root.display()
        )
    });
    [Some(moved), start, left].into_iter().flatten().collect()
}

/// For the agent, right after a move.
pub fn arrived(run: &Run) -> String {
    let record = &run.record;
    let mut text =
        format!("loophook: the check runs in {} from now on.", record.arming.root.display());
    let here = record.passes_here().next().filter(|_| record.place().number > 0);
    let Some((first, here)) = record.baseline().zip(here) else { return text };
    text += &format!(" Baseline there: {}.", here.showed());
    if first.tree != here.tree {
        text += &format!(
            " It lacks any uncommitted or unpushed work in {}; if the goal needs that, merge or copy it first.",
            record.home.root.display()
        );
    }
    text
}

pub fn left_behind(place: &Place, path: &str, marks: &[String]) -> Finding {
    let root = place.root.display();
    Finding {
        path: path.to_owned(),
        remedy: format!(
            "Undo that edit in {root}, make it here too, or run `loophook declare \"REASON\"`."
        ),
        review: None,
        ..for_a_person(
            "left-behind",
            format!("was changed in {root}, which the session has left"),
            marks,
        )
    }
}

pub fn not_red_here(home: &Place, names: &[String]) -> Finding {
    let (some, root) = (some_of(names, 5), home.root.display());
    let message = format!("what failed at arming in {root} was never red in this worktree: {some}");
    for_a_person("not-red-here", message, names)
}

pub fn unmerged(place: &Place, paths: &[String]) -> Finding {
    let (some, root) = (some_of(paths, 5), place.root.display());
    for_a_person("unmerged", format!("the work is in {root}, and was not checked: {some}"), paths)
}

pub fn checks_elsewhere(home: &Place) -> Finding {
    let message =
        format!("the check names {}, so it may not test this worktree", home.top.display());
    for_a_person("checks-elsewhere", message, &[])
}

fn for_a_person(kind: &str, message: String, facts: &[String]) -> Finding {
    Finding {
        path: String::new(),
        line: 0,
        kind: kind.into(),
        blocking: true,
        id: format!("{kind}:{}", files::sha256(format!("{message}{facts:?}"))),
        message,
        remedy: "Bring the work to where the loop was armed, and run the check there.".into(),
        review: Some("the session moved to another worktree".into()),
    }
}
