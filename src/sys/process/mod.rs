//! Child processes that can be ended whole, and that cannot keep us waiting.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;
mod table;

use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Once};
use std::time::{Duration, Instant, SystemTime};

use process_wrap::std::{ChildWrapper, CommandWrap};
use sysinfo::Signal;

pub use platform::exit_code;
use table::{MARKS, OWN_TMUX};

use crate::sys::wait::wait_until;
pub use table::{Process, Session, descendants, namespace};

/// How long a tree has between being asked to stop and being killed.
const GRACE: Duration = Duration::from_secs(2);

/// How long we listen after the main process has gone, since a daemon may keep the pipe open.
pub const LINGER: Duration = Duration::from_millis(250);

const TICK: Duration = Duration::from_millis(50);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C and SIGTERM set [`interrupted`] instead of ending this process. A signal
/// that we were started to ignore, as by `nohup`, stays ignored.
pub fn catch_interrupts() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| platform::interrupts().into_iter().for_each(catch));
}

/// From now on a write past the limit on file size is an error that we can report.
pub fn survive_file_limit() {
    #[cfg(unix)]
    catch(signal_hook::consts::SIGXFSZ);
}

fn catch(signal: i32) {
    // Without a handler a signal ends us at once, which every caller survives.
    let _ = signal_hook::flag::register(signal, Arc::clone(&INTERRUPTED));
}

/// Stops whatever this process is waiting for, as Ctrl-C would.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::Relaxed);
}

pub fn interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// A script under `bash -o pipefail`, with no standard input.
pub fn bash(script: &str, folder: &Path) -> Command {
    let mut command = Command::new(platform::bash());
    command.args(["-o", "pipefail", "-c", "--", script]).current_dir(folder).stdin(Stdio::null());
    for name in super::git_variables::REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// How a process tree came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The main process ended by itself. A signal reads as 128 plus its number.
    Code(i32),
    TimedOut,
    /// We were interrupted, or the caller no longer wanted the result.
    Cancelled,
}

/// A child in a session of its own, with its descendants.
pub struct Tree {
    child: Box<dyn ChildWrapper>,
    mark: String,
    session: Session,
    output: Receiver<Vec<u8>>,
}

impl Tree {
    /// Starts a command with standard output and standard error merged.
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::spawn_with(command, None, fresh_mark())
    }

    /// Starts a command, with standard error sent elsewhere if `stderr` is given.
    /// Whoever knows `mark` can end the tree with [`end_marked`], even after we have died.
    pub fn spawn_with(
        mut command: Command,
        stderr: Option<Stdio>,
        mark: String,
    ) -> io::Result<Self> {
        catch_interrupts();
        let (mut reader, writer) = io::pipe()?;
        let stderr = stderr.map_or_else(|| writer.try_clone().map(Stdio::from), Ok)?;
        add_mark(command.stdout(writer).stderr(stderr), &mark);
        let child = platform::isolate(&mut CommandWrap::from(command)).spawn()?;

        let session = Session::led_by(child.id());

        let (sender, output) = mpsc::sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match reader.read(&mut buffer) {
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Ok(read @ 1..) if sender.send(buffer[..read].to_vec()).is_ok() => {}
                    _ => break,
                }
            }
        })?;
        Ok(Self { child, mark, session, output })
    }

    /// For [`end_tree`], which may be called after the main process has ended.
    pub fn session(&self) -> Session {
        self.session
    }

    /// Hands the output to `sink` until the main process ends. If the time runs out first, we
    /// are interrupted, or `cancelled` says so, the whole tree is ended.
    pub fn wait(
        self,
        limit: Duration,
        sink: impl FnMut(&[u8]),
        mut cancelled: impl FnMut() -> bool,
    ) -> io::Result<Exit> {
        let exit = self.follow(limit, sink, || interrupted() || cancelled())?;
        // A host that ends a hook signals its descendants too; that is no result of theirs.
        Ok(if interrupted() { Exit::Cancelled } else { exit })
    }

    /// Like [`Self::wait`], for last words that must get out even after an interrupt.
    pub fn finish(self, limit: Duration, sink: impl FnMut(&[u8])) -> io::Result<Exit> {
        self.follow(limit, sink, || false)
    }

    /// Like [`Self::wait`], but only the time limit and `cancelled` end the tree.
    pub fn follow(
        mut self,
        limit: Duration,
        mut sink: impl FnMut(&[u8]),
        mut cancelled: impl FnMut() -> bool,
    ) -> io::Result<Exit> {
        let started = Instant::now();
        let mut asked = started;
        let mut nap = Duration::from_micros(20);
        let exit = loop {
            match self.output.recv_timeout(TICK) {
                Ok(chunk) => sink(&chunk),
                Err(RecvTimeoutError::Timeout) => {}
                // The pipe closes an instant before the process can be reaped.
                Err(RecvTimeoutError::Disconnected) => {
                    std::thread::sleep(nap);
                    nap = TICK.min(nap * 2);
                }
            }
            if let Some(status) = self.status()? {
                break Exit::Code(platform::exit_code(status));
            }
            if started.elapsed() >= limit {
                break Exit::TimedOut;
            }
            if asked.elapsed() >= TICK {
                asked = Instant::now();
                if cancelled() {
                    break Exit::Cancelled;
                }
            }
        };
        if !matches!(exit, Exit::Code(_)) {
            self.end();
        }
        // Only time spent waiting counts, so a slow sink never costs the last lines. The
        // bound on chunks is for a daemon that never stops talking.
        let mut patience = LINGER;
        for _ in 0..1024 {
            let since = Instant::now();
            let Ok(chunk) = self.output.recv_timeout(patience) else { break };
            patience = patience.saturating_sub(since.elapsed());
            sink(&chunk);
        }
        Ok(exit)
    }

    /// Of the main process alone. When we are process 1, the orphans of its group are our
    /// children too, and to wait for the group would lose its status among theirs.
    fn status(&mut self) -> io::Result<Option<ExitStatus>> {
        self.child.inner_mut().try_wait()
    }

    fn end(&mut self) {
        platform::ask_to_stop(self.child.as_ref());
        end_tree(&self.mark, self.session);
        // Until the child is reaped, no other group can be given its id.
        let child = Process { pid: self.child.id(), started: None };
        wait_until(GRACE, || !child.is_alive());
        let _ = self.child.start_kill();
        wait_until(GRACE, || !matches!(self.status(), Ok(None)));
    }
}

