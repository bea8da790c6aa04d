//! A throwaway HOME and project, with an environment built from nothing.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use assert_fs::TempDir;
use serde_json::Value;

/// The program under test: the one just built, unless `LOOPHOOK_UNDER_TEST` names another, such as
/// an installed copy or an earlier release.
pub fn binary() -> &'static str {
    static PATH: LazyLock<String> = LazyLock::new(|| {
        std::env::var("LOOPHOOK_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_loophook").to_owned())
    });
    &PATH
}

pub struct Sandbox {
    _folder: TempDir,
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    /// `LOOPHOOK_HOME`.
    pub state: PathBuf,
    /// First on the PATH. It holds `loophook`, and whatever a test puts there.
    pub bin: PathBuf,
    pub env: BTreeMap<String, String>,
    pub(super) transcript: Mutex<Option<String>>,
}

impl Sandbox {
    /// A project that is a git repository with one empty commit on `main`.
    pub fn new() -> Self {
        Self::named("project")
    }

    pub fn named(project: &str) -> Self {
        let sandbox = Self::without_git(project);
        sandbox.sh("git init -q -b main && git commit -q --allow-empty -m start").ok();
        sandbox
    }

    pub fn without_git(project: &str) -> Self {
        let folder = TempDir::new().unwrap();
        #[expect(clippy::disallowed_methods, reason = "tests cannot import from the binary")]
        let root = dunce::canonicalize(folder.path()).unwrap();
        let [home, project, state, bin, tmp] =
            ["home", project, "home/state", "bin", "tmp"].map(|name| {
                std::fs::create_dir_all(root.join(name)).unwrap();
                root.join(name)
            });
        #[cfg(unix)]
        std::os::unix::fs::symlink(binary(), bin.join("loophook")).unwrap();
        std::fs::write(home.join(".gitconfig"), "[user]\nname = dev\nemail = dev@example.com\n")
            .unwrap();
        let env = [
            ("HOME", home.display().to_string()),
            ("LOOPHOOK_HOME", state.display().to_string()),
            ("PATH", format!("{}:/usr/bin:/bin", bin.display())),
            ("TMPDIR", tmp.display().to_string()),
            // `systemd-inhibit` must not reach the machine's own bus.
            ("DBUS_SYSTEM_BUS_ADDRESS", format!("unix:path={}/no-bus", tmp.display())),
            ("LANG", "C.UTF-8".into()),
            ("SHELL", "/bin/bash".into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { _folder: folder, root, home, project, state, bin, env, transcript: Mutex::default() }
    }

    pub fn set_env(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.to_owned(), value.to_string());
    }

    /// Writes a file, relative to the project. One that starts with `#!` is executable.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, &content).unwrap();
        #[cfg(unix)]
        if content.as_ref().starts_with(b"#!") {
            use std::os::unix::fs::PermissionsExt;
            std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o755)).unwrap();
        }
        path
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.project.join(path).exists()
    }

    pub fn commit(&self) {
        self.sh("git add -A && git commit -q --allow-empty -m work").ok();
    }

    /// A command that runs in the project and inherits nothing.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.project).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    pub fn loophook(&self, args: &[&str]) -> Output {
        self.transcribe_output(&command_line(args), self.loophook_with_input(args, ""))
    }

    /// A command's JSON, for a test's own use: it stays out of the transcript.
    #[track_caller]
    pub fn query(&self, args: &[&str]) -> Value {
        self.loophook_with_input(&[args, &["--json"]].concat(), "").ok().json()
    }

    pub fn loophook_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Output {
        Output::of(self.command(binary()).args(args), input.as_ref())
    }

    pub fn sh(&self, script: &str) -> Output {
        let output = Output::of(self.command("bash").args(["-c", script]), b"");
        if script.contains("loophook ") { self.transcribe_output(script, output) } else { output }
    }

    pub fn transcribe(&self, title: &str, text: &str) {
        if let Some(transcript) = self.transcript.lock().unwrap().as_mut() {
            *transcript += &format!("──── {title}\n{text}\n");
        }
    }

    pub(super) fn transcribe_output(&self, command: &str, output: Output) -> Output {
        if self.transcript.lock().unwrap().is_none() {
            return output;
        }
        let code = output.code.map_or("by signal".into(), |code| code.to_string());
        let label = if output.stderr.is_empty() { "" } else { "[stderr]\n" };
        let json = serde_json::from_str::<Value>(&output.stdout);
        let stdout = json.map_or_else(|_| output.stdout.clone(), |json| format!("{json:#}\n"));
        let text = format!("{stdout}{label}{}", output.stderr);
        self.transcribe(&format!("$ {command} (exit {code})"), &text);
        output
    }
}

pub(super) fn command_line(args: &[&str]) -> String {
    let quoted = |word: &&str| {
        if word.contains([' ', '\n', '\x1b']) { format!(" {word:?}") } else { format!(" {word}") }
    };
    format!("loophook{}", args.iter().map(quoted).collect::<String>())
}

#[derive(Debug)]
pub struct Output {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that the text is on standard output or standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(said.contains(text), "expected {text:?} in:\n{said}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(!said.contains(text), "did not expect {text:?} in:\n{said}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Waits for something that another process does. The limit only keeps a failure from hanging.
#[track_caller]
pub fn wait_for(what: &str, mut done: impl FnMut() -> bool) {
    let started = Instant::now();
    while !done() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
