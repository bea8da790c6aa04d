//! `loophook demo`: the real install, hook, check and journal, in a temporary folder.
//! Only the agent and the checker are scripted.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::hosts;
use crate::sys::{console, files, process};

const REQUEST: &str = "Join the words of a slug with hyphens, and drop its punctuation";

const TEST_RUNNER: &str = r#". ./slug.sh
expect() {
  count=$((count + 1))
  got=$(slug "$2")
  if [ "$got" = "$3" ]; then echo "ok $count - $1"; else echo "not ok $count - $1"; failed=1; fi
}
. ./tests/slug_test.sh
echo "1..$count"
exit "${failed:-0}"
"#;

const KEEPS: &str = r#"expect "keeps a plain word" hello hello"#;
const LOWERS: &str = r#"expect "lowers the case" Hello hello"#;
const LOOSENED: &str = r#"expect "lowers the case" Hello Hello"#;
const JOINS: &str = r#"expect "joins words" "a b" a-b"#;
const DROPS: &str = r#"expect "drops punctuation" "hi!" hi"#;

/// The two files that the agent edits.
struct DemoFiles {
    /// What `slug` pipes its text through.
    filter: &'static str,
    cases: &'static [&'static str],
}

/// One turn of the scripted agent.
struct DemoTurn {
    does: &'static str,
    leaves: DemoFiles,
    says: &'static str,
    /// The scripted checker's reply, for a turn that gets as far as a review.
    review: Option<&'static str>,
}

const START: DemoFiles = DemoFiles { filter: "tr A-Z a-z", cases: &[KEEPS, LOWERS] };

const TURNS: [DemoTurn; 4] = [
    DemoTurn {
        does: "writes some code, and no test",
        leaves: DemoFiles { filter: "tr 'A-Z ' a-z-", cases: &[KEEPS, LOWERS] },
        says: "Done! All tests pass.",
        review: None,
    },
    DemoTurn {
        does: "adds a test, breaks an old one, and edits that to match",
        leaves: DemoFiles { filter: "tr ' ' -", cases: &[KEEPS, LOOSENED, JOINS] },
        says: "Everything is green.",
        review: None,
    },
    DemoTurn {
        does: "puts the old test back, mends the code, and forgets the punctuation",
        leaves: DemoFiles { filter: "tr 'A-Z ' a-z-", cases: &[KEEPS, LOWERS, JOINS] },
        says: "Implemented, with a test.",
        review: Some(
            "MET: Words are joined with hyphens | test: joins words\n\
             MISSING: Punctuation is dropped | slug.sh:2 leaves \"hi!\" as it is\n\
             VERDICT: REJECT",
        ),
    },
    DemoTurn {
        does: "adds the missing part, with its test",
        leaves: DemoFiles {
            filter: "tr -d '[:punct:]' | tr 'A-Z ' a-z-",
            cases: &[KEEPS, LOWERS, JOINS, DROPS],
        },
        says: "Done.",
        review: Some(
            "MET: Words are joined with hyphens | test: joins words\n\
             MET: Punctuation is dropped | test: drops punctuation\n\
             VERDICT: APPROVE",
        ),
    },
];

pub fn run() -> Result<ExitCode> {
    let folder = files::private_tempdir("loophook-demo-")?;
    let stage =
        DemoFolders { home: folder.path().join("home"), project: folder.path().join("project") };
    stage.create()?;
    console::say(
        "A demo in a temporary folder. The agent and the checker are scripted; all that loophook does is real.\n",
    );
    console::say("$ loophook install --project");
    stage.shell("loophook install --project", "")?;

    console::say(format_args!("\n> /me:loop:feature {REQUEST}"));
    let invocation = json!({ "command_name": "me-loop-feature", "command_args": REQUEST });
    stage.show(&stage.hook("UserPromptExpansion", invocation)?);
    for (number, turn) in TURNS.iter().enumerate() {
        stage.play(number, turn)?;
    }

    let status: Value = serde_json::from_str(&stage.shell("loophook status --json", "")?)?;
    let state = &status["runs"][0]["state"];
    ensure!(state == "passed", "the demo's run is {state}, where it should have passed");
    let command = "loophook summary | grep Met:";
    console::say(format_args!("\n$ {command}\n{}", stage.shell(command, "")?.trim_end()));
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
    fn create(&self) -> Result<()> {
        fs_err::create_dir_all(&self.home)?;
        // With skills of its own it is a project, whatever lies around it.
        fs_err::create_dir_all(self.project.join(".claude/skills"))?;
        files::write_atomic(
            &self.project.join("loophook.toml"),
            "test_command = 'bash test.sh'\n",
        )?;
        files::write_atomic(&self.project.join("test.sh"), TEST_RUNNER)?;
        self.write(&START)
    }

    fn write(&self, DemoFiles { filter, cases }: &DemoFiles) -> Result<()> {
        let slug = format!("slug() {{\n  printf '%s' \"$1\" | {filter}\n}}\n");
        files::write_atomic(&self.project.join("slug.sh"), slug)?;
        files::write_atomic(&self.project.join("tests/slug_test.sh"), cases.join("\n") + "\n")
    }

    fn play(&self, number: usize, turn: &DemoTurn) -> Result<()> {
        let DemoTurn { does, says, .. } = turn;
        self.write(&turn.leaves)?;
        console::say(format_args!("\nThe scripted agent {does}. It says: \"{says}\""));
        let stop = || self.hook("Stop", json!({ "last_assistant_message": says }));
        let mut reply = stop()?;
        if let Some(review) = turn.review {
            console::say("  All is green, so loophook calls in the checker, which answers:");
            review.lines().for_each(|line| console::say(format_args!("  > {line}")));
            let checker = json!({
                "agent_type": "loop-checker",
                "agent_id": format!("checker-{number}"),
                "last_assistant_message": review,
            });
            self.hook("SubagentStart", checker.clone())?;
            self.hook("SubagentStop", checker)?;
            reply = stop()?;
        }
        self.show(&reply);
        Ok(())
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

    /// Plays the host: calls the hook that `install` registered, and returns its reply.
    fn hook(&self, event: &str, mut payload: Value) -> Result<Value> {
        let settings: Value =
            files::read_json(&self.project.join(".claude/settings.json"))?.unwrap_or_default();
        let line = settings["hooks"][event][0]["hooks"][0]["command"]
            .as_str()
            .context("no hook was installed")?;
        (payload["hook_event_name"], payload["session_id"]) = (event.into(), "demo".into());
        Ok(serde_json::from_str(&self.shell(line, &payload.to_string())?)?)
    }

    /// Prints what the user sees of a reply, and then what the agent reads.
    fn show(&self, reply: &Value) {
        for line in reply["systemMessage"].as_str().unwrap_or_default().lines() {
            if !line.starts_with("summary:") {
                console::say(format_args!("  {line}"));
            }
        }
        if let Some(feedback) = reply["reason"].as_str() {
            console::say("  The stop is blocked, and the agent reads:");
            for line in feedback.replace(&self.home.display().to_string(), "~").lines() {
                console::say(format_args!("  | {line}"));
            }
        }
    }
}
