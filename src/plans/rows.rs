//! Keeping a plan's tasks out of a merge. A plan file is kept whole. In another document, such as
//! a README, only the tasks' rows are kept, and the rest is merged like any work.

use std::path::Path;

use anyhow::Result;

use super::repos;
use super::state::Plan;
use crate::tasks::plan::{self as table, PlanRow};
use crate::tree::worktree::Worktree;

/// The files of which no change by an agent is kept.
pub fn whole_files(plan: &Plan) -> Vec<String> {
    let is_whole = |file: &String| repos::is_plan(file) || !plan.tracked.contains(file);
    plan.own_files().into_iter().filter(is_whole).collect()
}

/// Gives the index of a merge the tasks of `owner`, and drops the conflicts that this settles.
pub fn keep(tree: &Worktree, plan: &Plan, owner: &str, conflicts: &mut Vec<String>) -> Result<()> {
    let mut whole = whole_files(plan);
    let shared: Vec<_> =
        plan.own_files().into_iter().filter(|file| !whole.contains(file)).collect();
    for file in shared {
        let Some(owners) = read(tree, owner, &file) else {
            whole.push(file);
            continue;
        };
        conflicts.retain(|path| *path != file);
        // The user's version lacks the planner's tasks, but work may add none.
        let tasks =
            |text| rows(&file, text).into_iter().map(|row| (row.id, row.task, row.acceptance));
        let text = merged(tree, &file, &owners)?;
        match text.as_ref().filter(|text| owner != "HEAD" || tasks(text).eq(tasks(&owners))) {
            Some(text) => stage(tree, &file, text)?,
            None => conflicts.push(file.clone()),
        }
    }
    conflicts.retain(|path| !whole.contains(path));
    tree.git()?.args(["reset", "--quiet", owner, "--"]).args(whole).run()
}

fn read(tree: &Worktree, version: &str, file: &str) -> Option<String> {
    let bytes = tree.git().ok()?.args(["cat-file", "blob", &format!("{version}:{file}")]).bytes();
    String::from_utf8(bytes.ok()?).ok()
}

fn stage(tree: &Worktree, file: &str, text: &str) -> Result<()> {
    if read(tree, ":0", file).as_deref() != Some(text) {
        let blob = tree.git()?.args(["hash-object", "-w", "--stdin"]).input(text).text()?;
        tree.git()?.args(["update-index", "--cacheinfo", "100644", &blob, file]).run()?;
        tree.git()?.args(["checkout-index", "--force", "--", file]).run()?;
    }
    Ok(())
}

/// The merged document with the owner's rows. `None` if it conflicts elsewhere.
fn merged(tree: &Worktree, file: &str, owners: &str) -> Result<Option<String>> {
    let version = |stage| Some(with_rows(file, &read(tree, stage, file)?, owners));
    if let Some(text) = version(":0") {
        return Ok(Some(text));
    }
    let folder = tempfile::tempdir()?;
    let names = ["ours", "base", "theirs"];
    for (name, stage) in names.into_iter().zip([":2", ":1", ":3"]) {
        let Some(text) = version(stage) else { return Ok(None) };
        fs_err::write(folder.path().join(name), text)?;
    }
    let merge =
        tree.git()?.args(["merge-file", "-p"]).args(names.map(|name| folder.path().join(name)));
    Ok(merge.bytes().ok().and_then(|bytes| String::from_utf8(bytes).ok()))
}

fn rows(file: &str, text: &str) -> Vec<PlanRow> {
    let rows = table::read(Path::new(file), text).unwrap_or_default().rows;
    rows.into_iter().filter(|row| !row.is_listed()).collect()
}

/// A text in pieces: by turns what is no row, and the rows of one table.
fn pieces(file: &str, text: &str) -> Vec<String> {
    let rows = rows(file, text);
    let mut pieces = vec![String::new()];
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        let is_row = rows.binary_search_by_key(&number, |row| row.line).is_ok();
        let was_row = pieces.len() % 2 == 0;
        match pieces.last_mut() {
            Some(piece) if is_row == was_row => *piece += line,
            _ => pieces.push(line.to_owned()),
        }
    }
    pieces
}

fn with_rows(file: &str, text: &str, owners: &str) -> String {
    let mut own = pieces(file, text);
    for (piece, rows) in own.iter_mut().zip(pieces(file, owners)).skip(1).step_by(2) {
        let ending = if piece.ends_with('\n') && !rows.ends_with('\n') { "\n" } else { "" };
        *piece = rows + ending;
    }
    own.concat()
}
