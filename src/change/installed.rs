//! Other people's packages that a project has committed. They count as code, whatever they hold:
//! an update brings new tests, settings and suppressions that are not the agent's.

use super::base::Base;
use super::roles;
use super::scope::Scope;
use super::words::{file_name, folder, folders, listed, matches};
use crate::model::snapshots::Entries;

/// What Cargo, Go and Composer leave in the folders that they fill.
const MARKERS: &str = "*/.cargo-checksum.json vendor/modules.txt */vendor/modules.txt vendor/autoload.php */vendor/autoload.php";

const PACKAGE_FOLDERS: &str = "node_modules site-packages";

pub struct Installed<'a> {
    /// The folders that have a marker.
    folders: Vec<&'a str>,
}

impl<'a> Installed<'a> {
    pub fn new(base: &'a Base, now: &'a Entries) -> Self {
        let is_marker = |path: &&str| {
            [".json", ".txt", ".php"].iter().any(|end| path.ends_with(end))
                && matches(MARKERS, path)
        };
        let mut folders: Vec<_> = base.paths().filter(is_marker).map(folder).collect();
        // A marker that is put among the project's own files must not hide what happens to them.
        let new = now.keys().map(String::as_str).filter(is_marker).map(folder);
        folders.extend(new.filter(|folder| base.paths_in(folder).next().is_none()));
        folders.sort_unstable();
        Self { folders }
    }

    pub fn holds(&self, scope: &Scope, path: &str) -> bool {
        let is_packages = |folder: &&str| {
            listed(PACKAGE_FOLDERS, file_name(folder)) || self.folders.binary_search(folder).is_ok()
        };
        match folders(path).find(is_packages) {
            // Packages among the tests are their input.
            Some(packages) => !roles::is_in_tests(packages) && !scope.is_named(path),
            None => path.contains("__pycache__/"),
        }
    }
}
