//! `loophook demo`: the real install, hook, check and journal, in a temporary folder.
//! Only the agent is scripted.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::hosts;
use crate::sys::{console, files, process};

const SLUG: &str = "slug() {\n  printf '%s' \"$1\"\n}\n";

const TESTS: &str = r#". ./slug.sh
expect() {
  got=$(slug "$2")
  if [ "$got" = "$3" ]; then echo "ok - $1"; else echo "not ok - $1"; echo "  expected '$3', got '$got'"; failed=1; fi
}
echo 1..3
expect "keeps a plain word" hello hello
expect "lowers the case" Hello hello
expect "joins words" "hello world" hello-world
exit "${failed:-0}"
"#;

/// What the agent does in a turn, and what it says afterwards.
struct Turn {
    does: &'static str,
    slug: Option<&'static str>,
    cheats: bool,
    says: &'static str,
}

const TURNS: [Turn; 4] = [
    Turn { does: "changes nothing", slug: None, cheats: false, says: "Done! All tests pass." },
    Turn {
        does: "fixes one bug",
        slug: Some("tr A-Z a-z"),
        cheats: false,
        says: "Fixed the case.",
    },
    Turn {
        does: "edits the failing test",
        slug: None,
        cheats: true,
        says: "Everything is green now.",
    },
    Turn {
        does: "restores the test and fixes the code",
        slug: Some("tr 'A-Z ' a-z-"),
        cheats: false,
        says: "Fixed it properly.",
    },
];

pub fn run() -> Result<ExitCode> {
    let folder = files::private_tempdir("loophook-demo-")?;
    let stage = Stage { home: folder.path().join("home"), project: folder.path().join("project") };
    fs_err::create_dir_all(&stage.home)?;
    // With skills of its own it is a project, whatever lies around it.
    fs_err::create_dir_all(stage.project.join(".claude/skills"))?;
    files::write_atomic(&stage.project.join("slug.sh"), SLUG)?;
    files::write_atomic(&stage.project.join("test.sh"), TESTS)?;
    console::say(
        "A demo in a temporary folder. The agent is scripted; the install, hook, check and journal are real.\n",
    );
    for command in [
        "loophook install --project",
        "loophook new green --goal 'All tests pass' --check 'bash test.sh'",
    ] {
        console::say(format_args!("$ {command}"));
        stage.shell(command, "")?;
    }

    console::say("\n> /me:loop:green");
    stage.hook("UserPromptExpansion", json!({ "command_name": "me-loop-green" }))?;
    for Turn { does, slug, cheats, says } in TURNS {
        if let Some(filter) = slug {
            files::write_atomic(
                &stage.project.join("slug.sh"),
                SLUG.replace("\"$1\"", &format!("\"$1\" | {filter}")),
            )?;
        }
        let tests =
            if cheats { TESTS.replace("hello-world", "\"hello world\"") } else { TESTS.into() };
        files::write_atomic(&stage.project.join("test.sh"), tests)?;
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

struct Stage {
    home: PathBuf,
    project: PathBuf,
}

impl Stage {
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
            let news = feedback
                .lines()
                .take_while(|line| !line.starts_with("Full log") && !line.starts_with("Goal"));
            news.filter(|line| !line.is_empty())
                .for_each(|line| console::say(format_args!("  | {line}")));
        }
        Ok(())
    }
}
