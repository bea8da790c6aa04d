//! Steering a runner that loads no code of ours, by standing in front of it on the `PATH`.
//!
//! The [shim](crate::runners::shim) calls `loophook trial-runner`, which changes the arguments, runs
//! the real program, reads its output and writes the report.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::mpsc::{self, RecvTimeoutError};

use anyhow::{Context, Result};

use super::hook::Variables;
use super::orders::Orders;
use super::report::ReportFile;
use super::{FOLDER_VARIABLE, ORDERS_FILE, REPORTS_FOLDER};
use crate::runners::shim;
use crate::syntax::text::shell_word;
use crate::sys::{console, files, process};

/// The command that a shim calls. It is not for people, so the help does not list it.
pub const COMMAND: &str = "trial-runner";

pub struct Wrapper {
    pub program: &'static str,
    /// The shim starts the real program at once unless one of these is among the arguments. If
    /// there are none, it always calls us.
    pub subcommands: &'static [&'static str],
    /// Gives the exit code, or `None` to have the program run as it was called.
    pub steer: fn(&Call) -> Result<Option<i32>>,
}

impl Wrapper {
    /// Serves as the runner's [`Hook`](super::hook::Hook).
    pub fn install(&self, folder: &Path, env: &mut Variables) -> Result<()> {
        // A shim for a program that is not installed would mislead a test that looks for it.
        let Ok(real) = which::which_in(self.program, Some(env.get("PATH")), folder) else {
            return Ok(());
        };
        let patterns: Vec<_> =
            self.subcommands.iter().map(|word| format!("*' {word} '*")).collect();
        let patterns = if patterns.is_empty() { "*".into() } else { patterns.join("|") };
        let (loophook, program) = (shim::quoted(&own_program()?), shell_word(self.program));
        let first = format!(
            r#"[ -z "${FOLDER_VARIABLE}" ] || case " $* " in
    {patterns}) exec {loophook} {COMMAND} {program} "$loophook_real" "$@" ;;
esac"#
        );
        let shims = folder.join("wrappers").join(self.program);
        shim::write(&shims, self.program, &real, &first)?;
        env.add_folder("PATH", &shims)
    }
}

/// Unit tests run in a program of their own, in `deps/` beside the one that cargo has built.
fn own_program() -> Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(if cfg!(test) { files::tidy(&program.join("../../loophook")) } else { program })
}

/// One call of a wrapped program.
pub struct Call {
    pub arguments: Vec<String>,
    pub orders: Orders,
    real: PathBuf,
    folder: PathBuf,
}

impl Call {
    /// The real program, with no arguments yet. Whatever its tests start is not steered.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.real);
        command.env_remove(FOLDER_VARIABLE);
        command
    }

    pub fn start_report(&self) -> Result<ReportFile> {
        ReportFile::create(&self.folder.join(REPORTS_FOLDER))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Streams {
    Stdout,
    /// Standard error is read too, and is passed on as standard output.
    Both,
}

/// Runs the command to its end, and gives its exit code. Each line that it prints is passed on, and
/// is given to `read` with its newline.
pub fn follow(mut command: Command, streams: Streams, mut read: impl FnMut(&str)) -> Result<i32> {
    let (reader, writer) = std::io::pipe()?;
    if streams == Streams::Both {
        command.stderr(writer.try_clone()?);
    }
    let mut child = command.stdout(writer).spawn()?;
    // The command holds the pipe open for as long as it exists.
    drop(command);
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(reader)
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    loop {
        match lines.recv_timeout(process::LINGER) {
            Ok(mut line) => {
                line.push(b'\n');
                console::pass_on(&line);
                read(&String::from_utf8_lossy(&line));
            }
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
            Err(_) => break,
        }
    }
    Ok(process::exit_code(child.wait()?))
}

/// `loophook trial-runner PROGRAM REAL ARGUMENT...`
pub fn main(wrappers: &[&Wrapper], arguments: impl Iterator<Item = OsString>) -> ExitCode {
    match run(wrappers, arguments) {
        Ok(code) => u8::try_from(code).map_or(ExitCode::FAILURE, ExitCode::from),
        Err(error) => {
            console::note(format_args!("loophook: cannot run the tests of this trial: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn run(wrappers: &[&Wrapper], mut arguments: impl Iterator<Item = OsString>) -> Result<i32> {
    let program = arguments.next().unwrap_or_default();
    let wrapper = wrappers.iter().find(|wrapper| program == wrapper.program);
    let wrapper = wrapper.context("no known runner was named")?;
    let real = PathBuf::from(arguments.next().context("no program was named")?);
    let arguments: Vec<_> = arguments.collect();

    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).unwrap_or_default());
    let orders = files::read_json(&folder.join(ORDERS_FILE))?;
    let words = arguments.iter().map(|word| word.to_str().map(str::to_owned)).collect();
    if let (Some(orders), Some(words)) = (orders, words) {
        let call = Call { arguments: words, orders, real: real.clone(), folder };
        if let Some(code) = (wrapper.steer)(&call)? {
            return Ok(code);
        }
    }
    Ok(process::exit_code(Command::new(real).args(arguments).status()?))
}
