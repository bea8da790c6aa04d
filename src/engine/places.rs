//! Following the session into another worktree of its repository. Each is a [`Place`] of the run.
//!
//! A place has a base of its own: its newest commit that is not this run's work. Tests that this
//! commit never had do not count as deleted, and whatever the agent did there counts, committed or
//! not, before or after we noticed the move. [`super::place_findings`] sees to it that nothing is
//! gained by leaving a place.

use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::refusal::Refusal;
use super::{inherit, items, observe, others, trees, unsettled};
use crate::model::definition::Definition;
use crate::model::journal::{Event, Place, State};
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::store::{self, runs::Run};
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names, owned};
use crate::tree::Workspace;
use crate::tree::snapshot::Snapshots;

/// Moves the run to the worktree around `cwd`. True if that is another one than before.
pub fn follow(run: &mut Run, cwd: &Path) -> Result<bool> {
    if destination(run, cwd)?.is_none() {
        return Ok(false);
    }
    let _checking = run.lock("check")?;
    run.refresh()?;
    let Some(mut to) = destination(run, cwd)? else { return Ok(false) };
    let from = run.record.place().clone();
    let left = if from.root.exists() { leave(run)? } else { Vec::new() };
    if run.record.places().any(|known| *known == to) {
        run.append(Event::Moved(Box::new(to.clone())))?;
    } else {
        arrive(run, &mut to).with_context(|| Refusal::CannotFollow(to.top.clone()))?;
    }
    run.warn(Warning::Moved { from: &from, to: &to, left: &left })?;
    Ok(true)
}

/// Records how the present place is left, and gives the files that were edited in it.
fn leave(run: &mut Run) -> Result<Vec<String>> {
    others::at_stop(run)?;
    others::join_base(run)?;
    let tree = trees::now(run)?;
    unsettled::record_on_leaving(run, tree.as_deref())?;
    tree.map_or(Ok(Vec::new()), |tree| trees::since_base(run, &tree))
}

/// Moves to a place where the run has not been.
fn arrive(run: &mut Run, to: &mut Place) -> Result<()> {
    let definition = run.frozen()?.definition;
    to.start = Some(start_commit(run, &to.top)?);
    let baseline = take_baseline(run, &definition, to)?;
    let tree = baseline.tree_after().map(str::to_owned);
    run.update(|_| vec![Event::Moved(Box::new(to.clone())), Event::Pass(Box::new(baseline))])?;
    others::begin(run, tree.as_deref())?;
    inherit::take_over(run, &definition, tree.as_deref())
}

/// The place where the run belongs, unless it is there.
fn destination(run: &Run, cwd: &Path) -> Result<Option<Place>> {
    let record = &run.record;
    let home = &run.record.home;
    let here = run.record.place();
    if record.state != State::Armed || record.baseline().is_none() {
        return Ok(None);
    }
    if home.root.exists() && nearest_top(cwd) == nearest_top(&home.root) {
        return Ok((here.number > 0).then(|| home.clone()));
    }
    // A run may have been armed in a worktree that has since been merged and removed.
    let inside = if home.root.exists() { &home.root } else { &record.arming.project };
    let Some(ours) = Repository::holding(inside) else { return Ok(None) };
    let top = match Repository::find(cwd) {
        Some(found) if found.common_dir == ours.common_dir => found.top,
        // The session is outside the repository, so the run stays as long as its worktree does.
        _ => return Ok((here.number > 0 && !here.root.exists()).then(|| home.clone())),
    };
    if let Some(known) = record.places().rfind(|place| place.top == top) {
        return Ok((known != here).then(|| known.clone()));
    }
    let home_root = files::real(&home.root);
    let home_top = files::real(&home.top);
    let root = top.join(home_root.strip_prefix(home_top)?).components().collect();
    let number = record.places().map(|place| place.number).max().unwrap_or_default() + 1;
    Ok(Some(Place { number, root, top, start: None, snapshots: None }))
}

/// The top of the work tree around a folder. Most stops are at home, and need no process for this.
fn nearest_top(folder: &Path) -> Option<PathBuf> {
    let folder = files::canonical(folder).ok()?;
    folder.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
}

