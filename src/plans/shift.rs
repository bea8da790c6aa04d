//! The terms that tasks are worked on, whether by the supervisor or by `plan dispatch`.

use std::cell::Cell;

use crate::agent::provider::Usage;
use crate::agent::{Crew, Progress, Watch};
use crate::sys::process;

pub struct Shift<'a> {
    pub crew: &'a Crew,
    /// `None` without a budget.
    pub tokens_left: &'a (dyn Fn() -> Option<u64> + Sync),
    pub spend: &'a (dyn Fn(u64) + Sync),
    /// Takes a line of progress.
    pub say: &'a (dyn Fn(&str) + Sync),
}

impl<'a> Shift<'a> {
    pub fn without_budget(crew: &'a Crew, say: &'a (dyn Fn(&str) + Sync)) -> Self {
        Self { crew, tokens_left: &|| None, spend: &|_| {}, say }
    }

    /// No agent may start any more. Whatever fails from now on is no fault of its task.
    pub fn is_over(&self) -> bool {
        process::interrupted() || (self.tokens_left)() == Some(0)
    }

    /// Follows the agents that `work` launches. The end of the budget stops an agent but not
    /// a check, so work that has been paid for is still verified.
    pub fn watching<T>(
        &self,
        subject: &str,
        spend: &dyn Fn(Usage),
        work: impl FnOnce(&Watch) -> T,
    ) -> T {
        let is_spending = Cell::new(false);
        let progress = |progress: Progress| {
            match progress {
                Progress::Call(_) | Progress::Session(_) => return,
                Progress::Spent(usage) => {
                    is_spending.set(false);
                    (self.spend)(usage.tokens);
                    spend(usage);
                }
                Progress::Started { .. } | Progress::Waiting { .. } => is_spending.set(true),
                _ => {}
            }
            (self.say)(&format!("{subject}: {progress}"));
        };
        work(&Watch { cancelled: &|| is_spending.get() && self.is_over(), progress: &progress })
    }
}
