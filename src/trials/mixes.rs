//! Which mix each trial runs on.

use std::cell::OnceCell;

use anyhow::{Result, bail};

use super::bench::Bench;
use super::not_tried::NotTried;
use crate::change::{Diff, Hollow, Side};
use crate::model::inference::lab::{Breakage, Extent, Lab, Trial, Tried};
use crate::model::mix::Mix;
use crate::model::setback;
use crate::runners;

/// A bench, with the change that gives it its mixes.
pub struct Mixes<'a, 'b> {
    bench: &'b mut Bench<'a>,
    diff: &'a Diff<'a>,
    /// Making it parses every changed source file, so that is done only once.
    hollow: OnceCell<Option<Hollow>>,
}

impl<'a, 'b> Mixes<'a, 'b> {
    pub fn new(bench: &'b mut Bench<'a>, diff: &'a Diff<'a>) -> Self {
        Self { bench, diff, hollow: OnceCell::new() }
    }

    fn hollow(&self) -> Option<&Hollow> {
        self.hollow.get_or_init(|| self.diff.hollow()).as_ref()
    }

    fn mix(&self, trial: Trial) -> Option<Mix> {
        match trial {
            Trial::OldTests => self.diff.old_tests(),
            Trial::OldHarness => self.diff.old_harness(),
            Trial::OldCode => self.diff.old_code(),
            Trial::Base => self.diff.base(),
            Trial::Hollow => Some(self.hollow()?.mix.clone()),
            Trial::HollowOldTests => {
                let mut mix = self.diff.old_tests()?;
                mix.extend(self.hollow()?.mix.clone());
                Some(mix)
            }
        }
    }
}

impl Lab for Mixes<'_, '_> {
    fn has_mix(&self, trial: Trial) -> bool {
        self.mix(trial).is_some()
    }

    fn run(&mut self, trial: Trial, extent: Extent) -> Result<Option<Tried>> {
        let Some(mix) = self.mix(trial) else { return Ok(None) };
        if let Some(path) = self.diff.garbled(&mix) {
            bail!(NotTried::Garbled(path.to_owned()));
        }
        self.bench.trial(trial, &mix, extent).map(Some)
    }

    fn notices(&mut self, breakage: Breakage, extent: Extent) -> Result<bool> {
        let side = match breakage {
            Breakage::Tests => Side::Tests,
            Breakage::Code => Side::Code,
        };
        self.bench.reads(side, extent)
    }

    fn reaches_other_tests(&self) -> bool {
        let mut suites = setback::suites(self.bench.subject.now);
        let is_isolated = suites.all(|suite| runners::isolates_files(&suite.reading.tools));
        let chosen = &self.bench.chosen;
        chosen.is_empty() || self.diff.reaches_other_tests(chosen, is_isolated)
    }

    fn tests_name_new_code(&self) -> bool {
        self.hollow().is_some_and(|hollow| hollow.is_named)
    }
}
