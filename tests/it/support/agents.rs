//! The real agent CLIs in a sandbox: their own hooks, skills, permissions and tools all run,
//! and only the model's replies are scripted.
//!
//! ```ignore
//! let run = sandbox.claude("/me:loop:green", [shell("touch fixed"), say("done")]).run();
//! assert!(run.model.heard().contains("pass 1"));
//! ```

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::model::{Model, Step};
use super::{Output, Sandbox, installed, tools};

impl Sandbox {
    /// Puts the installed tools on the PATH, after the sandbox's own `bin`.
    pub fn use_tools(&mut self) {
        self.set_env("PATH", self.path_with_tools());
    }

    /// Points all four CLIs at the model, for a test in which `loophook` launches them.
    pub fn use_model(&mut self, model: &Model) {
        for cli in ["claude", "codex", "gemini", "opencode"] {
            let env = self.configure(cli, model);
            self.env.extend(env);
        }
    }

    /// Claude Code under `acceptEdits`, with the usual tools allowed.
    pub fn claude(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Agent<'_> {
        self.agent("claude", prompt, steps).allow("Bash,Edit,Write,Read,Skill,Agent")
    }

    /// Codex in its `workspace-write` sandbox.
    pub fn codex(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Agent<'_> {
        self.agent("codex", prompt, steps)
    }

    /// Gemini CLI under `auto_edit`, with the shell and skills allowed.
    pub fn gemini(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Agent<'_> {
        self.agent("gemini", prompt, steps).allow("run_shell_command,activate_skill")
    }

    pub fn opencode(&self, prompt: &str, steps: impl IntoIterator<Item = Step>) -> Agent<'_> {
        self.agent("opencode", prompt, steps)
    }

    fn agent(
        &self,
        cli: &'static str,
        prompt: &str,
        steps: impl IntoIterator<Item = Step>,
    ) -> Agent<'_> {
        Agent {
            sandbox: self,
            cli,
            prompt: prompt.to_owned(),
            model: Model::new(steps),
            flags: Vec::new(),
            allowed: String::new(),
            folder: self.project.clone(),
            resume: None,
            env: BTreeMap::new(),
        }
    }

    fn path_with_tools(&self) -> String {
        let own = self.bin.display().to_string();
        self.env["PATH"].replacen(&own, &format!("{own}:{}", tools().display()), 1)
    }

    /// Writes the CLI's settings and returns its variables.
    fn configure(&self, cli: &str, model: &Model) -> BTreeMap<String, String> {
        installed(cli);
        let (url, tmp, path) = (model.url(), &self.env["TMPDIR"], self.path_with_tools());
        // As the proxy, the model refuses whatever else a CLI would fetch.
        let mut env =
            vec![("PATH", &*path), ("HTTPS_PROXY", &url), ("NO_PROXY", "127.0.0.1,localhost")];
        match cli {
            "claude" => env.extend([
                ("ANTHROPIC_BASE_URL", &*url),
                ("ANTHROPIC_API_KEY", "dummy"),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ("CLAUDE_CODE_MAX_RETRIES", "0"),
                ("CLAUDE_CODE_TMPDIR", tmp),
                ("XDG_RUNTIME_DIR", tmp),
                ("DISABLE_AUTOUPDATER", "1"),
            ]),
            "codex" => {
                env.push(("SCRIPTED_API_KEY", "dummy"));
                self.merge_settings(".codex/config.toml", codex_settings(&url));
            }
            "gemini" => {
                env.extend([
                    ("GEMINI_API_KEY", "dummy"),
                    ("GOOGLE_GEMINI_BASE_URL", &url),
                    ("METADATA_SERVER_DETECTION", "none"),
                ]);
                self.merge_settings(".gemini/settings.json", gemini_settings());
            }
            _ => {
                env.extend([
                    ("OPENCODE_DISABLE_AUTOUPDATE", "1"),
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                    // It installs its plugin SDK at start-up; this makes that fail at once.
                    ("npm_config_registry", &url),
                ]);
                self.merge_settings(".config/opencode/opencode.json", opencode_settings(&url));
            }
        }
        env.into_iter().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// Sets top-level keys in a file under HOME, and keeps those that the test put there.
    fn merge_settings(&self, path: &str, ours: Value) {
        let file = self.home.join(path);
        let is_toml = path.ends_with(".toml");
        let mut settings: serde_json::Map<String, Value> = match std::fs::read_to_string(&file) {
            Ok(text) if is_toml => toml::from_str(&text).unwrap(),
            Ok(text) => serde_json::from_str(&text).unwrap(),
            Err(_) => serde_json::Map::new(),
        };
        settings.extend(ours.as_object().unwrap().clone());
        let text =
            if is_toml { toml::to_string(&settings).unwrap() } else { json!(settings).to_string() };
        self.write(file, text);
    }
}

