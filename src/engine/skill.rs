//! The skill file that a run was armed from.

use crate::model::finding::{Detail, Finding};
use crate::model::journal::Arming;
use crate::model::warning::Warning;
use crate::store::runs::Run;
use crate::sys::files::{self, TextFile};

/// An edit to the skill has no effect on the run, but it will govern the next one.
pub fn edited_since_arming(run: &Run) -> Option<Finding> {
    let source = run.record.arming.source.as_ref()?;
    let root = &run.record.home.root;
    let digest = std::fs::read(&source.path).map(files::sha256).unwrap_or_default();
    // A worktree that was removed has taken its skills along, and that is no edit.
    if digest == source.sha256 || !root.exists() {
        return None;
    }
    let path = source.path.strip_prefix(root).unwrap_or(&source.path).display().to_string();
    Some(Finding { path, ..Finding::new(Detail::DefinitionChanged, &digest) })
}

/// A copied skill still has the original's route, and two calls by one route look like two stops.
pub fn borrowed_route(arming: &Arming) -> Option<Warning<'_>> {
    let text = TextFile::read(&arming.source.as_ref()?.path).ok()?.text;
    let (_, route) = text.split_once("--route skill:")?;
    let other = route.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_').next()?;
    if other == arming.name {
        return None;
    }
    Some(Warning::BorrowedRoute { name: &arming.name, other: other.into() })
}
