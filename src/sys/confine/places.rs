//! Where confined commands may write: their own folder, shared temporary folders and caches.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::policy::Policy;
use crate::sys::files;

/// Folders at home of which every entry is some tool's cache.
const CACHE_PARENTS: [&str; 2] = [".cache", "Library/Caches"];

/// Installed environments and toolchains that their tools keep among the caches.
const NOT_CACHES: [&str; 5] =
    ["pypoetry/virtualenvs", "node/corepack", "ms-playwright", "pipx", "rattler/cache/envs"];

/// A tool's own folder, and the caches in it.
struct Tool {
    /// The variable that moves the folder. It is empty if there is none.
    variable: &'static str,
    /// Where the folder is by default, from home.
    folder: &'static str,
    caches: &'static str,
}

/// A version manager's shims count as a cache. It writes them anew after every install, and pyenv
/// and rbenv wait a minute and then fail if they cannot.
const TOOLS: [Tool; 10] = [
    Tool {
        variable: "CARGO_HOME",
        folder: ".cargo",
        caches: "registry git .package-cache .package-cache-mutate .global-cache",
    },
    Tool { variable: "GOPATH", folder: "go", caches: "pkg/mod pkg/sumdb" },
    Tool {
        variable: "GRADLE_USER_HOME",
        folder: ".gradle",
        caches: "caches daemon native notifications workers wrapper .tmp",
    },
    Tool { variable: "PYENV_ROOT", folder: ".pyenv", caches: "shims" },
    Tool { variable: "RBENV_ROOT", folder: ".rbenv", caches: "shims" },
    Tool { variable: "NODENV_ROOT", folder: ".nodenv", caches: "shims" },
    Tool { variable: "ASDF_DATA_DIR", folder: ".asdf", caches: "shims tmp" },
    Tool { variable: "MISE_DATA_DIR", folder: ".local/share/mise", caches: "shims" },
    Tool { variable: "NVM_DIR", folder: ".nvm", caches: ".cache" },
    Tool {
        variable: "",
        folder: "",
        caches: ".npm .pnpm-store .local/share/pnpm/store Library/pnpm/store .yarn/berry/cache \
            .bun/install/cache .ccache .composer/cache .bundle/cache .gem/specs .ivy2/cache \
            .sbt/boot .nuget/packages .pub-cache .hex/packages",
    },
];

pub struct Places {
    /// The user's real home.
    pub home: Option<PathBuf>,
    /// What the commands would get if they were not confined.
    pub variables: BTreeMap<String, OsString>,
    pub caches: Vec<PathBuf>,
    own: PathBuf,
    opened: Vec<PathBuf>,
    protected: Vec<PathBuf>,
}

impl Places {
    pub fn find(policy: &Policy) -> Self {
        let home = std::env::home_dir().and_then(|home| files::canonical(&home).ok());
        let mut variables = home.as_deref().map(go_settings).unwrap_or_default();
        variables.extend(policy.variables());
        let mut places = Self {
            protected: policy.protected.iter().chain(&home).cloned().collect(),
            home,
            variables,
            caches: Vec::new(),
            own: policy.own.clone(),
            opened: policy.opened.clone(),
        };
        places.caches = places.find_caches();
        places
    }

    /// The files and folders that may be written. Each exists, and has its links followed.
    pub fn writable(&self) -> Vec<PathBuf> {
        let mut writable = self.temporary_folders();
        // A folder cannot be opened in part. Where `/tmp` must stay closed, the check in the
        // user's tree has already made the files with fixed names that the tests write there.
        for folder in shared_temporary_folders() {
            if !writable.contains(&folder) {
                writable.extend(plain_files_in(&folder));
            }
        }
        writable.extend(self.caches.iter().filter_map(|cache| files::canonical(cache).ok()));
        writable.extend(self.opened.iter().filter(|path| path.exists()).cloned());
        writable
    }

