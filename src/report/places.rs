//! What is said when a run follows its session into another worktree.

use crate::store::runs::Run;

/// For the agent, right after a move.
pub fn arrived(run: &Run) -> String {
    let record = &run.record;
    let mut text =
        format!("loophook: the check runs in {} from now on.", record.arming.root.display());
    if record.place().number == 0 {
        return text;
    }
    let here = record.passes_here().next();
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
