//! The list that a `task` command means, with the loop and the live run that are bound to it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::discover;
use super::done::{self, Prover};
use super::list::{self, UNFINISHED, edit};
use crate::check::detect;
use crate::engine::select;
use crate::model::definition::{Definition, Detect};
use crate::model::item::Item;
use crate::store::runs::Run;
use crate::store::settings::Settings;
use crate::store::skills;
use crate::sys::files::{real, resolve};
use crate::sys::git::Repository;
use crate::tasks;
use crate::tasks::loop_md::{FILE_NAME, LoopMd};

pub struct BoundList {
    pub path: PathBuf,
    pub run: Option<Run>,
    /// The command comes from inside an agent's session.
    pub for_agent: bool,
}

impl BoundList {
    /// `file`, else the list of the session's run, else the nearest one.
    pub fn find(cwd: &Path, file: Option<PathBuf>, session: Option<&str>) -> Result<Self> {
        let with_list = |run: Run| {
            let path = list::path(&run.record.home.root, &run.frozen().ok()?.definition)?;
            Some((path, run))
        };
        let mut bound = Vec::new();
        match session {
            Some(session) => bound.extend(select::live(Some(session), cwd)?.and_then(with_list)),
            None => bound.extend(
                select::in_project(cwd)?
                    .filter(|run| run.record.state.is_live())
                    .filter_map(with_list),
            ),
        }
        let path = match (file, &bound[..]) {
            (Some(file), _) => std::path::absolute(file)?,
            (None, [(path, _)]) if session.is_some() || !nearest(cwd).exists() => path.clone(),
            (None, _) => nearest(cwd),
        };
        // These verbs run unasked and outside the sandbox, so they must not write to a script.
        let is_markdown =
            |path: &Path| path.extension().is_some_and(|e| e.eq_ignore_ascii_case("md"));
        let is_list = if tasks::is_json(&path) {
            tasks::is_json(real(&path))
        } else {
            is_markdown(&real(&path))
        };
        ensure!(is_list, "{} is not a Markdown file or a prd.json", path.display());
        bound.retain(|(list, _)| real(list) == real(&path));
        ensure!(
            bound.len() < 2,
            "several runs work on {}; say which with --session",
            path.display()
        );
        let run = bound.pop().map(|(_, run)| run);
        let for_agent = select::ambient_session().is_some();
        if for_agent && run.is_none() {
            require_in_project(&path, cwd)?;
        }
        Ok(Self { path, run, for_agent })
    }

    /// The list, with whatever the run still owes put back.
    pub fn read(&mut self) -> Result<LoopMd> {
        if self.run.is_some() {
            edit(&self.path, self.run.as_mut(), |_, _| Ok(()))?;
        }
        LoopMd::read(&self.path)
    }

    /// See [`done::finish`].
    pub fn finish(&mut self, wanted: &[String]) -> Result<Option<Vec<Item>>> {
        let list = self.read()?;
        let (root, definition) = self.bound_loop(&list)?;
        let mut items: Vec<Item> = Vec::new();
        for wanted in wanted {
            let item = list.find(&UNFINISHED, wanted)?;
            if !items.contains(&item) {
                items.push(item);
            }
        }
        let prover = self.prover(&list, &root, definition.as_ref());
        done::finish(&prover, self.run.as_mut(), items)
    }

    /// The items that discovery would add, or has added.
    pub fn discover(&mut self, is_dry: bool) -> Result<Vec<Item>> {
        let list = self.read()?;
        let (root, definition) = self.bound_loop(&list)?;
        let prover = self.prover(&list, &root, definition.as_ref());
        let has_command = definition.iter().any(|bound| bound.discover_command.is_some());
        let checks =
            if has_command { Vec::new() } else { prover.loop_checks(self.run.as_ref())? };
        let found = discover::find(&root, &definition.unwrap_or_default(), &checks)?;
        if is_dry {
            return Ok(found.new_in(&list));
        }
        edit(&self.path, self.run.as_mut(), |list, _| list.add_new(&found.new_in(list)))
    }

    fn prover<'a>(
        &self,
        list: &'a LoopMd,
        root: &'a Path,
        definition: Option<&'a Definition>,
    ) -> Prover<'a> {
        Prover { list, root, definition, for_agent: self.for_agent }
    }

    /// Where checks run, and the run's loop or else the one stored loop that names this list.
    fn bound_loop(&self, list: &LoopMd) -> Result<(PathBuf, Option<Definition>)> {
        if let Some(run) = &self.run {
            return Ok((run.record.arming.root.clone(), Some(run.frozen()?.definition)));
        }
        let folder = self.path.parent().unwrap_or(&self.path);
        let bound = skills::list(folder).into_iter().filter_map(|stored| {
            let mut definition = stored.load().ok()?.definition;
            if definition.contract().is_empty() {
                let settings = Settings::committed_in(&stored.root).unwrap_or_default();
                let suites = detect::gate(&definition.detect, &settings.gate(), &stored.root);
                definition = detect::contract(&definition, &suites).unwrap_or(definition);
            }
            let list = list::path(&stored.root, &definition)?;
            (real(&list) == real(&self.path)).then_some((stored, definition))
        });
        match &bound.collect::<Vec<_>>()[..] {
            // A plan lies deep in its project, and has no stop condition. The project's tests stand
            // in for one, but an agent must not get to run them unasked.
            [] if list.is_plan() => {
                let root = skills::project_root(folder);
                let suites =
                    detect::gate(&[Detect::Test], &Settings::committed_in(&root)?.gate(), &root);
                let tests = detect::contract(&Definition::default(), &suites);
                Ok((root, if self.for_agent { None } else { tests }))
            }
            [] => Ok((folder.to_owned(), None)),
            [(stored, definition)] => Ok((stored.root.clone(), Some(definition.clone()))),
            [(first, _), (second, _), ..] => bail!(
                "the loops `{}` and `{}` are both bound to {}; arm the one that is meant",
                first.name,
                second.name,
                self.path.display()
            ),
        }
    }
}

/// `task add` needs no permission and runs outside the agent's sandbox. With `--file` or a link it
/// could otherwise write to any list of the user's, such as their notes for all projects.
fn require_in_project(list: &Path, cwd: &Path) -> Result<()> {
    let top = Repository::find(cwd).map(|repository| repository.top);
    let mut homes = top.into_iter().chain([skills::project_root(cwd)]);
    ensure!(
        homes.any(|home| resolve(list).starts_with(real(&home))),
        "{} leads outside this project; an agent can use such a list only in a loop whose `tasks` \
         names it",
        list.display()
    );
    Ok(())
}

fn nearest(cwd: &Path) -> PathBuf {
    let root = skills::project_root(cwd);
    let folders = cwd.ancestors().take_while(|folder| folder.starts_with(&root));
    let found = folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.exists());
    found.unwrap_or_else(|| root.join(FILE_NAME))
}
