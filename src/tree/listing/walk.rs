//! Walking a project. This runs at every stop, so it reads each folder once and starts no process.

use std::ffi::OsString;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};

use super::rules::{self, Rules};
use super::stamp::{Kind, Stamp};
use super::watching::{self, Watching};
use super::{tools, tracking};
use crate::model::snapshots::Origin;
use crate::sys::{files, names, parallel};

const MAX_FILES: usize = 1_000_000;

/// Files, links and folders, by their path from the listed folder.
pub type Listing = HashMap<PathBuf, Stamp>;

#[derive(Clone, Copy)]
pub struct Walk<'a> {
    pub top: &'a Path,
    pub excludes: &'a str,
    /// Such a path is listed whatever ignores it. The folders above it must be known too.
    pub is_known: &'a (dyn Fn(&Path) -> bool + Sync),
    /// Such a path is not listed, even if it is known.
    pub skip: &'a [PathBuf],
}

pub struct Survey {
    /// The project's own files, each once. None of them lies behind a link.
    pub files: Vec<(PathBuf, Stamp)>,
    /// The other files that are watched. For a link, the stamp is that of its target.
    pub watched: HashMap<PathBuf, (Origin, Stamp)>,
}

/// How the walk treats a path that is not known.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Listed,
    /// An ignored file that is watched, or an ignored folder that is searched for such files.
    Watched,
    /// It lies behind a link to a folder of tests, where every file is watched.
    BehindLink,
    LeftOut,
}

struct Folder {
    path: PathBuf,
    standing: Standing,
    rules: Rules,
}

/// What one folder adds to the survey.
#[derive(Default)]
struct Contents {
    files: Vec<(PathBuf, Stamp)>,
    watched: Vec<(PathBuf, (Origin, Stamp))>,
    /// The folders in it, which are yet to be read.
    folders: Vec<Folder>,
}

impl<'a> Walk<'a> {
    pub fn new(top: &'a Path, excludes: &'a str) -> Self {
        Self { top, excludes, is_known: &|_| false, skip: &[] }
    }

    pub fn list(&self) -> Result<Listing> {
        Ok(Listing::from_iter(self.survey(&Watching::default())?.files))
    }

    /// Lists the project, and finds the watched files on the same walk.
    pub fn survey(&self, watching: &Watching) -> Result<Survey> {
        // A folder further down may vanish or be unreadable, but the project itself must be there.
        fs_err::metadata(self.top)?;
        let mut rules = Rules::default();
        rules.add(Path::new(""), self.excludes, self.excludes);
        let mut level = vec![Folder { path: PathBuf::new(), standing: Standing::Listed, rules }];
        let (mut files, mut watched) = (Vec::new(), HashMap::default());
        while !level.is_empty() {
            let read = parallel::map(&level, |folder| self.read(folder, watching));
            level.clear();
            for contents in read {
                files.extend(contents.files);
                watched.extend(contents.watched);
                level.extend(contents.folders);
            }
            ensure!(
                files.len() + watched.len() <= MAX_FILES,
                "{} holds more than {MAX_FILES} files that are not ignored; add some to .gitignore",
                self.top.display()
            );
        }
        ensure!(!files.is_empty(), "cannot read the folder {}", self.top.display());
        let mut unlisted: HashSet<_> =
            watching.single_files().map(|name| names::path(name)).collect();
        for (path, stamp) in &files {
            if stamp.kind == Kind::File {
                unlisted.remove(path);
            }
        }
        for path in unlisted {
            if let Some(stamp) = stamp_of_target(&self.top.join(&path)) {
                let origin = watching::origin_of(self.top, &path);
                watched.entry(path).or_insert((origin, stamp));
            }
        }
        Ok(Survey { files, watched })
    }

    fn read(&self, folder: &Folder, watching: &Watching) -> Contents {
        let mut contents = Contents::default();
        let place = self.top.join(&folder.path);
        let Ok(entries) = std::fs::read_dir(&place) else { return contents };
        let entries: Vec<_> = entries.flatten().map(|entry| (entry.file_name(), entry)).collect();
        let has = |name: &str| entries.iter().any(|(there, _)| there == name);
        let standing = self.standing_once_opened(folder, &entries, watching);
        let is_behind_link = folder.standing == Standing::BehindLink;
        let is_known = |path: &Path| !is_behind_link && (self.is_known)(path);
        if standing == Standing::Listed || is_known(&folder.path) {
            contents.files.push((folder.path.clone(), Stamp::FOLDER));
        } else if standing == Standing::LeftOut && !watching.leads_to_named_folder(&folder.path) {
            return contents;
        }
        let mut rules = folder.rules.clone();
        if standing == Standing::Listed && has(".gitignore") {
            let text = rules::text_of(&place.join(".gitignore"));
            let at_start =
                if watching.searches() { watching.rules_at_start(&folder.path) } else { &text };
            rules.add(&folder.path, &text, at_start);
        }
        let here = Folder { path: folder.path.clone(), standing, rules };

        for (name, entry) in &entries {
            let path = here.path.join(name);
            if name.eq_ignore_ascii_case(".git") || self.skip.contains(&path) {
                continue;
            }
            let name = name.to_str().unwrap_or_default();
            let Ok(kind) = entry.file_type() else { continue };
            if kind.is_dir() {
                let standing = here.standing_of_folder(&path, name, watching);
                if standing != Standing::LeftOut
                    || is_known(&path)
                    || watching.leads_to_named_folder(&path)
                {
                    contents.folders.push(Folder { path, standing, rules: here.rules.clone() });
                }
                continue;
            }
            if kind.is_symlink() && watching.searches() {
                self.follow(&here, &path, name, watching, &mut contents);
            }
            let standing = if is_known(&path) {
                Standing::Listed
            } else if tools::is_tool_file(&path, name, has) {
                Standing::LeftOut
            } else {
                here.standing_of_file(&path, name, watching)
            };
            contents.add(path, entry, standing);
        }
        contents
    }

