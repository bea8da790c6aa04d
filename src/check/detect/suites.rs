//! Projects with more than one suite: in several languages, or in subfolders.

use std::path::Path;

use super::{Detected, FINDERS, Project, TASK_RUNNER};
use crate::model::definition::Detect;
use crate::syntax::text::{listed, shell_word};

/// Folders that hold other people's code, samples, or the tests of the project above them.
const NO_PROJECTS: &str = "node_modules vendor third_party target build dist venv \
                           examples example docs tests test spec testdata fixtures";

/// One command for each ecosystem at the root, the best first, and then those of subfolders.
pub fn suites(kind: Detect, root: &Path) -> Vec<Detected> {
    let project = Project { root };
    let mut ecosystems = Vec::new();
    let mut suites = Vec::new();
    for (ecosystem, find) in FINDERS {
        let Some(found) = find(&project, kind) else { continue };
        if *ecosystem == TASK_RUNNER && suites.is_empty() {
            // It is the project's own word on what to run.
            return vec![found];
        }
        if !ecosystems.contains(ecosystem) && *ecosystem != TASK_RUNNER {
            ecosystems.push(*ecosystem);
            suites.push(found);
        }
    }
    let is_project = |name: &str| !name.starts_with('.') && !listed(NO_PROJECTS, name);
    for name in project.names("", |name| is_project(name) && root.join(name).is_dir()) {
        let inner = Project { root: &root.join(&name) };
        let best =
            FINDERS.iter().find_map(|(ecosystem, find)| Some((ecosystem, find(&inner, kind)?)));
        // A member of a workspace is run from the root.
        if let Some((_, found)) = best.filter(|(ecosystem, _)| !ecosystems.contains(ecosystem)) {
            let folder = if name.starts_with('-') { format!("./{name}") } else { name.clone() };
            let command = format!("cd {} && {}", shell_word(&folder), found.command);
            suites.push(Detected {
                command,
                from: format!("{name}/{}", found.from),
                is_nested: true,
            });
        }
    }
    suites
}
