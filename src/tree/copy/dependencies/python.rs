//! Python's environments, in which an editable install names the original project.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::super::moves::{Moves, portable};

/// The folders that a copy stands for, one on each line.
pub const ORIGINALS: &str = "LOOPHOOK_ORIGINAL";

pub const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// The virtual environments in use that have something in `top` installed.
pub fn environments_installed_from(top: &Path) -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path: Vec<_> = std::env::split_paths(&path).map(|bin| bin.with_file_name("")).collect();
    let active = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(std::env::var_os);
    let probe = Moves::new(vec![(top.to_owned(), PathBuf::new())]).ok();
    let names_top = move |file: &Path| {
        let text = std::fs::read(file).unwrap_or_default();
        probe.as_ref().is_some_and(|probe| probe.text(&text).is_some())
    };
    let folders = active.map(PathBuf::from).chain(on_path).map(|it| it.components().collect());
    folders.filter(move |folder: &PathBuf| {
        let mut files = walkdir::WalkDir::new(folder).max_depth(4).into_iter().flatten();
        folder.is_absolute()
            && folder.join("pyvenv.cfg").exists()
            && files.any(|file| is_pointer(file.path()) && names_top(file.path()))
    })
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

fn is_pointer(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let is_finder = name.starts_with('_') && name.ends_with(".py");
    file.parent().is_some_and(|folder| folder.ends_with("site-packages"))
        && (name.ends_with(".pth") || name.ends_with(".egg-link") || is_finder)
}

/// Covers the environments that we cannot find or copy: conda's, the system's, the user's own.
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
    let places = [(ORIGINALS, top), ("LOOPHOOK_COPY", to)];
    env.extend(
        places.map(|(name, it)| (name.into(), crate::sys::names::path(&portable(it)).into())),
    );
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
