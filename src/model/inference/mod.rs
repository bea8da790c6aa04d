//! Which trials to run on a change, and what their results show.
//!
//! A trial is the check on a mix of the base's files and the present ones. Running one is left to
//! a [`lab::Lab`], so everything here can be tested with results from a table.

pub mod lab;
pub mod narrowing;
mod old_tests;
pub mod ratchet;
mod showing;
mod soundness;
pub mod written;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::trials::Trials;
use lab::{Facts, Inconclusive, Lab, Trial};

/// What the trials are to find out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Questions {
    /// Whether the old tests hold.
    pub old_tests: bool,
    /// Whether a test shows the change.
    pub showing: bool,
    /// Which changed code runs, even if no test shows the change.
    pub probes: bool,
}

/// Fills in `trials`. After an error it holds what was found until then.
pub fn answer(
    asks: Questions,
    facts: &Facts,
    lab: &mut dyn Lab,
    trials: &mut Trials,
) -> Result<()> {
    let mut narrow_trials = Vec::new();
    if asks.old_tests && facts.runs_tests && old_tests::may_be_narrow(facts, lab) {
        narrow_trials.push(Trial::OldTests);
    }
    if asks.showing && showing::may_be_narrow(facts) {
        narrow_trials.push(Trial::OldCode);
    }
    lab.prepare_for(&narrow_trials)?;
    if asks.old_tests {
        old_tests::examine(facts, lab, trials)?;
    }
    // A person who reviews an overruled test is told whether its new form pins the new behaviour.
    let has_rewritten_test = !trials.overruled.is_empty() && !facts.edits.is_empty();
    if asks.showing || has_rewritten_test {
        showing::examine(facts, lab, trials)?;
    }
    ensure!(!(asks.old_tests && facts.may_hide_tests), Inconclusive::NoTestFile);
    Ok(())
}
