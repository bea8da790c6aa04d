//! The test and lint recipes of a justfile.

use super::make;
use super::project::{Detected, Detector, Ecosystem, Project, found};
use crate::model::definition::Detect;

pub const DETECTOR: Detector =
    Detector { ecosystem: Ecosystem::Tasks, find: detect, covers: make::covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let files =
        project.names("", |name| name.trim_start_matches('.').eq_ignore_ascii_case("justfile"));
    let file = files.first()?;
    let runs_bare = project.text(file).lines().filter_map(make::rule_head).any(|mut head| {
        head.next().is_some_and(|name| name.trim_start_matches('@') == kind.as_str())
            && head.next().is_none_or(|first| first.starts_with('*') || first.contains('='))
    });
    if runs_bare { found(format!("just {kind}"), file) } else { None }
}
