//! Copies of the user's files that loophook has replaced. Nothing prunes them.

use std::path::Path;

use anyhow::Result;

use crate::sys::console;
use crate::sys::files::canonical;
use crate::sys::user_files::UserFiles;

/// The files below `root`. Their copies go to a folder whose name starts with `label`.
pub fn files_of(root: &Path, label: &str) -> Result<UserFiles> {
    UserFiles::new(root, super::home()?.join("saved").join(format!("{label}-")))
}

/// Writes a file for a person at a terminal, and tells them where the one before it went. The
/// folder is their choice, wherever it lies, but no link may lead out of it.
pub fn replace(path: &Path, content: &str) -> Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.with_file_name("");
    fs_err::create_dir_all(&folder)?;
    let mut files = files_of(&folder, "replaced")?;
    files.write(&path, content.as_bytes())?;
    say_where(&files);
    Ok(())
}

/// Copies the file that `path` leads to before it is edited, and says where the copy is.
pub fn keep_copy(path: &Path) -> Result<()> {
    let file = canonical(path)?;
    let mut files = files_of(&file.with_file_name(""), "replaced")?;
    files.save(Path::new(file.file_name().unwrap_or_default()))?;
    say_where(&files);
    Ok(())
}

fn say_where(files: &UserFiles) {
    if let Some(saved) = files.saved() {
        console::note(format_args!("What was there before is saved in {}", saved.display()));
    }
}
