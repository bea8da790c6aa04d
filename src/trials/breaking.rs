//! Breaking files on purpose, to see that the checks read them where no probe can tell.

use anyhow::Result;

use super::bench::{Bench, Checks, Reference};
use super::closing::Contents;
use super::runs::{Files, Ran};
use crate::change::Side;
use crate::model::inference::lab::Extent;
use crate::model::setback::{self, Setback};

impl Bench<'_> {
    /// Whether the checks read the copy's files of this side. If they do not, they are looking at
    /// other files, and a trial that passed means nothing.
    pub fn reads_side(&mut self, side: Side, extent: Extent) -> Result<bool> {
        // A steered runner finds the chosen tests by their paths in the copy.
        if side == Side::Tests && extent == Extent::Chosen {
            return Ok(true);
        }
        if self.instruments.is_some() && !self.present(extent)?.hits.is_empty() {
            return Ok(true);
        }
        // No probe can answer for a shell script, or for a change to the tests alone.
        let Some(mix) = self.subject.diff.broken(side) else { return Ok(true) };
        let Reference { extent, course, present } = self.reference(Checks::Tests(extent))?;
        let checks = self.results("broken", &Files::Mix(mix, Contents::Other), &course, 0)?;
        if setback::pairs(&checks, &present).any(|(trial, now)| trial.differs_from(now)) {
            return Ok(true);
        }
        // The chosen tests may load no code at all, which says nothing about the copy.
        Ok(extent == Extent::Chosen && self.reads_side(side, Extent::Whole)?)
    }

    /// Whether the tests load changed scripts, though no probe has fired in this run. Then they
    /// run them where probes cannot record, as in a browser.
    pub fn is_out_of_sight(&mut self, probed: &Ran) -> Result<bool> {
        let scripts = self.probes().broken_scripts();
        if !probed.hits.is_empty() || scripts.is_empty() {
            return Ok(false);
        }
        let files = Files::Mix(scripts, Contents::PresentCode);
        let broken = self.runs.recall("broken", &files, &probed.course, 0)?;
        Ok(Setback::of_tests(&broken.checks, &probed.checks).is_some())
    }
}
