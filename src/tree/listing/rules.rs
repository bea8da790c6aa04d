//! Ignore rules, applied as git applies them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// The ignore files that apply in a folder, the nearest last.
#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<RuleFile>>);

struct RuleFile {
    folder: PathBuf,
    now: Gitignore,
    /// Its rules when the run started, if they were different.
    at_start: Option<Gitignore>,
}

impl Rules {
    /// Adds the ignore file of a folder, given its text now and when the run started.
    pub fn add(&mut self, folder: &Path, now: &str, at_start: &str) {
        let at_start = (at_start != now).then(|| compile(at_start));
        self.0.push(Arc::new(RuleFile { folder: folder.to_owned(), now: compile(now), at_start }));
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> bool {
        self.decide(path, is_folder, |file| &file.now)
    }

    pub fn ignored_at_start(&self, path: &Path, is_folder: bool) -> bool {
        self.decide(path, is_folder, |file| file.at_start.as_ref().unwrap_or(&file.now))
    }

    /// The nearest file that has a rule for the path decides.
    fn decide(&self, path: &Path, is_folder: bool, rules_of: fn(&RuleFile) -> &Gitignore) -> bool {
        for file in self.0.iter().rev() {
            let Ok(below) = path.strip_prefix(&file.folder) else { continue };
            let verdict = rules_of(file).matched(below, is_folder);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        false
    }
}

/// Empty if the file is missing, or is a pipe that would never end.
pub fn text_of(file: &Path) -> String {
    if !file.is_file() {
        return String::new();
    }
    let bytes = std::fs::read(file).unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
}

fn compile(rules: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(".");
    let _ = builder.case_insensitive(cfg!(any(windows, target_os = "macos")));
    for line in rules.lines() {
        // Git passes over a rule that it cannot read, and has no `{a,b}`.
        let _ = builder.add_line(None, &line.replace('{', "[{]").replace('}', "[}]"));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
