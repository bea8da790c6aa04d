//! The folders beside a project that it depends on by a relative path, such as `../core`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::sys::files;
use crate::tree::listing::{Kind, Listing};

const MANIFESTS: [&str; 7] = [
    "Cargo.toml",
    "go.mod",
    "go.work",
    "package.json",
    "composer.json",
    "pyproject.toml",
    "Gemfile",
];

pub fn named_in(top: &Path, sources: &Listing) -> BTreeSet<PathBuf> {
    let manifests = sources.iter().filter(|(path, stamp)| {
        stamp.kind == Kind::File
            && path.file_name().is_some_and(|name| MANIFESTS.iter().any(|known| name == *known))
    });
    let mut neighbours = BTreeSet::new();
    for manifest in manifests.map(|(path, _)| top.join(path)) {
        let text = std::fs::read_to_string(&manifest).unwrap_or_default();
        let words = text.split(|c: char| c.is_whitespace() || "\"':".contains(c));
        for word in words.filter(|word| word.starts_with("../")) {
            let named = files::tidy(&manifest.with_file_name(word));
            let is_beside = |folder: &&Path| folder.parent() == top.parent() && *folder != top;
            let beside = named.ancestors().find(is_beside);
            neighbours.extend(beside.filter(|folder| folder.is_dir()).map(Path::to_owned));
        }
    }
    neighbours
}
