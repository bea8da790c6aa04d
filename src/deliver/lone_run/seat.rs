//! The seat of a loop's branch, which one runner holds at a time.

use std::path::Path;

use anyhow::{Result, bail};

use super::ending::{self, IfRefused};
use super::location::{self, TREE, branch, folder, remove, repository_of};
use crate::agent::Seat;
use crate::deliver::{branch, work};
use crate::engine;
use crate::model::journal::State;
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::sys::{files, owned};

/// Takes the seat of a loop's branch, and saves and clears away what its last run has left.
pub fn take_seat(root: &Path, name: &str) -> Result<Seat> {
    let repository = repository_of(root)?;
    let branch = branch(name);
    let seat = Seat::on_branch(&repository, &branch)?;
    branch::require_free(&repository.top, &branch)?;
    if let Some(mut last) = seat.clear()?
        && let Some(mut delivery) = Delivery::of(&last)?
    {
        if last.record.state.is_live() {
            engine::end(&mut last, State::Disarmed, "its runner died, and a later run took over")?;
        }
        let tree = location::worktree(&delivery);
        if tree.is_ready() {
            ending::commit(&mut last, &mut delivery, IfRefused::Block)?;
        } else {
            work::rescue(&mut last, &tree)?;
        }
    }
    let folder = folder(&repository, &branch)?;
    for site in files::if_present(fs_err::read_dir(&folder))?.into_iter().flatten() {
        let site = site?;
        if site.file_name() != owned::MARKER {
            remove(&repository.top, &site.path().join(TREE))?;
        }
    }
    Ok(seat)
}

/// The seat of a run that has been armed, wherever it works.
fn seat_of(run: &Run) -> Result<Seat> {
    let Some(Delivery { checkout, .. }) = Delivery::of(run)? else {
        return Seat::in_folder(&run.record.arming.root);
    };
    Seat::on_branch(&repository_of(&checkout)?, &branch(&run.record.arming.name))
}

/// Takes the seat for `run --continue`.
pub fn carry_on(run: &Run) -> Result<Seat> {
    let seat = seat_of(run)?;
    seat.clear()?;
    if run.record.state.is_live() {
        require_files(run)?;
        seat.give_to(&run.record.arming.session)?;
        // A run that was reopened may end as it did before, with more work.
        if let Some(delivery) = Delivery::of(run)? {
            Delivery { committed: None, published: None, ..delivery }.save(run)?;
        }
    }
    Ok(seat)
}

/// For a command that judges an ended run's files again, and then calls [`ending::deliver`].
pub fn reopen(run: &Run) -> Result<Option<Seat>> {
    require_files(run)?;
    let is_ours = Delivery::of(run)?.is_some() && !run.record.state.is_live();
    if is_ours { seat_of(run).map(Some) } else { Ok(None) }
}

pub fn require_files(run: &Run) -> Result<()> {
    match Delivery::of(run)?.filter(|delivery| !delivery.worktree.exists()) {
        Some(Delivery { branch, .. }) => bail!(
            "the worktree of run {} is gone, since it passed or a later run took over; see \
             `git log {branch}` for its work",
            run.id()
        ),
        None => Ok(()),
    }
}
