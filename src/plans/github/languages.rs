//! The steps that give a job the project's languages, at the versions that its files name.
//!
//! Rust needs none, since GitHub's machines have rustup, which reads `rust-toolchain.toml`. The
//! actions' caches are off: they are saved at the end of a job, when an agent has had its hands
//! on them, and the repository's other workflows would restore them.

use std::path::Path;

use crate::check::detect;
use crate::sys::files::TextFile;
use crate::sys::names;

struct SetupAction {
    /// As in `actions/setup-node` and `node-version`.
    name: &'static str,
    /// The action's commit and version.
    pin: &'static str,
    manifests: &'static str,
    /// Files that may give the version, each with a text that it has if it does.
    version_files: &'static [(&'static str, &'static str)],
    otherwise: &'static str,
    inputs: &'static [&'static str],
}

const LANGUAGES: [SetupAction; 4] = [
    SetupAction {
        name: "node",
        pin: "6044e13b5dc448c55e2357c09f80417699197238 # v6.2.0",
        manifests: "package.json",
        version_files: &[
            (".nvmrc", ""),
            (".node-version", ""),
            (".tool-versions", "nodejs "),
            ("package.json", "\"node\":"),
        ],
        otherwise: "lts/*",
        inputs: &["package-manager-cache: false"],
    },
    SetupAction {
        name: "python",
        pin: "a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0",
        manifests: "pyproject.toml setup.py setup.cfg requirements.txt Pipfile",
        version_files: &[
            (".python-version", ""),
            (".tool-versions", "python "),
            ("pyproject.toml", "requires-python"),
        ],
        otherwise: "3.x",
        inputs: &[],
    },
    SetupAction {
        name: "go",
        pin: "7a3fe6cf4cb3a834922a1244abfce67bcef6a0c5 # v6.2.0",
        manifests: "go.mod go.work",
        version_files: &[("go.work", "go "), ("go.mod", "go ")],
        otherwise: "stable",
        inputs: &["cache: false"],
    },
    SetupAction {
        name: "java",
        pin: "be666c2fcd27ec809703dec50e508c2fdc7f6654 # v5.2.0",
        manifests: "pom.xml build.gradle build.gradle.kts",
        version_files: &[(".java-version", ""), (".tool-versions", "java ")],
        otherwise: "21",
        inputs: &["distribution: temurin"],
    },
];

const COREPACK: &str = "
      - name: Enable pnpm and Yarn
        run: |
          command -v corepack || npm install --global corepack
          corepack enable";

/// As YAML, indented for a job.
pub fn steps(root: &Path) -> String {
    let mut folders: Vec<_> = detect::folders(root).collect();
    folders.sort_by_key(|folder| folder.components().count());
    let with = |files: &str| {
        folders.iter().find(|folder| files.split(' ').any(|file| folder.join(file).is_file()))
    };
    let step = |language: &SetupAction| Some(language.step(root, with(language.manifests)?));
    let corepack = with("pnpm-lock.yaml yarn.lock").map(|_| COREPACK.to_owned());
    LANGUAGES.iter().filter_map(step).chain(corepack).collect()
}

impl SetupAction {
    fn step(&self, root: &Path, folder: &Path) -> String {
        let Self { name, pin, .. } = self;
        let version = match self.version_file(root, folder) {
            Some(file) => format!("{name}-version-file: {}", super::quoting::quoted(&file)),
            None => format!("{name}-version: {}", super::quoting::quoted(self.otherwise)),
        };
        let inputs = [&[&*version], self.inputs].concat().join("\n          ");
        format!("\n      - uses: actions/setup-{name}@{pin}\n        with:\n          {inputs}")
    }

    fn version_file(&self, root: &Path, folder: &Path) -> Option<String> {
        self.version_files.iter().find_map(|(file, sign)| {
            let says =
                |path: &Path| TextFile::read(path).is_ok_and(|file| file.text.contains(sign));
            let mut paths = [folder, root].into_iter().map(|folder| folder.join(file));
            Some(names::of(paths.find(|path| says(path))?.strip_prefix(root).ok()?))
        })
    }
}
