//! The settings that a host makes of its several files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::report::Report;
use crate::setup::settings::SettingsFile;

/// A host's settings files, the one that wins first.
pub struct Layers(Vec<(PathBuf, SettingsFile)>);

impl Layers {
    pub fn read(report: &mut Report, paths: impl Iterator<Item = PathBuf>) -> Self {
        let read = |path: PathBuf| match SettingsFile::read(&path, "{}") {
            Ok(settings) => Some((path, settings)),
            Err(error) => {
                report.problem("settings", format!("{error:#}"));
                None
            }
        };
        Self(paths.filter_map(read).collect())
    }

    /// The file that decides a switch, if it gives it this value.
    pub fn setting(&self, pointer: &str, to: bool) -> Option<&Path> {
        let first = self.0.iter().find_map(|(path, file)| Some((path, file.get(pointer)?)));
        first.filter(|(_, value)| **value == to).map(|(path, _)| path.as_path())
    }

    /// The first file whose list has this string.
    pub fn listing(&self, pointer: &str, entry: &str) -> Option<&Path> {
        let has_entry = |file: &SettingsFile| {
            let list = file.get(pointer).and_then(Value::as_array);
            list.is_some_and(|list| list.contains(&entry.into()))
        };
        self.0.iter().find(|(_, file)| has_entry(file)).map(|(path, _)| path.as_path())
    }

    /// The strings of a list, which every file adds to.
    pub fn merged(&self, pointer: &str) -> Vec<&str> {
        let lists = self.0.iter().filter_map(|(_, file)| file.get(pointer)?.as_array());
        lists.flatten().filter_map(Value::as_str).collect()
    }
}
