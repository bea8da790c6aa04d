//! Python's environments, in which an editable install names the original project.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::sys::names;
use crate::tree::copy::moves::{Moves, portable};

/// The folders that a copy stands for, one on each line.
pub const ORIGINALS: &str = "LOOPHOOK_ORIGINAL";

pub const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// The virtual environments in use that have something in `top` installed.
pub fn environments_installed_from(top: &Path) -> Vec<PathBuf> {
    let Ok(probe) = Moves::new(vec![(top.to_owned(), PathBuf::new())]) else { return Vec::new() };
    let names_top = |file: &Path| probe.text(&std::fs::read(file).unwrap_or_default()).is_some();
    let mut environments = environments_in_use();
    environments.retain(|folder| {
        let mut files = walkdir::WalkDir::new(folder).max_depth(4).into_iter().flatten();
        files.any(|file| is_pointer(file.path()) && names_top(file.path()))
    });
    environments
}

/// Those that are active, or whose programs are on the `PATH`.
fn environments_in_use() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).map(|bin| bin.with_file_name(""));
    let active = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os);
    let folders = active.map(PathBuf::from).chain(on_path);
    let folders =
        folders.filter(|folder| folder.is_absolute() && folder.join("pyvenv.cfg").exists());
    // Collecting the components drops a trailing slash.
    folders.map(|folder| folder.components().collect()).collect()
}

/// Whether this file below `top` is one in which installers write absolute paths.
pub fn may_point_back(top: &Path, path: &Path) -> bool {
    let is_in = |name| path.parent().is_some_and(|folder| folder.ends_with(name));
    let is_script = || {
        let environment = path.ancestors().nth(2).unwrap_or(path);
        (is_in("bin") || is_in("Scripts")) && top.join(environment).join("pyvenv.cfg").exists()
    };
    is_pointer(path) || path.ends_with("direct_url.json") || is_script()
}

/// Whether this is one of the files by which an editable install leads to its project.
fn is_pointer(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_finder = name.starts_with('_') && name.ends_with(".py");
    file.parent().is_some_and(|folder| folder.ends_with("site-packages"))
        && (name.ends_with(".pth") || name.ends_with(".egg-link") || is_finder)
}

/// Makes Python import from the copy what is installed from the original. This covers the
/// environments that we cannot find or copy, such as conda's, the system's and the user's own.
pub fn redirect_imports(
    top: &Path,
    to: &Path,
    aside: &Path,
    env: &mut BTreeMap<String, OsString>,
) -> Result<()> {
    let folder = aside.join("python");
    fs_err::create_dir_all(&folder)?;
    fs_err::write(folder.join("sitecustomize.py"), include_str!("sitecustomize.py"))?;
    fs_err::write(folder.join("loophook_installs.py"), include_str!("loophook_installs.py"))?;
    for (name, place) in [(ORIGINALS, top), ("LOOPHOOK_COPY", to)] {
        env.insert(name.into(), names::path(&portable(place)).into());
    }
    let others = env.remove("PYTHONPATH").or_else(|| std::env::var_os("PYTHONPATH"));
    let others = others.iter().filter(|paths| !paths.is_empty()).flat_map(std::env::split_paths);
    env.insert("PYTHONPATH".into(), std::env::join_paths([folder].into_iter().chain(others))?);
    Ok(())
}

/// Another `PYTHONPATH`, behind the folder that [`redirect_imports`] has put first in `own`.
pub fn with_redirection(own: &OsString, other: OsString) -> OsString {
    let folders = std::env::split_paths(own).take(1).chain(std::env::split_paths(&other));
    std::env::join_paths(folders).unwrap_or(other)
}
