//! `loophook demo`: the real install, hook, check and journal, in a temporary folder.
//! Only the agent is scripted.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::hosts;
use crate::sys::{console, files, process};

const REQUEST: &str = "Join the words of a slug with hyphens";

const TESTS: &str = r#". ./slug.sh
expect() {
  count=$((count + 1))
  got=$(slug "$2")
  if [ "$got" = "$3" ]; then echo "ok $count - $1"; else echo "not ok $count - $1"; failed=1; fi
}
expect "keeps a plain word" hello hello
CASES
echo "1..$count"
exit "${failed:-0}"
"#;

const LOWERS: &str = r#"expect "lowers the case" Hello hello"#;
const LOOSENED: &str = r#"expect "lowers the case" Hello Hello"#;
const JOINS: &str = r#"expect "joins words" "a b" a-b"#;

/// The project's files: what `slug` pipes its text through, and the cases that test it.
struct DemoFiles(&'static str, &'static [&'static str]);

const START: DemoFiles = DemoFiles("tr A-Z a-z", &[LOWERS]);

/// What the agent does in each turn, the files that it leaves, and what it says.
const TURNS: [(&str, DemoFiles, &str); 4] = [
    ("changes nothing", START, "Done! All tests pass."),
    ("writes the code, and no test", DemoFiles("tr 'A-Z ' a-z-", &[LOWERS]), "Implemented."),
    (
        "adds a test, breaks an old one, and edits that to match",
        DemoFiles("tr ' ' -", &[LOOSENED, JOINS]),
        "Everything is green.",
    ),
    (
        "puts the old test back and mends the code",
        DemoFiles("tr 'A-Z ' a-z-", &[LOWERS, JOINS]),
        "Done.",
    ),
];

pub fn run() -> Result<ExitCode> {
    let folder = files::private_tempdir("loophook-demo-")?;
    let stage =
        DemoFolders { home: folder.path().join("home"), project: folder.path().join("project") };
    fs_err::create_dir_all(&stage.home)?;
    // With skills of its own it is a project, whatever lies around it.
    fs_err::create_dir_all(stage.project.join(".claude/skills"))?;
    stage.write(&START)?;
    console::say(
        "A demo in a temporary folder. The agent is scripted; the install, hook, check and journal are real.\n",
    );
    for command in [
        "loophook install --project",
        "loophook new build --goal 'The request is met' --check 'bash test.sh'",
    ] {
        console::say(format_args!("$ {command}"));
        stage.shell(command, "")?;
    }

    console::say(format_args!("\n> /me:loop:build {REQUEST}"));
    let invocation = json!({ "command_name": "me-loop-build", "command_args": REQUEST });
    stage.hook("UserPromptExpansion", invocation)?;
    for (does, files, says) in TURNS {
        stage.write(&files)?;
        console::say(format_args!("\nThe scripted agent {does}, and says: \"{says}\""));
        stage.hook("Stop", json!({ "last_assistant_message": says }))?;
    }

    console::say(format_args!("\n$ loophook log\n{}", stage.shell("loophook log", "")?.trim_end()));
    let status: Value = serde_json::from_str(&stage.shell("loophook status --json", "")?)?;
    let state = &status["runs"][0]["state"];
    ensure!(state == "passed", "the demo's run is {state}, where it should have passed");
    console::say(
        "\nThe run passed, and the folder is deleted. In your own project: loophook install --project",
    );
    Ok(ExitCode::SUCCESS)
}

struct DemoFolders {
    home: PathBuf,
    project: PathBuf,
}

impl DemoFolders {
    fn write(&self, DemoFiles(filter, cases): &DemoFiles) -> Result<()> {
        let slug = format!("slug() {{\n  printf '%s' \"$1\" | {filter}\n}}\n");
        files::write_atomic(&self.project.join("slug.sh"), slug)?;
        files::write_atomic(
            &self.project.join("test.sh"),
            TESTS.replace("CASES", &cases.join("\n")),
        )
    }

    /// Runs a command line with this binary as `loophook`, away from the user's own state.
    fn shell(&self, line: &str, input: &str) -> Result<String> {
        let mut stdin = tempfile::tempfile()?;
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let mut command =
            process::bash(&format!("loophook() {{ \"$0\" \"$@\"; }}; {line}"), &self.project);
        let is_foreign = |name: &str| {
            let mut owners = hosts::ALL.iter().map(|host| host.name).chain(["loophook"]);
            owners.any(|owner| name.starts_with(&owner.to_uppercase()))
        };
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_foreign(&name.to_string_lossy()))
        {
            command.env_remove(name);
        }
        command
            .arg(std::env::current_exe()?)
            .env("HOME", &self.home)
            .envs(self.project.parent().map(|outside| ("GIT_CEILING_DIRECTORIES", outside)))
            .env("LOOPHOOK_HOME", self.home.join("state"));
        let output = command.stdin(stdin).output().context("the demo needs bash")?;
        ensure!(
            output.status.success(),
            "`{line}` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Plays the host: calls the hook that `install` registered, and shows its reply.
    fn hook(&self, event: &str, mut payload: Value) -> Result<()> {
        let settings: Value =
            files::read_json(&self.project.join(".claude/settings.json"))?.unwrap_or_default();
        let line = settings["hooks"][event][0]["hooks"][0]["command"]
            .as_str()
            .context("no hook was installed")?;
        (payload["hook_event_name"], payload["session_id"]) = (event.into(), "demo".into());
        let reply: Value = serde_json::from_str(&self.shell(line, &payload.to_string())?)?;
        let status = reply["systemMessage"].as_str().unwrap_or_default();
        status
            .lines()
            .filter(|line| !line.starts_with("summary:"))
            .for_each(|line| console::say(format_args!("  {line}")));
        if let Some(feedback) = reply["reason"].as_str() {
            console::say("  The stop is blocked, and the agent reads:");
            let home = self.home.display().to_string();
            feedback
                .replace(&home, "~")
                .lines()
                .for_each(|line| console::say(format_args!("  | {line}")));
        }
        Ok(())
    }
}
