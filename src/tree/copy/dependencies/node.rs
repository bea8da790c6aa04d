//! The packages that Node finds above a project.
//!
//! Node looks for `node_modules` in every folder from a file up to the root. A worktree in
//! `.claude/worktrees` thus uses the packages of the checkout around it, and has none itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::tree::listing::Listing;

pub const PACKAGES: &str = "node_modules";

/// The `node_modules` folders above `top`, nearest first.
pub fn folders_above(top: &Path) -> Vec<PathBuf> {
    // What is copied into a linked folder would be written to wherever the link leads.
    if top.join(PACKAGES).is_symlink() {
        return Vec::new();
    }
    let folders = top.ancestors().skip(1).map(|folder| folder.join(PACKAGES));
    folders.filter(|folder| folder.is_dir()).collect()
}

/// Drops from the files of a `node_modules` the packages that a `nearer` one has, which hide them.
pub fn drop_hidden(files: &mut Listing, nearer: &[PathBuf]) {
    let mut packages: BTreeSet<_> = files.keys().map(|path| package_of(path)).collect();
    packages.retain(|package| {
        nearer.iter().all(|folder| folder.join(package).symlink_metadata().is_err())
    });
    files.retain(|path, _| packages.contains(&package_of(path)));
}

/// A scope such as `@types`, the programs in `.bin` and pnpm's store each hold many packages.
fn package_of(path: &Path) -> PathBuf {
    let first = path.iter().next().unwrap_or_default().to_string_lossy();
    let holds_many = first.starts_with('@') || first == ".bin" || first == ".pnpm";
    path.iter().take(if holds_many { 2 } else { 1 }).collect()
}
