//! One launch of an agent CLI: in a session of its own, with the prompt on standard input,
//! within its time limits, archived, and with nothing left running afterwards.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::provider::{self, LaunchReport, Usage};
use super::relay::{self, Relay};
use super::request::{Conversation, Request};
use super::watch::{Progress, Watch};
use crate::engine::select::SESSION_VARIABLE;
use crate::syntax::text;
use crate::sys::files;
use crate::sys::git_variables::REPOSITORY_VARIABLES;
use crate::sys::process::{self, Exit, Tree};
use crate::tree::worktree;

/// Output past this is read but not archived.
const MAX_LOG_BYTES: usize = 64 << 20;

const STDERR_TAIL_BYTES: u64 = 2000;

/// How long a CLI has to exit after its result.
const GRACE: Duration = Duration::from_secs(5);

/// Why a launch is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    /// It ran past the provider's `timeout`.
    Overran,
    /// It said nothing for the provider's `idle_timeout`.
    Silent,
    /// It gave its result, awaited nothing, and did not exit.
    Lingered,
    /// It spent the request's tokens.
    Spent,
    /// It answered a resume with a new conversation, which lacks the brief.
    Strayed,
    /// The caller cancelled it, or the deadline came.
    Stopped,
}

pub struct Launched {
    pub end: End,
    pub report: LaunchReport,
    /// The last lines of standard error.
    pub stderr: String,
    /// Where this launch is archived.
    pub folder: PathBuf,
}

pub fn launch(
    request: &Request,
    prompt: &str,
    resume: Option<&Conversation>,
    watch: &Watch,
) -> Result<Launched> {
    let provider = request.provider;
    let folder = next_folder(request.archive, request.label)?;
    let (mut command, relay) = prepare(request, prompt, resume, &folder)?;
    let _socket = process::own_tmux(&mut command).context("cannot make a temporary folder")?;
    let stderr = fs_err::File::create(folder.join("stderr.log"))?.into_file();
    let mut log = fs_err::File::create(folder.join("output.log"))?;
    let mark = request.mark.map_or_else(process::fresh_mark, str::to_owned);
    let tree = Tree::spawn_with(command, Some(stderr.into()), mark.clone())
        .with_context(|| format!("cannot start `{}`", provider.program))?;

    let session = tree.session();

    let before = resume.map_or_else(Usage::default, |conversation| conversation.spent);
    let reader = RefCell::new(provider.reader());
    let last_heard = Cell::new(Instant::now());
    let (mut logged, mut announced, mut cut) = (0, false, None);
    let listen = |chunk: &[u8]| {
        last_heard.set(Instant::now());
        if logged < MAX_LOG_BYTES {
            // A full disk costs the archive, not the agent's work.
            logged += log.write_all(chunk).map_or(MAX_LOG_BYTES, |()| chunk.len());
        }
        let mut reader = reader.borrow_mut();
        reader.feed(chunk);
        if let Some(id) = reader.report.session.as_ref()
            && !announced
        {
            announced = true;
            watch.tell(Progress::Session(&Conversation::new(provider, id, before)));
        }
        reader.report.take_news().iter().for_each(|call| watch.tell(Progress::Call(call)));
    };
    let must_cut = || {
        relay.iter().for_each(Relay::serve);
        let report = &reader.borrow().report;
        let is_silent = provider.idle_timeout.is_some_and(|t| last_heard.get().elapsed() > t.0);
        let is_spent = request.tokens.is_some_and(|most| report.usage(before).tokens > most);
        let reasons = [
            (End::Stopped, watch.is_cancelled() || request.is_late()),
            (End::Strayed, has_strayed(request, resume, report)),
            (End::Spent, is_spent && !report.finished),
            (End::Lingered, report.is_over() && last_heard.get().elapsed() > GRACE),
            (End::Silent, is_silent),
        ];
        cut = reasons.into_iter().find_map(|(end, holds)| holds.then_some(end));
        cut.is_some()
    };
    let exit = tree.wait(provider.timeout.0, listen, must_cut);
    // Also after a clean exit: a background command must not edit while the check runs.
    let has_ended = process::end_tree(&mark, session);
    ensure!(has_ended, "`{}` left processes that cannot be ended", provider.name);

    let exit = exit?;
    let code = if let Exit::Code(code) = exit { Some(code) } else { None };
    let report = reader.into_inner().finish(code);
    let end = match exit {
        Exit::Code(_) if has_strayed(request, resume, &report) => End::Strayed,
        Exit::Code(code) => End::Exited(code),
        Exit::TimedOut => End::Overran,
        Exit::Cancelled => cut.unwrap_or(End::Stopped),
    };
    files::write_scratch(&folder.join("reply.md"), &report.reply)?;
    let stderr = tail(&folder.join("stderr.log")).unwrap_or_default();
    Ok(Launched { end, report, stderr, folder })
}

