//! What the tests leave unprotected in a change. These facts advise the checker and the person.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Protection {
    /// Whether the change was probed at all. If not, the empty lists below say nothing.
    pub is_probed: bool,
    /// Whether any changed function had a probe. A change to documents or constants has none.
    pub has_functions: bool,
    /// Changed functions and branches that no test runs, old or new.
    pub unrun: Vec<Spot>,
    /// Changed lines that can be skipped or forced, and no test notices.
    pub survivors: Vec<Survivor>,
    /// New functions that no product code names.
    pub uncalled: Vec<Spot>,
    /// Changed files, other than tests and documents, of which nothing is known to run.
    pub unmeasured: Vec<String>,
    /// New tests that the check never ran.
    pub unrun_tests: Vec<String>,
    pub mutants_tried: usize,
    /// How many could have been tried, with no limit on their number or time.
    pub mutants_possible: usize,
}

/// A function, or a branch of one. Lines count from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spot {
    pub path: String,
    /// The first line of the function, or of the branch's body.
    pub line: usize,
    pub last_line: usize,
    /// The function.
    pub name: String,
    pub is_branch: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Survivor {
    pub path: String,
    pub line: usize,
    /// What was done to the line, such as "statement skipped".
    pub mutant: String,
}
