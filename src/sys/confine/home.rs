//! A home for confined commands, which looks like the user's but can be changed without harm.
//!
//! The check has run in the user's tree before any trial, so a folder that the tests make at home
//! is in the real home already, and the tests will write to it again. Small entries are therefore
//! copied. Toolchains, credentials and whatever is large are linked, which makes them read-only.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;

use super::places::Places;
use super::policy::Policy;
use crate::sys::files;

/// The most that is copied of one entry, and of the whole home.
const ENTRY_LIMIT: Size = Size { files: 100, bytes: 8 << 20 };
const HOME_LIMIT: Size = Size { files: 1000, bytes: 32 << 20 };

/// A large folder with more entries than this is linked as a whole.
const MAX_ENTRIES_TO_SPLIT: usize = 300;

/// Folders in which many programs each make a folder of their own.
const SHARED: &str = ".cache,.config,.local,.local/share,.local/state,Library,\
    Library/Application Support,Library/Caches,Library/Logs";

/// These name their own location in their files, so only the original works.
const TOOLCHAINS: &str = ".asdf,.bun,.cargo,.conda,.deno,.dotnet,.gem,.ghcup,.gradle,.jenv,\
    .local/bin,.local/lib,.local/pipx,.local/share/fnm,.local/share/gem,.local/share/mise,\
    .local/share/pipx,.local/share/pnpm,.local/share/uv,.m2,.nodenv,.nvm,.opam,.pyenv,.rbenv,\
    .rustup,.rvm,.sdkman,.volta,bin,go,node_modules,sdk";

/// These are not even looked into. They hold credentials or the user's documents, and macOS asks
/// the user before it lets a program list some of them.
const PRIVATE: &str = ".aws,.azure,.claude,.claude.json,.codex,.config/gcloud,.config/gh,.docker,\
    .gemini,.git-credentials,.gnupg,.kube,.netrc,.npmrc,.password-store,.pgpass,.pypirc,.ssh,\
    .local/share/keyrings,.Trash,Desktop,Documents,Downloads,Dropbox,Movies,Music,OneDrive,\
    Pictures,Videos,AppData";

/// Cargo and Go put these paths into the keys of their caches. If the paths changed with `HOME`,
/// every trial would build all dependencies again.
const PINNED: [(&str, &str); 3] =
    [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("GOMODCACHE", "go/pkg/mod")];

#[derive(Clone, Copy, Default)]
struct Size {
    files: usize,
    bytes: u64,
}

impl Size {
    fn plus(self, other: Self) -> Self {
        Self { files: self.files + other.files, bytes: self.bytes + other.bytes }
    }

    fn exceeds(self, limit: Self) -> bool {
        self.files > limit.files || self.bytes > limit.bytes
    }
}

/// An entry of the real home that is small enough to copy.
struct Small {
    path: PathBuf,
    size: Size,
    last_changed: SystemTime,
}

struct Builder<'a> {
    real: &'a Path,
    own: PathBuf,
    policy: &'a Policy,
    places: &'a Places,
    /// Whether the system keeps a command from writing through a link.
    is_enforced: bool,
    small: Vec<Small>,
}

/// Makes the home, and gives the variables that lead to it.
pub fn make(
    policy: &Policy,
    places: &Places,
    is_enforced: bool,
) -> Result<BTreeMap<String, OsString>> {
    let own = policy.own.join("home");
    files::make_private(&own)?;
    let mut env = BTreeMap::from([("HOME".to_owned(), own.clone().into())]);
    if cfg!(windows) {
        env.insert("USERPROFILE".into(), own.clone().into());
    }
    let Some(real) = &places.home else { return Ok(env) };
    // A project that is the home itself, as a repository of dotfiles is, has been copied already.
    let is_copied = policy.env.contains_key("HOME") && policy.protected.contains(real);
    if is_copied || policy.opened.iter().any(|path| real.starts_with(path)) {
        return Ok(BTreeMap::new());
    }
    let mut builder = Builder { real, own, policy, places, is_enforced, small: Vec::new() };
    builder.split(Path::new(""))?;
    builder.copy_newest();
    env.extend(builder.variables());
    Ok(env)
}

