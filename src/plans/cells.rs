//! What we write into plan files: statuses, and the planner's tasks.
//!
//! A change to a tracked file would stand in the way of `git pull` and `git merge`. So for such a
//! plan both stay in the state, and reach the file with the commits of the plan branch.

use std::path::Path;

use anyhow::Result;

use super::repos::PLAN_FILES;
use super::state::{Addition, Plan, Task};
use crate::store::settings::Settings;
use crate::sys::files::{EditedMeanwhile, TextFile};
use crate::sys::git::Git;
use crate::tasks::plan::{self as table, Status};
use crate::tree::worktree::Worktree;

impl Addition {
    fn is_in(&self, text: &str) -> bool {
        let rows = table::read(Path::new(&self.file), text).unwrap_or_default().rows;
        rows.iter().any(|row| row.id.eq_ignore_ascii_case(&self.first_id))
    }
}

pub fn append(file: &mut TextFile, section: &str) {
    let newline = file.newline();
    if !file.text.is_empty() && !file.text.ends_with(['\n', '\r']) {
        file.text += newline;
    }
    file.text += &section.replace('\n', newline);
}

impl Plan {
    /// The files that hold its tasks, or would.
    pub fn own_files(&self) -> Vec<String> {
        let written = self.tasks.iter().map(|task| task.file.as_str());
        let files: std::collections::BTreeSet<_> = written.chain(PLAN_FILES).collect();
        files.into_iter().filter(|file| !file.is_empty()).map(str::to_owned).collect()
    }

    /// Whether our changes to this file go to the plan branch, and not to the checkout.
    pub fn is_written_on_branch(&self, file: &str) -> bool {
        self.tracked.iter().any(|tracked| tracked == file)
            && !Settings::of(self).is_ok_and(|settings| settings.works_in_place())
    }

    /// Notes which files git tracks, and which of the planner's sections have reached them.
    pub fn survey_files(&mut self) {
        let listing = ["--literal-pathspecs", "ls-tree", "-z", "--name-only", "HEAD", "--"];
        let listing = Git::at(&self.root).args(listing).args(self.own_files());
        self.tracked = listing.fields().unwrap_or_default();
        let text = |file: &str| TextFile::read(&self.root.join(file)).unwrap_or_default().text;
        self.additions.retain(|addition| !addition.is_in(&text(&addition.file)));
    }

    /// A version of one of its files, with the planner's sections that it lacks.
    pub fn completed(&self, name: &str, mut file: TextFile) -> TextFile {
        for addition in self.additions.iter().filter(|addition| addition.file == name) {
            if !addition.is_in(&file.text) {
                append(&mut file, &addition.text);
            }
        }
        file
    }

    /// Stages in a worktree the tracked plan files, with these tasks done. A file with edits that
    /// the user has not committed is left alone, since git would refuse to merge a change to it.
    pub fn stage_cells(&self, tree: &Worktree, is_done: &dyn Fn(&Task) -> bool) -> Result<()> {
        let differs =
            ["--literal-pathspecs", "--no-optional-locks", "diff", "--quiet", "HEAD", "--"];
        for name in &self.tracked {
            let path = tree.path.join(name);
            let is_writable = Git::at(&self.root).args(differs).arg(name).run().is_ok()
                && tree.git()?.args(["checkout-index", "--force", "--", name]).run().is_ok()
                && !path.is_symlink();
            if !is_writable {
                continue;
            }
            let Ok(file) = TextFile::read(&path) else { continue };
            let file = self.completed(name, file);
            let text = self.marked(name, &file.text, &|task| is_done(task).then_some(Status::Done));
            TextFile { text, ..file }.write(&path)?;
            tree.git()?.args(["update-index", "--", name]).run()?;
        }
        Ok(())
    }

    fn marked(&self, name: &str, text: &str, status: &dyn Fn(&Task) -> Option<Status>) -> String {
        let own = self.tasks.iter().filter(|task| task.file == name && task.fault.is_none());
        let own: Vec<_> = own.filter_map(|task| Some((task, status(task)?))).collect();
        let status_of = |id: &str| Some(own.iter().find(|(task, _)| task.is_written(id))?.1);
        table::with_statuses(Path::new(name), text, status_of)
    }
}

/// Makes the checkout's cells of some tasks say what the state says. The caller holds the lock.
pub fn write(plan: &Plan, chosen: impl Fn(&Task) -> bool) -> Result<()> {
    for name in plan.own_files().iter().filter(|name| !plan.is_written_on_branch(name)) {
        let path = plan.root.join(name);
        for tries_left in (0..3).rev() {
            let Some(file) = TextFile::read_if_present(&path)? else { break };
            let text = plan.marked(name, &file.text, &|task| chosen(task).then_some(task.status));
            if text == file.text {
                break;
            }
            match (TextFile { text, ..file }).write(&path) {
                // The user has just edited one of these rows, so it is marked afresh.
                Err(error) if error.is::<EditedMeanwhile>() && tries_left > 0 => {}
                Err(error) => return Err(error),
                Ok(()) => break,
            }
        }
    }
    Ok(())
}
