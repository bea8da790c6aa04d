//! The JUnit files that a check writes. Only those that this very run wrote are evidence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use globset::GlobBuilder;

const MAX_BYTES: u64 = 32 << 20;

pub struct Reports<'a> {
    root: &'a Path,
    /// A file, a folder of `.xml` files, or a glob.
    pattern: &'a str,
    before: BTreeMap<PathBuf, (Option<SystemTime>, u64)>,
}

impl<'a> Reports<'a> {
    pub fn watch(root: &'a Path, pattern: &'a str) -> Self {
        Self { root, pattern, before: find(root, pattern) }
    }

    /// The reports written since [`Self::watch`], or why there are none.
    pub fn fresh(self) -> Result<Vec<String>, String> {
        let Self { root, pattern, before } = self;
        let mut now = find(root, pattern);
        if now.is_empty() {
            return Err(format!("the check wrote no report at `{pattern}`"));
        }
        now.retain(|path, stamp| before.get(path) != Some(stamp));
        if now.is_empty() {
            return Err(format!("the report `{pattern}` is older than the check"));
        }
        if now.values().map(|(_, size)| size).sum::<u64>() > MAX_BYTES {
            return Err(format!("the report `{pattern}` is larger than {} MB", MAX_BYTES >> 20));
        }
        let read =
            |path| fs_err::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        now.into_keys().map(read).collect::<Result<_, _>>().map_err(|error| error.to_string())
    }
}

fn find(root: &Path, pattern: &str) -> BTreeMap<PathBuf, (Option<SystemTime>, u64)> {
    let literal = match pattern.find(['*', '?', '[', '{']) {
        Some(at) if !root.join(pattern).exists() => {
            pattern[..at].rfind('/').map_or(0, |slash| slash + 1)
        }
        _ => pattern.len(),
    };
    let start = root.join(&pattern[..literal]);
    let glob = &pattern[literal..];
    let files = if start.is_file() {
        vec![start]
    } else {
        let glob = if glob.is_empty() { "**/*.xml" } else { glob };
        let Ok(glob) = GlobBuilder::new(glob).literal_separator(true).build() else {
            return BTreeMap::new();
        };
        let glob = glob.compile_matcher();
        let is_searched = |entry: &walkdir::DirEntry| {
            entry.file_name() != ".git" && entry.file_name() != "node_modules"
        };
        let all = walkdir::WalkDir::new(&start).into_iter().filter_entry(is_searched).flatten();
        let paths = all.map(walkdir::DirEntry::into_path);
        paths
            .filter(|path| path.strip_prefix(&start).is_ok_and(|path| glob.is_match(path)))
            .collect()
    };
    let stamp = |path: PathBuf| {
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((path, (metadata.modified().ok(), metadata.len())))
    };
    files.into_iter().filter_map(stamp).collect()
}
