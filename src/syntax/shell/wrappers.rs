//! Programs that run their arguments as a command, such as `sudo` and `timeout`.

use crate::syntax::text::listed;

pub struct Wrapper {
    /// The program, with its subcommand if it has one.
    pub words: &'static str,
    /// Its options that take a value.
    pub valued_options: &'static str,
    /// How many words of its own follow its options, such as the duration of `timeout`.
    pub operands: usize,
}

const fn plain(words: &'static str, valued_options: &'static str) -> Wrapper {
    Wrapper { words, valued_options, operands: 0 }
}

const fn with_operand(words: &'static str, valued_options: &'static str) -> Wrapper {
    Wrapper { words, valued_options, operands: 1 }
}

/// Homebrew installs these GNU programs with a `g` before their names.
const GNU: &str = "env nice nohup stdbuf time timeout xargs";

const WRAPPERS: &[Wrapper] = &[
    // The shell's own, and those of every Unix.
    plain("exec", "-a"),
    plain("command", ""),
    plain("builtin", ""),
    plain("sudo", "-u -g"),
    plain("doas", "-u"),
    plain("env", "-C"),
    plain("time", "-f -o"),
    plain("nice", "-n --adjustment"),
    plain("nohup", ""),
    plain("setsid", ""),
    plain("stdbuf", "-i -o -e"),
    with_operand("timeout", "-k -s --kill-after --signal"),
    plain("xargs", "-n -I -P -L -d"),
    plain("watch", "-n --interval"),
    plain("unbuffer", ""),
    plain("chronic", ""),
    plain("retry", "-t -d --times --delay"),
    plain("sshpass", "-p -f"),
    plain("ssh-agent", "-a -t"),
    plain("torsocks", ""),
    plain("proxychains4", "-f"),
    // Linux.
    plain("ionice", "-c -n"),
    with_operand("chrt", ""),
    with_operand("taskset", ""),
    with_operand("flock", "-w -E --timeout"),
    plain("strace", "-e -o -s"),
    plain("systemd-inhibit", "--what --who --why --mode"),
    plain("systemd-run", "-p -u --property --unit"),
    plain("xvfb-run", "-s"),
    // macOS and Windows.
    plain("caffeinate", "-t -w"),
    plain("arch", "-arch -e -d"),
    plain("xcrun", "-sdk --sdk --toolchain"),
    plain("taskpolicy", "-c -d -g -t -l"),
    plain("sandbox-exec", "-f -n -p -D"),
    plain("winpty", ""),
    plain("wsl", "-d -u --distribution --user --cd"),
    // Those that add secrets or a toolchain to the environment.
    plain("cross-env", ""),
    plain("op run", "--env-file --account"),
    plain("doppler run", "-p -c --project --config"),
    with_operand("aws-vault exec", "-d --duration --region"),
    with_operand("direnv exec", ""),
    plain("mise exec", ""),
    plain("asdf exec", ""),
    plain("pyenv exec", ""),
    plain("rbenv exec", ""),
    // Package managers.
    plain("npx", "-p --package"),
    plain("bunx", ""),
    plain("uvx", "--from --with"),
    plain("npm exec", ""),
    plain("pnpm exec", ""),
    plain("pnpm dlx", ""),
    plain("bundle exec", ""),
    plain("uv run", "--with --python -p --group --extra --project"),
    plain("poetry run", ""),
    plain("pipenv run", ""),
    plain("pipx run", ""),
    plain("pdm run", ""),
];

pub fn find(program: &str, args: &[String]) -> Option<&'static Wrapper> {
    let program = program.strip_prefix('g').filter(|name| listed(GNU, name)).unwrap_or(program);
    WRAPPERS.iter().find(|wrapper| match wrapper.words.split_once(' ') {
        Some((name, verb)) => program == name && args.first().is_some_and(|first| first == verb),
        None => program == wrapper.words,
    })
}
