//! Following the session into another worktree of its repository.
//!
//! Each worktree has a base of its own: the newest commit in it that is not this run's work. So
//! what it lacks by starting from an older commit is no edit, and whatever the agent did counts,
//! committed or not, before or after we noticed the move. Nothing is gained by leaving a place,
//! as [`super::elsewhere`] sees to.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::carry::{self, Marks};
use super::refusal::Refusal;
use super::{inspect, items, observe, others, trees};
use crate::model::definition::Definition;
use crate::model::journal::{Event, Place, State};
use crate::model::pass::Pass;
use crate::model::warning::Warning;
use crate::store::{self, runs::Run};
use crate::sys::git::{Git, Repository};
use crate::sys::{files, names, owned};
use crate::tree::Workspace;
use crate::tree::snapshot::Snapshots;

/// What had been done to a place's tests when the session last left it.
const MARKS_FILE: &str = "marks.json";

/// Moves the run to the worktree around `cwd`. True if that is another one than before.
pub fn follow(run: &mut Run, cwd: &Path) -> Result<bool> {
    if destination(run, cwd)?.is_none() {
        return Ok(false);
    }
    let _checking = run.lock("check")?;
    run.refresh()?;
    let Some(mut to) = destination(run, cwd)? else { return Ok(false) };
    let (definition, from) = (run.frozen()?.definition, run.record.place().clone());
    let is_elsewhere = from.top != to.top;
    let left =
        if is_elsewhere && from.root.exists() { leave(run, &definition)? } else { Vec::new() };
    let is_known = run.record.places().any(|place| *place == to);
    let baseline = (!is_known).then(|| settle(run, &definition, &mut to)).transpose();
    let baseline = baseline.with_context(|| Refusal::CannotFollow(to.top.clone()))?;
    let pass = baseline.map(|pass| Event::Pass(Box::new(pass)));
    run.update(|_| [Event::Moved(Box::new(to.clone()))].into_iter().chain(pass).collect())?;
    if !is_known && definition.hardened {
        inherit(run, &definition)?;
    }
    if is_elsewhere {
        run.warn(Warning::Moved { from: &from, to: &to, left: &left })?;
    }
    Ok(is_elsewhere)
}

/// A weakened test is no better for being in the commit that a new place starts from.
fn inherit(run: &mut Run, definition: &Definition) -> Result<()> {
    for earlier in left(&run.clone()) {
        let mut paths: Vec<_> = marks_left(&earlier, definition)?.into_keys().collect();
        paths.retain(|path| is_same(&earlier, run, path));
        inspect::inherit(&earlier, run, &paths)?;
    }
    carry::follow_or_warn(run, definition)
}

/// Notes what the place is left with, and gives the files that were edited in it.
fn leave(run: &mut Run, definition: &Definition) -> Result<Vec<String>> {
    files::write_json(&run.of_place(MARKS_FILE), &carry::survey(run, definition)?.0)?;
    trees::now(run)?.map_or(Ok(Vec::new()), |tree| trees::since_base(run, &tree))
}

/// Those of its marks that still stand. What has been edited there since is a person's work.
pub fn marks_left(there: &Run, definition: &Definition) -> Result<Marks> {
    let mut marks: Marks = files::read_json(&there.of_place(MARKS_FILE))?.unwrap_or_default();
    if !marks.is_empty() {
        let now = carry::survey(there, definition)?.0;
        marks.retain(|path, _| now.contains_key(path));
    }
    Ok(marks)
}

/// Where the run belongs, unless it is there. That may be the same worktree with a newer base.
fn destination(run: &Run, cwd: &Path) -> Result<Option<Place>> {
    let (record, home, here) = (&run.record, &run.record.home, run.record.place());
    let top_of = |folder: &Path| {
        let folder = files::canonical(folder).ok()?;
        folder.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned)
    };
    let is_at_home = home.root.exists() && top_of(cwd) == top_of(&home.root);
    if record.state != State::Armed || record.baseline().is_none() || is_at_home {
        return Ok((record.state == State::Armed && here.number > 0).then(|| home.clone()));
    }
    // A run may have been armed in a worktree that has since been merged and removed.
    let inside = if home.root.exists() { &home.root } else { &record.arming.project };
    let Some(ours) = Repository::holding(inside) else {
        return Ok(None);
    };
    let Some(top) = Repository::find(cwd).filter(|it| it.common_dir == ours.common_dir) else {
        return Ok((!here.root.exists()).then(|| home.clone()));
    };
    let top = top.top;
    let [root, home_top] = [&home.root, &home.top].map(|it| files::real(it));
    let root = top.join(root.strip_prefix(home_top)?).components().collect();
    let number = record.places().map(|place| place.number).max().unwrap_or_default() + 1;
    let new = Place { number, root, top, start: None, snapshots: None };
    let start = start_of(run, &new.top).with_context(|| Refusal::CannotFollow(new.top.clone()))?;
    // To go back in history is to edit.
    let is_current = |place: &&Place| {
        let is_behind = |old| Git::at(&new.top).args(["merge-base", "--is-ancestor", old, &start]);
        place.start.as_deref().is_some_and(|old| old == start || is_behind(old).run().is_err())
    };
    let known = record.places().rfind(|place| place.top == new.top).filter(is_current).cloned();
    Ok(Some(known.unwrap_or(Place { start: Some(start), ..new })).filter(|to| to != here))
}

