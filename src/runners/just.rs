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
    let recipes = make::recipes_in(project, file);
    let names = if kind == Detect::Test { &["test"] } else { make::static_targets(kind) };
    let name = names.iter().find(|name| make::is_fit(&recipes, name, kind))?;
    found(format!("just {name}"), file)
}
