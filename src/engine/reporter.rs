//! How the engine has a run's ending told, without knowing the words.
//!
//! No run may end in silence, so the summary is written in the middle of [`super::lifecycle`],
//! before the session is set free. `report` lies above the engine, and `main` hands it in.

use std::sync::OnceLock;

use anyhow::{Context, Result};

use crate::model::definition::Definition;
use crate::model::journal::Record;
use crate::model::judge::Ending;
use crate::model::pass::Pass;
use crate::store::runs::Run;

pub trait Reporter: Sync {
    /// Why the judge has ended a run. `pass` is its last, and is not yet in `record`.
    fn reason(
        &self,
        ending: Ending,
        definition: &Definition,
        record: &Record,
        pass: &Pass,
    ) -> String;

    /// The same for a run that a person's approval has made pass.
    fn approved(&self, reason: &str) -> String;

    fn write_summary(&self, run: &Run) -> Result<()>;

    /// Tells the world that the run has stopped, through the keys `summary` and `notify`.
    fn announce(&self, run: &mut Run) -> Result<()>;
}

static REPORTER: OnceLock<&dyn Reporter> = OnceLock::new();

pub fn set(reporter: &'static dyn Reporter) {
    REPORTER.get_or_init(|| reporter);
}

pub(super) fn get() -> Result<&'static dyn Reporter> {
    REPORTER.get().copied().context("the engine was given no reporter")
}
