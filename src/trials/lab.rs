//! The bench's answers to the questions of `model::inference`.

use anyhow::{Result, bail};

use super::bench::Bench;
use super::not_tried::NotTried;
use super::runs::Files;
use crate::change::{Probes, Side};
use crate::model::inference::lab::{Extent, Lab, ProbeReach, SourceFiles, Trial, Tried};

impl Lab for Bench<'_> {
    fn has_mix(&self, trial: Trial) -> bool {
        self.mix(trial).is_some()
    }

    fn prepare_for(&mut self, narrow_trials: &[Trial]) -> Result<()> {
        for &trial in narrow_trials {
            let Some(mix) = self.mix(trial) else { continue };
            if self.subject.diff.garbled(&mix).is_some() || !self.run_ahead(trial, &mix)? {
                break;
            }
        }
        Ok(())
    }

    fn run(&mut self, trial: Trial, extent: Extent) -> Result<Option<Tried>> {
        let Some(mix) = self.mix(trial) else { return Ok(None) };
        if let Some(path) = self.subject.diff.garbled(&mix) {
            bail!(NotTried::Garbled(path.to_owned()));
        }
        self.trial(trial, &mix, extent).map(Some)
    }

    fn has_probes(&self) -> bool {
        !self.probes().spots.is_empty()
    }

    fn reach(&mut self, extent: Extent, without: &[String]) -> Result<Option<ProbeReach>> {
        if self.instruments.is_none() || !self.has_probes() {
            return Ok(None);
        }
        let mut ran = self.present(extent)?;
        let Files::Probed(instruments) = &ran.files else { return Ok(None) };
        let has_all_probes = instruments.left_out.is_empty();
        if self.is_out_of_sight(&ran)? {
            self.instruments = None;
            return Ok(None);
        }
        ran = self.without_companion(ran)?;
        if !without.is_empty()
            && let Some(course) = ran.course.without(without)
        {
            ran = self.runs.recall("probes", &ran.files, &course, 0)?;
        }
        let mut reach =
            ProbeReach { covers_all: self.probes().covers_all, ..ProbeReach::default() };
        // The test may run just the code whose probes were left out.
        reach.is_by_unknown_test = !has_all_probes;
        let Probes { spots, named_spots, .. } = self.probes();
        for hit in ran.hits.iter().filter(|hit| hit.probe < spots.len()) {
            match &hit.test {
                Some(test) => {
                    reach.tests.insert(test.clone());
                }
                // Any old test may have run a changed function. If the new tests name a new one,
                // only a probe in that speaks for them.
                None => {
                    reach.is_by_unknown_test |=
                        named_spots.is_empty() || named_spots.contains(&hit.probe);
                }
            }
        }
        Ok(Some(reach))
    }

    fn reads(&mut self, files: SourceFiles, extent: Extent) -> Result<bool> {
        let side = match files {
            SourceFiles::Tests => Side::Tests,
            SourceFiles::Code => Side::Code,
        };
        self.reads_side(side, extent)
    }

    fn reaches_other_tests(&self) -> bool {
        self.change_reaches_others()
    }

    fn tests_name_new_code(&self) -> bool {
        self.probes().is_named
    }
}