/// A sink for a tree's output that keeps its first `limit` bytes.
pub fn keep_first(limit: usize, kept: &mut Vec<u8>) -> impl FnMut(&[u8]) {
    move |chunk| kept.extend(chunk.iter().take(limit.saturating_sub(kept.len())))
}

/// Starts a process that outlives us and our terminal. Its tree carries `mark` alone, so
/// ending a tree that we belong to spares it.
pub fn detach(mut command: Command, mark: &str) -> io::Result<Box<dyn ChildWrapper>> {
    command.stdin(Stdio::null()).env(MARKS, format!(" {mark}"));
    platform::detach(command)
}

/// Gives a command a tmux server of its own, which ends with its tree. The folder holds the socket.
pub fn own_tmux(command: &mut Command) -> io::Result<tempfile::TempDir> {
    let folder = super::files::private_tempdir(OWN_TMUX)?;
    command.env("TMUX_TMPDIR", folder.path()).env_remove("TMUX").env_remove("TMUX_PANE");
    Ok(folder)
}

/// Lets [`end_marked`] find the command and its descendants.
pub fn add_mark(command: &mut Command, mark: &str) {
    let set = command.get_envs().find(|(name, _)| *name == MARKS).and_then(|(_, marks)| marks);
    let mut marks =
        set.map(OsStr::to_owned).or_else(|| std::env::var_os(MARKS)).unwrap_or_default();
    marks.push(format!(" {mark}"));
    command.env(MARKS, marks);
}

/// A mark that no other tree on this machine has.
pub fn fresh_mark() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("{}-{now:x}-{}", std::process::id(), COUNT.fetch_add(1, Ordering::Relaxed))
}

/// Ends every process that descends from the tree with this mark. True once none is left.
pub fn end_marked(mark: &str) -> bool {
    end_found(|| descendants(mark, &[]))
}

/// Like [`end_marked`], and also ends the tree's session, with the process groups in it.
pub fn end_tree(mark: &str, session: Session) -> bool {
    end_found(|| descendants(mark, &[session]))
}

/// Asks the processes that `find` gives to stop, and then kills them and any that they have
/// started meanwhile. True once none is left.
pub fn end_found(find: impl Fn() -> Vec<Process>) -> bool {
    let mut known = find();
    known.iter().for_each(|process| process.signal(Signal::Term));
    wait_until(GRACE, || {
        known.retain(|process| process.is_alive());
        known.is_empty()
    });
    wait_until(GRACE, || {
        known.extend(find());
        known.retain(|process| process.is_alive());
        known.iter().for_each(|process| process.signal(Signal::Kill));
        known.is_empty()
    })
}