fn codex_settings(url: &str) -> Value {
    json!({
        "model": "scripted",
        "model_provider": "scripted",
        "check_for_update_on_startup": false,
        "analytics": {"enabled": false},
        "feedback": {"enabled": false},
        "features": {"plugins": false, "apps": false, "daemon_auto_start": false},
        "model_providers": {"scripted": {
            "name": "scripted", "base_url": format!("{url}/v1"),
            "env_key": "SCRIPTED_API_KEY", "wire_api": "responses",
        }},
    })
}

fn gemini_settings() -> Value {
    json!({
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        // With a fixed model there is no routing request.
        "model": {"name": "gemini-2.5-pro"},
    })
}

fn opencode_settings(url: &str) -> Value {
    json!({
        "model": "lab/scripted",
        "share": "disabled",
        "provider": {"lab": {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
            "models": {"scripted": {}},
        }},
    })
}

/// One headless run of a CLI, about to start.
#[must_use]
pub struct Agent<'a> {
    sandbox: &'a Sandbox,
    cli: &'static str,
    prompt: String,
    model: Model,
    flags: Vec<String>,
    allowed: String,
    folder: PathBuf,
    resume: Option<String>,
    env: BTreeMap<String, String>,
}

impl Agent<'_> {
    /// Generous, since it only keeps a failure from hanging.
    const LIMIT: &'static str = "240s";

    /// See [`Model::route`].
    pub fn route(mut self, text: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        self.model = self.model.route(text, steps);
        self
    }

    pub fn flags(mut self, flags: &[&str]) -> Self {
        self.flags.extend(flags.iter().map(|&flag| flag.to_owned()));
        self
    }

    /// Replaces the comma-separated tools that Claude Code or Gemini CLI may use unasked.
    pub fn allow(mut self, tools: &str) -> Self {
        self.allowed = tools.to_owned();
        self
    }

    /// The working folder, relative to the project.
    pub fn folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.folder = self.sandbox.project.join(folder);
        self
    }

    pub fn resume(mut self, session: &str) -> Self {
        self.resume = Some(session.to_owned());
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.insert(name.to_owned(), value.to_owned());
        self
    }

    #[track_caller]
    pub fn run(self) -> AgentRun {
        // Files, not pipes, so that a surviving grandchild cannot hang the test.
        let streams = tempfile::tempdir_in(&self.sandbox.root).unwrap();
        let [stdin, stdout, stderr] = ["in", "out", "err"].map(|name| streams.path().join(name));
        std::fs::write(&stdin, &self.prompt).unwrap();
        let status = (self.sandbox.command("timeout"))
            .args(["--kill-after=5s", Self::LIMIT])
            .arg(installed(self.cli))
            .args(self.arguments())
            .current_dir(&self.folder)
            .envs(self.sandbox.configure(self.cli, &self.model))
            .envs((self.cli == "gemini").then_some(("GEMINI_CLI_TRUST_WORKSPACE", "true")))
            .envs(&self.env)
            .stdin(File::open(stdin).unwrap())
            .stdout(File::create(&stdout).unwrap())
            .stderr(File::create(&stderr).unwrap())
            .status()
            .unwrap();
        let read = |path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        let output = Output { code: status.code(), stdout: read(stdout), stderr: read(stderr) };
        assert!(!matches!(output.code, None | Some(124 | 137)), "{} hung: {output:#?}", self.cli);
        AgentRun { output, model: self.model }
    }

    fn arguments(&self) -> Vec<&str> {
        let folder = self.folder.to_str().unwrap();
        let (mut arguments, allow, resume) = match self.cli {
            "claude" => (
                vec!["-p", "--verbose", "--output-format", "stream-json"],
                "--allowedTools",
                "--resume",
            ),
            "codex" => (vec!["exec", "--json", "--sandbox", "workspace-write"], "", "resume"),
            "gemini" => (
                vec!["--output-format", "stream-json", "--approval-mode", "auto_edit"],
                "--allowed-tools",
                "--resume",
            ),
            _ => (
                vec!["run", "--format", "json", "--title", "task", "--dir", folder],
                "",
                "--session",
            ),
        };
        if self.cli == "claude" {
            arguments.extend(["--permission-mode", "acceptEdits"]);
        }
        if !self.allowed.is_empty() {
            arguments.extend([allow, &self.allowed]);
        }
        arguments.extend(self.flags.iter().map(String::as_str));
        arguments.extend(self.resume.iter().flat_map(|session| [resume, session]));
        arguments.extend((self.cli == "codex").then_some("-"));
        arguments
    }
}

pub struct AgentRun {
    /// Standard output is the CLI's event stream, a JSON object a line.
    pub output: Output,
    pub model: Model,
}

impl AgentRun {
    pub fn events(&self) -> Vec<Value> {
        self.output.stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    #[track_caller]
    pub fn session(&self) -> String {
        let id = |event: &Value| {
            let keys = ["session_id", "thread_id", "sessionID"];
            keys.iter().find_map(|key| Some(event[key].as_str()?.to_owned()))
        };
        self.events().iter().find_map(id).unwrap_or_else(|| panic!("no id: {:#?}", self.output))
    }
}