    pub fn temporary_folders(&self) -> Vec<PathBuf> {
        let mut folders = shared_temporary_folders();
        folders.retain(|folder| !self.holds_protected(folder));
        folders.push(self.own.clone());
        folders
    }

    /// Whether the project, the home or anything else that must stay read-only lies in a folder.
    pub fn holds_protected(&self, folder: &Path) -> bool {
        self.protected.iter().any(|path| path.starts_with(folder))
    }

    fn find_caches(&self) -> Vec<PathBuf> {
        let mut caches = Vec::new();
        let mut parents = Vec::from_iter(self.path_in("XDG_CACHE_HOME"));
        if let Some(home) = &self.home {
            parents.extend(CACHE_PARENTS.map(|folder| home.join(folder)));
            for tool in TOOLS {
                let folder = self.path_in(tool.variable).unwrap_or_else(|| home.join(tool.folder));
                caches.extend(tool.caches.split_whitespace().map(|cache| folder.join(cache)));
            }
        }
        for parent in parents {
            let excluded = NOT_CACHES.map(|folder| parent.join(folder));
            add_entries_except(&parent, &excluded, &mut caches);
        }
        // Such as `GOCACHE`, `UV_CACHE_DIR`, `npm_config_cache` and `PYTHONPYCACHEPREFIX`.
        let names = self.variables.keys().filter(|name| *name != "XDG_CACHE_HOME");
        let names = names.filter(|name| name.to_uppercase().contains("CACHE"));
        caches.extend(names.filter_map(|name| self.path_in(name)));
        caches.retain(|cache| self.may_be_cache(cache));
        caches
    }

    fn may_be_cache(&self, path: &Path) -> bool {
        let Ok(real) = files::canonical(path) else { return false };
        let mut projects = self.protected.iter().filter(|path| Some(*path) != self.home.as_ref());
        let is_in_project = projects.any(|project| real.starts_with(project));
        !is_in_project && !self.holds_protected(&real) && !real.join("pyvenv.cfg").exists()
    }

    /// The absolute path that a variable holds.
    fn path_in(&self, variable: &str) -> Option<PathBuf> {
        let path = std::env::split_paths(self.variables.get(variable)?).next()?;
        path.is_absolute().then_some(path)
    }
}

/// Go keeps what `go env -w` has set in a file, and reads it as if it were variables.
fn go_settings(home: &Path) -> BTreeMap<String, OsString> {
    let files = [".config/go/env", "Library/Application Support/go/env"];
    let text = files.iter().find_map(|file| std::fs::read_to_string(home.join(file)).ok());
    let settings =
        text.iter().flat_map(|text| text.lines()).filter_map(|line| line.split_once('='));
    settings.map(|(name, value)| (name.to_owned(), value.into())).collect()
}

/// Those that programs use whatever `TMPDIR` says.
fn shared_temporary_folders() -> Vec<PathBuf> {
    let mut folders = Vec::from(["/tmp", "/dev/shm", "/dev/mqueue"].map(PathBuf::from));
    // Apple's tools ask the system for the user's temporary and cache folders, which are siblings.
    let users = std::env::temp_dir();
    if cfg!(target_os = "macos") && users.ends_with("T") {
        folders.extend([users.with_file_name("C"), users]);
    }
    folders.iter().filter_map(|folder| files::canonical(folder).ok()).collect()
}

fn entries(folder: &Path) -> impl Iterator<Item = std::fs::DirEntry> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten()
}

fn plain_files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let files = entries(folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
    files.map(|entry| entry.path())
}

/// Adds paths that together cover all that is in `folder`, apart from the `excluded` paths.
fn add_entries_except(folder: &Path, excluded: &[PathBuf], paths: &mut Vec<PathBuf>) {
    for path in entries(folder).map(|entry| entry.path()) {
        if !excluded.iter().any(|inner| inner.starts_with(&path) && inner.exists()) {
            paths.push(path);
        } else if !excluded.contains(&path) {
            add_entries_except(&path, excluded, paths);
        }
    }
}
