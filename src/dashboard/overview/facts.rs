//! All that the overview is made from, as it was read from disk at one moment.

use std::sync::Arc;

use jiff::Timestamp;

use crate::dashboard::dismissed::Dismissed;
use crate::dashboard::glance::Glance;
use crate::plans::report::RepoView;
use crate::plans::supervisor::SupervisorStatus;

pub struct Facts {
    pub now: Timestamp,
    /// Newest first.
    pub runs: Vec<Arc<Glance>>,
    pub plans: Vec<RepoView>,
    pub supervisor: Option<SupervisorStatus>,
    pub dismissed: Dismissed,
    pub problems: Vec<String>,
}

impl Facts {
    pub fn heed_tasks(&mut self) {
        for task in self.plans.iter().flat_map(|plan| &plan.tasks) {
            let Some(id) = &task.run else { continue };
            if let Ok(at) = self.runs.binary_search_by(|run| id.cmp(&run.id)) {
                Arc::make_mut(&mut self.runs[at]).heed(task);
            }
        }
    }
}
