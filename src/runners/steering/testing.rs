//! A throwaway project in which the real runners run, with and without orders.
//!
//! A wrapper calls the `loophook` that cargo has built, so run `cargo build` before
//! `cargo test --bin loophook`. A plain `cargo test` builds both.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Steering;
use super::hook::Variables;
use super::orders::{ChosenFile, Orders};
use super::report::Report;
use crate::runners::HOOKS;
use crate::runners::reader::run::ToolReader;
use crate::sys::{files, process};

/// A path below the folder that `.ci/tools` fills.
pub fn tools(path: &str) -> PathBuf {
    let folder = std::env::var_os("LOOPHOOK_TOOLS").unwrap_or("/tmp/loophook-tools".into());
    Path::new(&folder).join(path)
}

/// The folder of `cargo` and `rustc` themselves, since rustup finds nothing in an empty home.
pub fn rust_toolchain() -> PathBuf {
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    Path::new(String::from_utf8(sysroot).unwrap().trim()).join("bin")
}

pub struct Sample {
    pub root: PathBuf,
    /// All that a command gets. It starts with a `HOME`, a `TMPDIR` and the system's `PATH`.
    env: Variables,
    temporary: tempfile::TempDir,
}

impl Sample {
    /// Each file is a path and its text.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let temporary = tempfile::tempdir().unwrap();
        let top = files::canonical(temporary.path()).unwrap();
        let mut env = Variables::default();
        env.set("PATH", "/usr/local/bin:/usr/bin:/bin");
        env.set("LANG", "C.UTF-8");
        for (name, folder) in [("HOME", "home"), ("TMPDIR", "tmp")] {
            std::fs::create_dir(top.join(folder)).unwrap();
            env.set(name, top.join(folder));
        }
        let sample = Self { root: top.join("project"), env, temporary };
        for (path, text) in files {
            sample.write(path, text);
        }
        sample
    }

    /// Puts a folder at the front of the `PATH`.
    pub fn with_path(mut self, folder: &Path) -> Self {
        self.env.add_folder("PATH", folder).unwrap();
        self
    }

    pub fn with_variable(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.set(name, value);
        self
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Orders for these files. One that is written `path: a b` holds the tests `a` and `b`.
    pub fn only(&self, files: &[&str]) -> Orders {
        let chosen = files.iter().map(|file| {
            let (path, tests) = file.split_once(": ").unwrap_or((file, ""));
            let tests = tests.split_whitespace().map(str::to_owned).collect();
            ChosenFile { path: self.root.join(path), tests }
        });
        Orders { only: Some(chosen.collect()), without: Vec::new() }
    }

    /// Runs a shell line as the user would.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line, &self.env)
    }

    /// Runs a shell line with all of [`HOOKS`] in place.
    pub fn steer(&self, line: &str, orders: &Orders) -> Ran {
        let mut env = self.env.clone();
        let folder = self.temporary.path().join("steering folder");
        let steering = Steering::install(&folder, HOOKS, &mut env).unwrap();
        steering.give(orders).unwrap();
        let ran = self.run_with(line, &env);
        Ran { report: steering.report(&self.root).unwrap(), ..ran }
    }

    fn run_with(&self, line: &str, env: &Variables) -> Ran {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", &format!("exec 2>&1\n{line}")]).current_dir(&self.root);
        let output = shell.env_clear().envs(&env.0).stdin(Stdio::null()).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        Ran { line: line.to_owned(), code: process::exit_code(output.status), text, report: None }
    }

    /// Asserts that a steered run of all tests reports each as `tool` reads it in an ordinary run,
    /// and gives the steered run. The line must name every test, and go on after a failure.
    #[track_caller]
    pub fn assert_names_match(&self, tool: &'static ToolReader, line: &str) -> Ran {
        let ordinary = self.run(line);
        let mut read = Vec::new();
        for run in tool.read_alone(line, &ordinary.text) {
            let lists =
                [("passed", run.passing), ("failed", run.failing), ("skipped", run.skipping)];
            for (outcome, names) in lists {
                read.extend(names.iter().map(|name| format!("{outcome} {name}")));
            }
        }
        read.sort();
        read.dedup();
        assert!(!read.is_empty(), "no test was read:\n{}", ordinary.text);
        let steered = self.steer(line, &Orders::default());
        steered.assert_reports(&read.iter().map(String::as_str).collect::<Vec<_>>());
        steered
    }
}

/// Orders for all tests but these.
pub fn without(names: &[&str]) -> Orders {
    Orders { only: None, without: names.iter().map(|&name| name.to_owned()).collect() }
}

pub struct Ran {
    line: String,
    pub code: i32,
    /// Standard output and standard error, merged.
    pub text: String,
    pub report: Option<Report>,
}

impl Ran {
    /// The report in sorted lines: `passed NAME`, `failed NAME`, `skipped NAME`, `unloaded NAME`,
    /// and `partial` or `no report`.
    pub fn lines(&self) -> Vec<String> {
        let Some(report) = &self.report else { return vec!["no report".into()] };
        let mut lines = Vec::new();
        for test in &report.tests {
            lines.push(format!("{} {}", format!("{:?}", test.outcome).to_lowercase(), test.name));
        }
        lines.extend(report.unloaded.iter().map(|name| format!("unloaded {name}")));
        if report.is_partial {
            lines.push("partial".into());
        }
        lines.sort();
        lines
    }

    /// Asserts that the line exited with 0 and has exactly these [`lines`](Self::lines), in any order.
    #[track_caller]
    pub fn assert_reports(&self, expected: &[&str]) {
        self.assert_ends(0, expected);
    }

    #[track_caller]
    pub fn assert_ends(&self, code: i32, expected: &[&str]) {
        let mut expected: Vec<_> = expected.iter().map(|&line| line.to_owned()).collect();
        expected.sort();
        assert_eq!((self.code, self.lines()), (code, expected), "{}\n{}", self.line, self.text);
    }

    /// The file that the report gives for a test.
    pub fn file_of(&self, name: &str) -> Option<&str> {
        self.report.as_ref()?.tests.iter().find(|test| test.name == name)?.file.as_deref()
    }
}
