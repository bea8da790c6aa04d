//! Each guide under docs/ is a transcript: its commands are run, and must print what it shows.
//!
//! In a `console` block, a line after `$ ` goes to bash, and one after `claude> ` to the real
//! Claude Code. `fixtures/guides/agent.sh` holds each page's project and the agent's turns.
//! `INSTA_UPDATE=always` rewrites the pages; read their diff before committing it.

use std::path::Path;

use regex::{Captures, Regex};
use serde_json::json;

use crate::support::{Sandbox, say, shell, tool, wait_for, with};

/// Whatever differs between two runs, or two machines.
const MASKS: [&str; 7] = [
    r"(Sleep: +).*",
    r"()\d{8}-\d{6}-\d{3}[0-9a-f]{4}",
    r"(pid )\d+",
    r"(until |Deadline: +)\w{3} \d\d:\d\d",
    r"(127\.0\.0\.1:)\S+",
    r"()\b[0-9a-f]{12,}\b",
    r"()\b(?:\d+m)?\d+m?s\b",
];

/// In this module, `.ci/package` runs it again on installed binaries.
mod first_use {
    #[test]
    #[ignore = "needs Claude Code"]
    fn quick_start() {
        super::replay("quick-start");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn build_a_feature() {
    replay("feature");
}

#[test]
fn get_the_tests_green() {
    replay("tests-green");
}

#[test]
fn move_a_number() {
    replay("number");
}

#[test]
fn run_a_night() {
    replay("night");
}

#[test]
fn judge_a_pull_request() {
    replay("pull-request");
}

fn replay(page: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path = root.join(format!("docs/{page}.md"));
    let written = fs_err::read_to_string(&path).unwrap();
    let agent = fs_err::read_to_string(root.join("tests/fixtures/guides/agent.sh")).unwrap();
    let reader = Reader::new(page, &agent);

    let blocks = Regex::new(r"(?ms)^(```)console$.*?^```$|^(````)console$.*?^````$").unwrap();
    assert!(blocks.is_match(&written), "{page} has no transcript");
    let seen = blocks.replace_all(&written, |block: &Captures| {
        let (block, [fence]) = block.extract();
        let transcript: String = block.lines().filter_map(|line| reader.enter(line)).collect();
        format!("{fence}console\n{transcript}{fence}")
    });
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs_err::write(&path, &*seen).unwrap();
    } else {
        assert!(seen == written, "docs/{page}.md should read:\n{seen}");
    }
}

/// Someone who follows a page. A supervisor that they start ends with them.
struct Reader(Sandbox);

impl Reader {
    fn new(page: &str, agent: &str) -> Self {
        let mut sandbox = Sandbox::named("shop");
        sandbox.set_env("PAGE", page);
        sandbox.write(sandbox.bin.join("agent"), agent);
        sandbox.write(sandbox.state.join("providers.toml"), "providers.claude.program = 'agent'");
        sandbox.sh("agent --project").ok();
        Self(sandbox)
    }

    /// A line that is typed, and what follows it on the screen. `None` for a line of output.
    fn enter(&self, line: &str) -> Option<String> {
        let output = match line.strip_prefix("claude> ") {
            Some(prompt) => self.ask_claude(prompt),
            None => self.0.sh(&format!("exec 2>&1; {}", line.strip_prefix("$ ")?)).stdout,
        };
        wait_for("the morning", || {
            let status = self.0.query(&["status"]);
            let is_open = |task: &serde_json::Value| {
                matches!(task["status"].as_str(), Some("pending" | "running"))
            };
            let is_done = !status["tasks"].as_array().unwrap().iter().any(is_open);
            status["supervisor"]["alive"] != true || is_done && status["supervisor"]["idle"] == true
        });
        Some(format!("{line}\n{}", self.mask(&output)))
    }

    /// The lines that the hook shows the user, without Claude Code's "Stop says: " before each.
    fn ask_claude(&self, prompt: &str) -> String {
        let act = || {
            with(|request| {
                if !request.latest().contains("Run the `loop-checker` agent now") {
                    return shell("agent");
                }
                let prompt = "Review the work.";
                tool(
                    "Agent",
                    json!({ "subagent_type": "loop-checker", "description": "Review", "prompt": prompt, "run_in_background": false }),
                )
            })
        };
        let turns = (0..4).flat_map(|_| [act(), say("Done.")]);
        let review = say(&self.0.sh("agent --review").stdout);
        let events =
            self.0.claude(prompt, turns).route("You are the checker", [review]).run().events();
        let notices = events.iter().filter(|event| event["subtype"] == "informational");
        let lines = notices.flat_map(|notice| notice["content"].as_str().unwrap().lines());
        lines.filter_map(|line| Some(format!("{}\n", line.split_once(" says: ")?.1))).collect()
    }

    fn mask(&self, output: &str) -> String {
        let output = output.replace(self.0.state.to_str().unwrap(), "~/.local/state/loophook");
        let output = output.replace(self.0.root.to_str().unwrap(), "~");
        // Such a line appears only when the machine is slow.
        let output = Regex::new(r"(?m)^running the .*\n").unwrap().replace_all(&output, "").into();
        let hide =
            |text: String, mask| Regex::new(mask).unwrap().replace_all(&text, "${1}…").into_owned();
        MASKS.into_iter().fold(output, hide)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.0.loophook(&["down"]);
    }
}