    /// What a folder holds may show that it is a tool's, or another worktree.
    fn standing_once_opened(
        &self,
        folder: &Folder,
        entries: &[(OsString, DirEntry)],
        watching: &Watching,
    ) -> Standing {
        if folder.path.as_os_str().is_empty() || folder.standing == Standing::LeftOut {
            return folder.standing;
        }
        let has = |name: &str| entries.iter().any(|(there, _)| there == name);
        let place = self.top.join(&folder.path);
        let is_worktree = has(".git") && tracking::is_worktree(&place);
        if !tools::is_filled_by_tool(&place, has) && !is_worktree {
            return folder.standing;
        }
        // Otherwise an empty `pyvenv.cfg` among the tests would hide a new `conftest.py` there.
        let is_own_code = |(name, _): &(OsString, DirEntry)| {
            let path = folder.path.join(name);
            (self.is_known)(&path) && watching.wants_file(&path, &name.to_string_lossy())
        };
        if entries.iter().any(is_own_code) || watching.leads_to_named_folder(&folder.path) {
            return Standing::Watched;
        }
        Standing::LeftOut
    }

    /// Watches what a link leads to, if that may be a test or a setting.
    fn follow(
        &self,
        here: &Folder,
        link: &Path,
        name: &str,
        watching: &Watching,
        to: &mut Contents,
    ) {
        if here.standing == Standing::LeftOut || tools::is_tool_folder(link, name) {
            return;
        }
        let place = self.top.join(link);
        let is_behind_link = here.standing == Standing::BehindLink;
        let is_wanted = is_behind_link || watching.wants_folder(link);
        if let Some(stamp) = stamp_of_target(&place) {
            if is_wanted || watching.wants_file(link, name) {
                let origin = if is_behind_link { Origin::Outside } else { Origin::Linked };
                to.watched.push((link.to_owned(), (origin, stamp)));
            }
            return;
        }
        // Following a second link, or one that leads upwards, could go round in a circle.
        let leads_up = || files::real(&self.top.join(&here.path)).starts_with(files::real(&place));
        if (is_wanted || watching.leads_to_named_folder(link)) && !is_behind_link && !leads_up() {
            let (path, rules) = (link.to_owned(), Rules::default());
            to.folders.push(Folder { path, standing: Standing::BehindLink, rules });
        }
    }
}

impl Folder {
    fn standing_of_folder(&self, path: &Path, name: &str, watching: &Watching) -> Standing {
        if tools::is_tool_folder(path, name) {
            return Standing::LeftOut;
        }
        let is_hidden = name.starts_with('.');
        let is_searched = match self.standing {
            Standing::Listed if !self.rules.ignore(path, true) => return Standing::Listed,
            Standing::BehindLink if !is_hidden => return Standing::BehindLink,
            Standing::BehindLink => return Standing::LeftOut,
            // A rule that is added during the run must hide nothing. Hidden folders are caches.
            Standing::Listed if !is_hidden && !self.rules.ignored_at_start(path, true) => true,
            Standing::Watched if !is_hidden => true,
            Standing::Listed | Standing::Watched if is_hidden => {
                watching.wants_folder(name.as_ref())
            }
            Standing::Listed | Standing::Watched => watching.wants_folder(path),
            Standing::LeftOut => false,
        };
        if is_searched || watching.is_named_folder(path) {
            Standing::Watched
        } else {
            Standing::LeftOut
        }
    }

    fn standing_of_file(&self, path: &Path, name: &str, watching: &Watching) -> Standing {
        let is_watched = match self.standing {
            Standing::Listed if !self.rules.ignore(path, false) => return Standing::Listed,
            Standing::Listed => {
                watching.wants_file(path, name) || !self.rules.ignored_at_start(path, false)
            }
            Standing::Watched => watching.wants_file(path, name),
            Standing::BehindLink | Standing::LeftOut => return self.standing,
        };
        if is_watched { Standing::Watched } else { Standing::LeftOut }
    }
}

impl Contents {
    fn add(&mut self, path: PathBuf, entry: &DirEntry, standing: Standing) {
        let origin = match standing {
            Standing::LeftOut => return,
            Standing::Listed => Origin::Project,
            Standing::Watched => Origin::Ignored,
            Standing::BehindLink => Origin::Outside,
        };
        let Some(stamp) = entry.metadata().ok().as_ref().and_then(Stamp::of) else { return };
        if origin == Origin::Project {
            self.files.push((path, stamp));
        } else if stamp.kind == Kind::File {
            self.watched.push((path, (origin, stamp)));
        }
    }
}

/// `None` unless the path leads to a regular file.
fn stamp_of_target(path: &Path) -> Option<Stamp> {
    Stamp::of(&path.metadata().ok()?).filter(|stamp| stamp.kind == Kind::File)
}
