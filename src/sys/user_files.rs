//! The one way to replace or delete files of the user's: never outside the project, and never
//! without a copy of what was there.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::files;

/// What a path is to be.
pub enum Entry<'a> {
    /// A file that is there keeps its permissions, but for the right to run it.
    File {
        content: &'a [u8],
        is_executable: Option<bool>,
        mode_if_new: Option<u32>,
    },
    Link(&'a Path),
}

pub struct UserFiles {
    root: PathBuf,
    /// The folder for the copies gets this name and a random ending.
    stem: PathBuf,
    saved: Option<PathBuf>,
}

impl UserFiles {
    pub fn new(root: &Path, stem: PathBuf) -> Result<Self> {
        Ok(Self { root: files::canonical(root)?, stem, saved: None })
    }

    /// The private folder that holds what has been replaced, if anything has.
    pub fn saved(&self) -> Option<&Path> {
        self.saved.as_deref()
    }

    /// Writes the file that `path` leads to. Links are followed as long as they stay in the project.
    pub fn write(&mut self, path: &Path, content: &[u8]) -> Result<()> {
        let real = files::resolve(&self.root.join(path));
        let inside = real.strip_prefix(&self.root).ok().filter(|inside| is_inside(inside));
        let inside = inside.with_context(|| outside(path))?;
        match files::if_present(fs_err::read(&real))? {
            Some(old) if old == content => Ok(()),
            _ => self.put(inside, Entry::File { content, is_executable: None, mode_if_new: None }),
        }
    }

    /// Makes `path` itself the entry. No link is followed: whatever is in the way is replaced.
    pub fn put(&mut self, path: &Path, entry: Entry) -> Result<()> {
        ensure!(is_inside(path), outside(path));
        match (self.obstacle_to(path), self.kind_of(path)) {
            (Some(obstacle), _) => self.remove(obstacle)?,
            (None, Some(kind)) if kind.is_dir() => self.remove(path)?,
            (None, Some(_)) => self.save(path)?,
            (None, None) => {}
        }
        let target = self.root.join(path);
        create(&target, &entry).with_context(|| format!("cannot write {}", target.display()))
    }

    /// Deletes a file, and the folders that this leaves empty, but for those in `kept_folders`.
    pub fn remove_file(&mut self, path: &Path, kept_folders: &BTreeSet<PathBuf>) -> Result<()> {
        ensure!(is_inside(path), outside(path));
        if self.obstacle_to(path).is_some() || self.kind_of(path).is_none() {
            return Ok(());
        }
        self.remove(path)?;
        for folder in path.ancestors().skip(1).filter(|folder| folder.file_name().is_some()) {
            if kept_folders.contains(folder) || std::fs::remove_dir(self.root.join(folder)).is_err()
            {
                break;
            }
        }
        Ok(())
    }

    /// On a volume that ignores case, a file that is written as `Utils/a.js` may land in a folder
    /// named `utils`. This renames whatever lies on these paths to the spelling that they have.
    pub fn spell_exactly(&self, paths: impl Iterator<Item = PathBuf>) -> Result<()> {
        let mut by_folder = BTreeMap::<PathBuf, BTreeSet<_>>::new();
        for path in paths {
            for part in path.ancestors() {
                if let Some((folder, name)) = part.parent().zip(part.file_name()) {
                    by_folder.entry(self.root.join(folder)).or_default().insert(name.to_owned());
                }
            }
        }
        for (folder, wanted) in by_folder {
            let entries = fs_err::read_dir(&folder)?.map(|entry| Ok(entry?.file_name()));
            let present: BTreeSet<_> = entries.collect::<io::Result<_>>()?;
            let folded = |name: &std::ffi::OsStr| name.to_string_lossy().to_lowercase();
            for name in wanted.difference(&present) {
                let Some(other) = present.iter().find(|other| folded(other) == folded(name)) else {
                    continue;
                };
                // Some systems do nothing when asked to rename a file to what they take for itself.
                let aside = files::draft_for(&folder.join(name), |aside| {
                    std::fs::rename(folder.join(other), aside)
                })?;
                fs_err::rename(aside.into_temp_path().keep()?, folder.join(name))?;
            }
        }
        Ok(())
    }