fn has_strayed(request: &Request, resume: Option<&Conversation>, report: &LaunchReport) -> bool {
    request.provider.dialect.may_stray
        && resume.zip(report.session.as_ref()).is_some_and(|(asked, got)| asked.id != *got)
}

/// `001-maker`, `002-checker`: launches in the order that they were made.
fn next_folder(archive: &Path, label: &str) -> Result<PathBuf> {
    fs_err::create_dir_all(archive)?;
    let mut number = fs_err::read_dir(archive)?.count();
    loop {
        number += 1;
        let folder = archive.join(format!("{number:03}-{label}"));
        match fs_err::create_dir(&folder) {
            Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
            created => return Ok(created.map(|()| folder)?),
        }
    }
}

fn prepare(
    request: &Request,
    prompt: &str,
    resume: Option<&Conversation>,
    archive: &Path,
) -> Result<(Command, Option<Relay>)> {
    let provider = request.provider;
    let templates: Vec<_> =
        provider.arguments(request.permissions.access, resume.is_some()).collect();
    let shown = |path: &Path| path.to_string_lossy().into_owned();
    let prompt_file = archive.join("prompt.md");
    fs_err::write(&prompt_file, prompt)?;
    let mut values = BTreeMap::from([
        ("folder", shown(request.folder)),
        ("model", provider.model.clone().unwrap_or_default()),
        ("prompt", prompt.replace('\0', "")),
        ("prompt_file", shown(&prompt_file)),
        ("session", resume.map(|conversation| conversation.id.clone()).unwrap_or_default()),
    ]);
    if let Some((name, policy)) = provider.policy(&request.permissions)? {
        fs_err::write(archive.join(name), &policy)?;
        values.extend([("policy", policy), ("policy_file", shown(&archive.join(name)))]);
    }
    let is_sandboxed = templates.iter().any(|template| template.contains("{relay}"));
    let shared = relay::shared_folder()?;
    let relay = is_sandboxed.then(|| Relay::open(&shared, request.folder, request.session));
    let relay = relay.transpose()?;
    values.insert("relay", shown(&shared));
    let fill = |template: &String| provider::expand(template, |name| values.get(name).cloned());

    let mut command = Command::new(provider.locate()?);
    command.args(templates.into_iter().map(fill)).current_dir(request.folder);
    command.stdin(fs_err::File::open(prompt_file)?.into_file());
    let ours = [relay::VARIABLE, SESSION_VARIABLE];
    for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let is_foreign = ours.iter().chain(&REPOSITORY_VARIABLES).any(|known| *known == name);
        if is_foreign || provider.unsets(&name) {
            command.env_remove(name);
        }
    }
    let mut env: BTreeMap<_, _> = worktree::env(request.folder).into_iter().collect();
    let path = env.remove("PATH").or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    command
        .envs(env.into_iter().filter(|(name, _)| !provider.unsets(name)))
        .env("PWD", request.folder)
        .env("PATH", with_ourselves(path)?)
        .envs(provider.env.iter().map(|(name, value)| (name, fill(value))))
        .envs(request.session.map(|session| (SESSION_VARIABLE, session)))
        .envs(relay.iter().map(|relay| (relay::VARIABLE, relay.path())));
    Ok((command, relay))
}

/// The agent is told to run `loophook`, which under cron may not be on the PATH.
fn with_ourselves(inherited: std::ffi::OsString) -> Result<std::ffi::OsString> {
    let ours = std::env::current_exe()?.parent().map(Path::to_owned);
    Ok(std::env::join_paths(std::env::split_paths(&inherited).chain(ours)).unwrap_or(inherited))
}

fn tail(path: &Path) -> std::io::Result<String> {
    let mut file = std::fs::File::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(STDERR_TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(text::plain(&String::from_utf8_lossy(&bytes)).trim().to_owned())
}
