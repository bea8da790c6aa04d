use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use process_wrap::std::{ChildWrapper, CommandWrap, ProcessSession};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const INTERRUPTS: [(i32, &str); 3] = [(SIGINT, "INT"), (SIGTERM, "TERM"), (SIGHUP, "HUP")];

/// Those that are not ignored, which safe Rust cannot ask.
pub fn interrupts() -> Vec<i32> {
    as_linux_lists().unwrap_or_else(as_a_shell_finds)
}

fn as_linux_lists() -> Option<Vec<i32>> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"))?;
    let ignored = u128::from_str_radix(mask.trim(), 16).ok()?;
    let signals = INTERRUPTS.into_iter().map(|(signal, _)| signal);
    Some(signals.filter(|signal| ignored & (1 << (signal - 1)) == 0).collect())
}

/// A shell inherits what we ignore, and may not trap it. Starting one takes a millisecond.
fn as_a_shell_finds() -> Vec<i32> {
    let probe =
        r#"for s; do trap "heard=$s" $s; kill -s $s $$; [ "$heard" = $s ] || echo $s; done"#;
    let mut shell = Command::new("/bin/sh");
    shell.env_clear().args(["-c", probe, "sh"]).args(INTERRUPTS.map(|(_, name)| name));
    let ignored = shell.output().map(|output| output.stdout).unwrap_or_default();
    let heard =
        |(signal, name)| (!String::from_utf8_lossy(&ignored).contains(name)).then_some(signal);
    INTERRUPTS.into_iter().filter_map(heard).collect()
}

pub fn bash() -> PathBuf {
    "bash".into()
}

pub fn isolate(command: &mut CommandWrap) -> &mut CommandWrap {
    command.wrap(ProcessSession)
}

pub fn detach(command: Command) -> std::io::Result<Box<dyn ChildWrapper>> {
    isolate(&mut command.into()).spawn()
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

pub fn ask_to_stop(child: &dyn ChildWrapper) {
    let _ = child.signal(SIGTERM);
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    #[test]
    fn linux_and_a_shell_agree_on_what_is_ignored() {
        assert_eq!(super::as_linux_lists(), Some(super::as_a_shell_finds()));
    }
}