    fn kind_of(&self, path: &Path) -> Option<std::fs::FileType> {
        Some(self.root.join(path).symlink_metadata().ok()?.file_type())
    }

    /// The outermost file or link that stands where `path` needs a folder.
    fn obstacle_to<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        let is_no_folder = |above: &&Path| self.kind_of(above).is_some_and(|kind| !kind.is_dir());
        path.ancestors().skip(1).filter(is_no_folder).last()
    }

    fn remove(&mut self, path: &Path) -> Result<()> {
        self.save(path)?;
        Ok(files::remove(&self.root.join(path))?)
    }

    /// Keeps a copy of what is at `path`, for a caller that changes it in its own way.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        let saved = match self.saved.take() {
            Some(folder) => folder,
            None => {
                let (all, name) = (self.stem.with_file_name(""), self.stem.file_name());
                files::make_private(&all)?;
                let mut builder = tempfile::Builder::new();
                let folder = builder.prefix(name.unwrap_or_default()).tempdir_in(all)?.keep();
                files::make_private(&folder)?;
                folder
            }
        };
        let copy = self.saved.insert(saved).join(path);
        // The first copy is the user's own.
        match copy.symlink_metadata() {
            Ok(there) if !there.is_dir() => Ok(()),
            _ => copy_tree(&self.root.join(path), &copy),
        }
    }
}

fn is_inside(path: &Path) -> bool {
    let is_plain =
        |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    path.file_name().is_some() && path.components().all(is_plain)
}

fn outside(path: &Path) -> String {
    format!("{} leads outside the project's files; choose a path among them", path.display())
}

/// Copies a file, a link or a folder.
fn copy_tree(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to.parent().unwrap_or(to))?;
    for entry in walkdir::WalkDir::new(from).follow_root_links(false) {
        let entry = entry?;
        let copy: PathBuf = to.iter().chain(entry.path().strip_prefix(from)?).collect();
        if entry.file_type().is_symlink() {
            files::symlink(&fs_err::read_link(entry.path())?, &copy)?;
        } else if entry.file_type().is_dir() {
            fs_err::create_dir_all(copy)?;
        } else if entry.file_type().is_file() {
            fs_err::copy(entry.path(), copy)?;
        }
    }
    Ok(())
}

/// Takes the place of a file or a link in one step.
fn create(target: &Path, entry: &Entry) -> io::Result<()> {
    let draft = match *entry {
        Entry::File { content, is_executable, mode_if_new } => {
            let mut draft = files::draft_for(target, |path| std::fs::File::create_new(path))?;
            let old = target.symlink_metadata().ok().filter(|old| old.is_file());
            set_mode(draft.as_file(), old, is_executable, mode_if_new)?;
            draft.write_all(content)?;
            draft.into_temp_path()
        }
        Entry::Link(to) => {
            files::draft_for(target, |path| files::symlink(to, path))?.into_temp_path()
        }
    };
    files::swap_in(draft, target)
}

#[cfg(unix)]
fn set_mode(
    file: &std::fs::File,
    old: Option<std::fs::Metadata>,
    is_executable: Option<bool>,
    if_new: Option<u32>,
) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    let mode = old.map(|old| old.mode()).or(if_new).unwrap_or(file.metadata()?.mode());
    file.set_permissions(PermissionsExt::from_mode(match is_executable {
        Some(true) if mode & 0o100 == 0 => mode | (mode & 0o444) >> 2,
        Some(false) if mode & 0o100 != 0 => mode & !0o111,
        _ => mode,
    }))
}

#[cfg(not(unix))]
fn set_mode(
    _: &std::fs::File,
    _: Option<std::fs::Metadata>,
    _: Option<bool>,
    _: Option<u32>,
) -> io::Result<()> {
    Ok(())
}