impl Builder<'_> {
    /// Makes a real folder, and decides on each entry of the original. Paths start at home.
    fn split(&mut self, folder: &Path) -> Result<()> {
        fs_err::create_dir_all(self.own.join(folder))?;
        for entry in std::fs::read_dir(self.real.join(folder)).into_iter().flatten().flatten() {
            self.add(folder.join(entry.file_name()))?;
        }
        Ok(())
    }

    fn add(&mut self, path: PathBuf) -> Result<()> {
        let original = self.real.join(&path);
        let target = files::real(&original);
        let is_opened = self.policy.opened.iter().any(|opened| target.starts_with(opened));
        let holds_opened = self.policy.opened.iter().any(|opened| opened.starts_with(&target));
        let is_in_library = path.parent() == Some(Path::new("Library"));
        if is_opened || is_listed(TOOLCHAINS, &path) {
            self.link(&path);
        } else if original.is_dir() && (is_listed(SHARED, &path) || holds_opened) {
            self.split(&path)?;
        } else if is_listed(PRIVATE, &path) || is_in_library || self.is_foreign(&target) {
            self.link_if_harmless(&path);
        } else if let Some(small) = self.measure(&path) {
            self.small.push(small);
        } else if self.is_worth_splitting(&path) {
            self.split(&path)?;
        } else {
            self.link_if_harmless(&path);
        }
        Ok(())
    }

    /// Whether it is a project or an installed environment, or holds our own folders.
    fn is_foreign(&self, target: &Path) -> bool {
        self.places.holds_protected(target)
            || self.policy.own.starts_with(target)
            || [".git", "pyvenv.cfg", "conda-meta"].iter().any(|name| target.join(name).exists())
    }

    /// `None` if the entry is too large to copy, or is neither a file nor a folder.
    fn measure(&self, path: &Path) -> Option<Small> {
        let original = self.real.join(path);
        if !original.is_file() && !original.is_dir() {
            return None;
        }
        let (mut size, mut last_changed) = (Size::default(), SystemTime::UNIX_EPOCH);
        for entry in walkdir::WalkDir::new(original).same_file_system(true) {
            let metadata = entry.ok()?.metadata().ok()?;
            size = size.plus(Size { files: 1, bytes: metadata.len() });
            last_changed = last_changed.max(metadata.modified().ok()?);
            if size.exceeds(ENTRY_LIMIT) {
                return None;
            }
        }
        Some(Small { path: path.to_owned(), size, last_changed })
    }

    /// A program's own hidden folder is split one level further, so that the tests can add to it.
    /// A cache needs no splitting, since it may be written through its link.
    fn is_worth_splitting(&self, path: &Path) -> bool {
        let is_programs_own = match path.parent() {
            Some(parent) if parent != Path::new("") => is_listed(SHARED, parent),
            _ => path.to_string_lossy().starts_with('.'),
        };
        let original = self.real.join(path);
        is_programs_own
            && !self.places.caches.contains(&original)
            && std::fs::read_dir(&original)
                .is_ok_and(|mut entries| entries.nth(MAX_ENTRIES_TO_SPLIT).is_none())
    }

    /// The newest come first, since what the tests write was written a moment ago.
    fn copy_newest(&mut self) {
        self.small.sort_by_key(|small| std::cmp::Reverse(small.last_changed));
        let mut copied = Size::default();
        for small in &self.small {
            if copied.plus(small.size).exceeds(HOME_LIMIT) {
                self.link_if_harmless(&small.path);
            } else {
                copied = copied.plus(small.size);
                self.copy(&small.path);
            }
        }
    }

    /// Other programs change the home meanwhile, so a file that cannot be copied is left out.
    fn copy(&self, path: &Path) {
        for entry in walkdir::WalkDir::new(self.real.join(path)).into_iter().flatten() {
            let Ok(path) = entry.path().strip_prefix(self.real) else { continue };
            let is_followed = entry.depth() == 0 || !entry.path_is_symlink();
            if is_followed && entry.path().is_dir() {
                let _ = files::make_private(&self.own.join(path));
            } else if is_followed && entry.path().is_file() {
                let _ = std::fs::copy(entry.path(), self.own.join(path));
            } else {
                self.link_if_harmless(path);
            }
        }
    }

    /// Where nothing is enforced, a link would let a command delete the user's files.
    fn link_if_harmless(&self, path: &Path) {
        if self.is_enforced || self.places.caches.contains(&self.real.join(path)) {
            self.link(path);
        }
    }

    /// Windows lets only some users make links. The others do without.
    fn link(&self, path: &Path) {
        let _ = files::symlink(&self.real.join(path), &self.own.join(path));
    }

    /// A variable such as `XDG_CONFIG_HOME` follows its folder into the new home.
    fn variables(&self) -> BTreeMap<String, OsString> {
        let mut env = BTreeMap::new();
        for (name, value) in &self.places.variables {
            if let Some(moved) = self.moved(Path::new(value))
                && !name.starts_with("LOOPHOOK_")
                && !name.ends_with("PATH")
            {
                env.insert(name.clone(), moved.into());
            }
        }
        for (name, folder) in PINNED {
            let is_chosen = self.places.variables.contains_key(name)
                || (name == "GOMODCACHE" && self.places.variables.contains_key("GOPATH"));
            if !is_chosen && self.real.join(folder).is_dir() {
                env.insert(name.into(), self.real.join(folder).into());
            }
        }
        env
    }

    /// Where a path in the real home is in the new one. `None` if it only leads back there.
    fn moved(&self, path: &Path) -> Option<PathBuf> {
        if !path.is_absolute() {
            return None;
        }
        let spelling = std::env::home_dir()?;
        let inside = path.strip_prefix(spelling).or_else(|_| path.strip_prefix(self.real)).ok()?;
        let moved = self.own.join(inside).components().collect::<PathBuf>();
        let is_left_out = path.exists() && !moved.exists();
        (!is_left_out && files::resolve(&moved).starts_with(&self.own)).then_some(moved)
    }
}

fn is_listed(list: &str, path: &Path) -> bool {
    list.split(',').any(|listed| path == Path::new(listed))
}