/// The newest commit of a worktree that was there at arming, or has been fetched since.
fn start_commit(run: &Run, top: &Path) -> Result<String> {
    let mut commits = others::commits_at_arming(run)?;
    commits.extend(last_fetched(top));
    let start = Git::at(top).args(["merge-base", "HEAD"]).args(commits).text();
    start.ok().context("it shares no commit with the repository as it was at arming")
}

/// The remote's default branch, if a fetch and not a push of the agent's has moved it last.
fn last_fetched(top: &Path) -> Option<String> {
    let branch = ["rev-parse", "--symbolic-full-name", "origin/HEAD"];
    let branch = Git::at(top).args(branch).text().ok()?;
    let entry = Git::at(top).args(["reflog", "-1", "--format=%H %gs", &branch]).text().ok()?;
    let (commit, action) = entry.split_once(' ')?;
    action.starts_with("fetch").then(|| commit.to_owned())
}

/// Gives a new place its snapshots, and runs the checks on the files that it started with.
fn take_baseline(run: &Run, definition: &Definition, to: &mut Place) -> Result<Pass> {
    ensure!(to.root.is_dir(), "it has no folder {}", to.root.display());
    let (mut site, _copy) = as_at_start(run, to)?;
    let folder = run.at(to).of_place("snapshots");
    let repository = Repository::find(&site.root);
    // A copy has a repository of its own, but shares its snapshots with the real one.
    let real = Repository::find(&to.root);
    let repository =
        repository.zip(real).map(|(own, real)| Repository { common_dir: real.common_dir, ..own });
    // An earlier try may have left one.
    owned::adopt(&run.folder)?;
    owned::remove(&folder)?;
    let snapshots = Snapshots::create(&site.root, repository.as_ref(), folder, &store::home()?)?;
    if let Some(list) = items::path(&site.root, definition).filter(|list| list.exists()) {
        snapshots.leave_out(&list)?;
    }
    to.snapshots = Some(Snapshots { top: to.top.clone(), ..snapshots.clone() });
    site.snapshots = Some(snapshots);

    let baseline = observe::baseline(&mut run.at(&site), definition)?;
    let mut pass = baseline.context("it was interrupted")?;
    pass.number = run.record.iteration();
    pass.is_arrival = true;
    pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();
    Ok(pass)
}

/// The files of the commit that a place starts from: in a copy, if it has been edited since.
/// A worktree with edits from before the arming holds a person's work, and is its own base.
fn as_at_start(run: &Run, place: &Place) -> Result<(Place, Option<Workspace>)> {
    let git_dir = Repository::find(&place.top).context("it is no worktree")?.git_dir;
    // The worktree's own index may have been told to overlook a file.
    let scratch = tempfile::tempdir_in(&run.folder)?;
    let index = scratch.path().join("index");
    let git = || {
        let git = Git::at(&place.top).env("GIT_DIR", &git_dir).env("GIT_WORK_TREE", &place.top);
        git.env("GIT_INDEX_FILE", &index)
    };
    git().arg("read-tree").args(&place.start).run()?;
    let edited = ["ls-files", "-z", "--modified", "--others", "--exclude-standard"];
    let edited = git().args(edited).fields()?;
    let armed_at =
        UNIX_EPOCH + Duration::from_millis(run.record.armed_at.as_millisecond().unsigned_abs());
    let is_older_than_run = |path: &String| {
        let written = place.top.join(names::path(path)).metadata().and_then(|file| file.modified());
        written.is_ok_and(|time| time < armed_at)
    };
    if edited.is_empty() || edited.iter().any(is_older_than_run) {
        return Ok((place.clone(), None));
    }
    let copy =
        Workspace::copy(&place.root, None, &|| false)?.context("the copy was interrupted")?;
    let root = copy.root();
    let depth = place.root.strip_prefix(&place.top)?.iter().count();
    let top = root.ancestors().nth(depth).context("the copy has no top")?;
    for line in ["checkout-index --all --force", "clean -dfq -e node_modules -e .venv"] {
        let git = Git::in_own_work_tree(top, &git_dir)?;
        git.env("GIT_INDEX_FILE", &index).args(line.split(' ')).run()?;
    }
    Ok((Place { root: root.into(), top: top.into(), ..place.clone() }, Some(copy)))
}
