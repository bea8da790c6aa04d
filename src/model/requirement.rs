//! The things that a request asks for, each with the evidence that the checker found for it.

use serde::{Deserialize, Serialize};

use super::values::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requirement {
    pub text: String,
    pub state: RequirementState,
    /// The names of tests, the paths that were read, or what is lacking.
    pub evidence: Vec<String>,
}

words! {
    pub enum RequirementState {
        /// One of its tests fails on the old code, and all pass now.
        Shown = "shown",
        /// Its tests pass now. None was seen to fail on the old code.
        Tested = "tested",
        /// The checker has read the code, and names no test.
        Read = "read",
        Missing = "missing",
    }
}