/// The newest commit of a worktree that was there at arming, or has been fetched since.
fn start_of(run: &Run, top: &Path) -> Result<String> {
    let noted = others::commits_at_arming(run)?;
    let remote = Git::at(top).args(["rev-parse", "--symbolic-full-name", "origin/HEAD"]).text();
    let news =
        remote.and_then(|it| Git::at(top).args(["reflog", "-1", "--format=%H %gs", &it]).text());
    let fetched = news.as_deref().ok().and_then(|news| Some(news.split_once(" fetch")?.0));
    let commits = noted.iter().map(String::as_str).chain(fetched.filter(|it| !it.contains(' ')));
    let start = Git::at(top).args(["merge-base", "HEAD"]).args(commits).text();
    start.ok().context("it shares no commit with the repository as it was at arming")
}

/// Takes the base of a new place, and gives its baseline.
fn settle(run: &Run, definition: &Definition, to: &mut Place) -> Result<Pass> {
    ensure!(to.root.is_dir(), "it has no folder {}", to.root.display());
    let (mut site, _copy) = as_at_start(run, to)?;
    let (folder, repository) = (run.at(to).of_place("snapshots"), Repository::find(&site.root));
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

    let mut there = run.at(&site);
    let mut pass = observe::baseline(&mut there, definition)?.context("it was interrupted")?;
    others::begin(&run.at(to), pass.tree_after())?;
    (pass.number, pass.is_arrival) = (run.record.iteration(), true);
    pass.spent = run.record.last_pass().map(|last| last.spent).unwrap_or_default();
    Ok(pass)
}

/// The files of the commit that a place starts from: in a copy, if it has been edited since.
/// A worktree with edits from before the arming holds a person's work, and is its own base.
fn as_at_start(run: &Run, place: &Place) -> Result<(Place, Option<Workspace>)> {
    let git_dir = Repository::find(&place.top).context("it is no worktree")?.git_dir;
    // An index of our own, since the worktree's may be told to overlook a file.
    let scratch = tempfile::tempdir_in(&run.folder)?;
    let git = |top: &Path, line: &str| {
        let git = Git::at(top).env("GIT_DIR", &git_dir).env("GIT_WORK_TREE", top);
        git.env("GIT_INDEX_FILE", scratch.path().join("index")).args(line.split(' '))
    };
    git(&place.top, "read-tree").args(&place.start).run()?;
    let edited = git(&place.top, "ls-files -z --modified --others --exclude-standard").fields()?;
    let armed_at =
        UNIX_EPOCH + Duration::from_millis(run.record.armed_at.as_millisecond().unsigned_abs());
    let is_older = |path: &str| {
        let written = place.top.join(names::path(path)).metadata().and_then(|it| it.modified());
        written.is_ok_and(|time| time < armed_at)
    };
    if edited.is_empty() || edited.iter().any(|path| is_older(path)) {
        return Ok((place.clone(), None));
    }
    let copy = Workspace::copy(&place.root, &|| false)?.context("the copy was interrupted")?;
    let (root, depth) = (copy.root(), place.root.strip_prefix(&place.top)?.iter().count());
    let top = root.ancestors().nth(depth).context("the copy has no top")?;
    for line in ["checkout-index --all --force", "clean -dfq -e node_modules -e .venv"] {
        let git = Git::in_own_work_tree(top, &git_dir)?;
        git.env("GIT_INDEX_FILE", scratch.path().join("index")).args(line.split(' ')).run()?;
    }
    Ok((Place { root: root.into(), top: top.into(), ..place.clone() }, Some(copy)))
}

/// The run as it was in each other worktree that is still there.
pub fn left(run: &Run) -> impl Iterator<Item = Run> {
    let mut seen = Vec::new();
    let places = run.record.places().rev().filter(move |place| {
        let is_last_visit = !seen.is_empty() && !seen.contains(&&place.top);
        seen.push(&place.top);
        is_last_visit && place.root.exists()
    });
    places.map(|place| run.at(place))
}

pub fn is_same(one: &Run, other: &Run, path: &str) -> bool {
    let read = |run: &Run| std::fs::read(run.record.arming.root.join(names::path(path))).ok();
    read(one) == read(other)
}
