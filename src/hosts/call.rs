//! A hook call and its reply, in terms that hold for every host.

use std::path::PathBuf;

use crate::model::journal::Reviewer;

#[derive(Clone, Debug, Default)]
pub struct HookCall {
    pub session: String,
    /// Follows the agent's `cd`.
    pub cwd: PathBuf,
    /// Where the session was started, if the host says.
    pub project: Option<PathBuf>,
    pub transcript: Option<PathBuf>,
    /// Which registration delivered it.
    pub route: String,
    /// The subagent that the call is about, or comes from.
    pub agent: Option<String>,
    /// The host's id for the tool call, which is the same through every registration.
    pub tool_call: Option<String>,
    /// The agent may only read and plan.
    pub is_planning: bool,
    pub event: HookEvent,
}

#[derive(Clone, Debug, Default)]
pub enum HookEvent {
    SessionStart {
        is_compaction: bool,
        /// It goes on from another session.
        is_fork: bool,
    },
    Prompt(String),
    /// A prompt that the host marks as its own or a subagent's.
    Notification,
    /// The session has entered or left a worktree.
    Moved,
    /// The host has asked a person for something, in these words.
    Waiting(String),
    Invoke(Invocation),
    Tool(ToolUse),
    Stop(EndedTurn),
    ApiError(String),
    ReviewStart(Reviewer),
    ReviewEnd(Reviewer, String),
    /// A teammate has taken up work, or has gone idle.
    Teammate {
        is_working: bool,
    },
    SettingsChanged(PathBuf),
    SessionEnd {
        is_cleared: bool,
    },
    /// `doctor` asks whether the installed command works.
    Probe,
    #[default]
    Ignored,
}

/// A loop's skill was invoked.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub name: String,
    pub arguments: String,
    /// By the user, not by the model.
    pub is_typed: bool,
    /// By `loophook arm NAME`, in a host where that command could not do it.
    pub is_command: bool,
    /// The host may now send the rest of what the user typed, as a prompt of its own.
    pub may_precede_prompt: bool,
}

impl Invocation {
    /// As the model invokes a skill, with no arguments.
    pub fn of(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            arguments: String::new(),
            is_typed: false,
            is_command: false,
            may_precede_prompt: false,
        }
    }
}

/// A tool that is about to be called.
#[derive(Clone, Debug)]
pub enum ToolUse {
    Shell(String),
    Write {
        path: PathBuf,
        content: String,
    },
    Read(PathBuf),
    /// Of an MCP server, with the branch and the shell line in its input.
    Remote {
        name: String,
        branch: Option<String>,
        command: Option<String>,
    },
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct EndedTurn {
    pub said: Option<String>,
    pub running_subagents: usize,
    pub running_workflows: usize,
    /// Whether at work or idle, which the host does not tell apart here.
    pub teammates: usize,
    /// The prompts that the host will send by itself.
    pub scheduled: Vec<String>,
}

#[derive(Debug, Default)]
pub struct Reply {
    pub decision: Decision,
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub notice: Option<String>,
}

#[derive(Debug, Default)]
pub enum Decision {
    #[default]
    Allow,
    /// Spares a tool call the host's own prompt, where the host lets us.
    Permit,
    /// The hook has carried out a shell command itself, and the host must not run it.
    Answered,
    /// Holds a stop, or refuses a prompt, a tool call or a change of settings.
    Block(String),
    /// Leaves a tool call to a person.
    Ask(String),
}

impl Reply {
    pub fn notice(text: impl Into<String>) -> Self {
        Self { notice: Some(text.into()), ..Self::default() }
    }

    pub fn decide(decision: Decision) -> Self {
        Self { decision, ..Self::default() }
    }

    pub fn with_context(self, text: impl Into<String>) -> Self {
        Self { context: Some(text.into()), ..self }
    }
}
