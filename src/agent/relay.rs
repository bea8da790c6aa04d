//! Lets an agent in a sandbox use the verbs that write our state.
//!
//! Making the state folder writable would let the agent rewrite its own journal. Instead the
//! sandbox gets one folder for mail: `loophook block` leaves its arguments there, and the runner,
//! outside, runs the command and leaves the answer.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::engine::select::SESSION_VARIABLE;
use crate::store;
use crate::sys::wait::wait_until;
use crate::sys::{console, files, process};

/// Names the folder, in the agent's environment.
pub const VARIABLE: &str = "LOOPHOOK_RELAY";

/// The verbs through which an agent cannot run a command of its own choosing. In a run that we
/// drive, `task done` only makes a claim, which the next pass judges.
pub const VERBS: [&str; 12] = [
    "block",
    "declare",
    "log",
    "sign add",
    "sign list",
    "status",
    "task add",
    "task block",
    "task done",
    "task list",
    "task next",
    "task reviewed",
];

const MAX_REQUEST_BYTES: u64 = 64 << 10;

const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Serialize, Deserialize)]
struct RelayedOutput {
    code: u8,
    stdout: String,
    stderr: String,
}

fn is_relayed(arguments: &[String]) -> bool {
    VERBS.iter().any(|verb| {
        let words = verb.split(' ');
        arguments.iter().take(words.clone().count()).eq(words)
    })
}

/// The agent's side. `None` if this command is to run where it is.
pub fn forward() -> Option<Result<ExitCode>> {
    let folder = PathBuf::from(std::env::var_os(VARIABLE)?);
    let arguments = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let arguments: Vec<_> = arguments.collect();
    is_relayed(&arguments).then(|| ask(&folder, &arguments))
}

fn ask(folder: &Path, arguments: &[String]) -> Result<ExitCode> {
    let request = folder.join(process::fresh_mark()).with_extension("request");
    files::write_scratch(&request, serde_json::to_vec(arguments)?)?;
    let mut answer = None;
    wait_until(PATIENCE, || {
        answer =
            files::read_json::<RelayedOutput>(&request.with_extension("answer")).ok().flatten();
        answer.is_some()
    });
    let RelayedOutput { code, stdout, stderr } =
        answer.context("the runner did not answer; try again")?;
    stdout.lines().for_each(console::say);
    stderr.lines().for_each(console::note);
    Ok(code.into())
}

/// What a sandbox must be able to write. It is never removed: Codex remembers it in a
/// conversation, and cannot run a command once it is gone.
pub fn shared_folder() -> Result<PathBuf> {
    Ok(store::home()?.join("relay"))
}

/// The runner's side. Whatever is in the folder was put there by the agent.
pub struct Relay {
    folder: TempDir,
    project: PathBuf,
    session: Option<String>,
}

impl Relay {
    /// Makes a folder for one launch inside `shared`.
    pub fn open(shared: &Path, project: &Path, session: Option<&str>) -> Result<Self> {
        fs_err::create_dir_all(shared)?;
        let folder = TempDir::new_in(shared)?;
        Ok(Self { folder, project: project.to_owned(), session: session.map(str::to_owned) })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Answers the requests that are waiting.
    pub fn serve(&self) {
        for entry in std::fs::read_dir(self.path()).into_iter().flatten().flatten() {
            let request = entry.path();
            let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
            if is_file && request.extension().is_some_and(|kind| kind == "request") {
                let answer = self.run(&request).unwrap_or_else(|error| RelayedOutput {
                    code: 1,
                    stdout: String::new(),
                    stderr: format!("error: {error:#}"),
                });
                // `create_new` follows no link. If this fails, the agent's command times out.
                let _ = std::fs::File::create_new(request.with_extension("answer"))
                    .and_then(|mut file| file.write_all(&serde_json::to_vec(&answer)?));
            }
        }
    }

    fn run(&self, request: &Path) -> Result<RelayedOutput> {
        let file = fs_err::File::open(request)?;
        fs_err::remove_file(request)?;
        let arguments: Vec<String> = serde_json::from_reader(file.take(MAX_REQUEST_BYTES))
            .context("the command is damaged or longer than 64 kB")?;
        ensure!(is_relayed(&arguments), "only these verbs leave the sandbox: {}", VERBS.join(", "));
        let output = Command::new(std::env::current_exe()?)
            .args(arguments)
            .current_dir(&self.project)
            .env_remove(VARIABLE)
            // With no session at all, the command would be taken for a person's.
            .env(SESSION_VARIABLE, self.session.as_deref().unwrap_or("none"))
            .stdin(Stdio::null())
            .output()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let code = output.status.code().and_then(|code| code.try_into().ok()).unwrap_or(1);
        Ok(RelayedOutput { code, stdout: text(&output.stdout), stderr: text(&output.stderr) })
    }
}

#[cfg(test)]
mod tests {
    use super::Relay;

    #[test]
    fn a_verb_that_runs_commands_stays_in_the_sandbox() {
        let relay = Relay::open(&std::env::temp_dir(), ".".as_ref(), None).unwrap();
        for request in [r#"["arm","--check","true"]"#, r#"["task","allow"]"#, r#"["task"]"#, "[]"] {
            std::fs::write(relay.path().join("1.request"), request).unwrap();
            relay.serve();
            let answer = relay.path().join("1.answer");
            assert!(std::fs::read_to_string(&answer).unwrap().contains("only these verbs"));
            std::fs::remove_file(answer).unwrap();
        }
    }
}
