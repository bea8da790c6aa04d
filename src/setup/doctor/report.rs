//! What `doctor` has found so far.

use serde::Serialize;

use crate::model::values::words;

words! {
    pub enum Level {
        Ok = "ok",
        Warning = "warning",
        /// A loop would not work.
        Problem = "problem",
    }
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub level: Level,
    pub topic: &'static str,
    /// What was found and, unless all is well, the remedy.
    pub message: String,
}

#[derive(Default)]
pub struct Report(pub Vec<Diagnosis>);

impl Report {
    /// Two installs may have the same fault, which is said once.
    pub fn add(&mut self, level: Level, topic: &'static str, message: impl Into<String>) {
        let message = message.into();
        if self.0.iter().all(|earlier| earlier.message != message) {
            self.0.push(Diagnosis { level, topic, message });
        }
    }

    pub fn problem(&mut self, topic: &'static str, message: impl Into<String>) {
        self.add(Level::Problem, topic, message);
    }
}
