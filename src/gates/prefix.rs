//! Matching a command against the start of a command, such as `git push`.

use crate::syntax::shell::Command;
use crate::syntax::text::listed;

/// The options that take a value and may stand before a subcommand.
const VALUED_OPTIONS: &str = "-C -c -R -n -f -F -w --git-dir --work-tree --repo --namespace \
    --context --kubeconfig --profile --region --project --prefix --filter --workspace --cwd \
    --registry --config --manifest-path";

/// These take several goals, in any order.
const BUILD_TOOLS: &str = "make mvn mvnw gradle gradlew rake";

/// Whether the command is the prefix's program with the prefix's words, options aside.
pub fn starts_with(command: &Command, prefix: &str) -> bool {
    let mut wanted = prefix.split_ascii_whitespace();
    let (program, args) = program_and_args(command);
    if wanted.next() != Some(program) {
        return false;
    }
    let mut verbs = verbs(args);
    wanted.all(|word| {
        if listed(BUILD_TOOLS, program) || word.starts_with('-') {
            args.iter().any(|arg| arg == word)
        } else {
            verbs.next() == Some(word)
        }
    })
}

/// In `python -m twine` and `bash deploy.sh`, the module or the script is the program.
fn program_and_args(command: &Command) -> (&str, &[String]) {
    match command.args() {
        [flag, module, rest @ ..] if flag == "-m" && command.program().starts_with("python") => {
            (module, rest)
        }
        [script, rest @ ..] if command.is_shell() => {
            (script.rsplit('/').next().unwrap_or(script), rest)
        }
        args => (command.program(), args),
    }
}

/// The arguments that are neither options nor their values.
fn verbs(args: &[String]) -> impl Iterator<Item = &str> {
    let verbs = args.iter().enumerate().filter(|(index, word)| {
        let is_value = *index > 0 && listed(VALUED_OPTIONS, &args[index - 1]);
        !is_value && !word.starts_with(['-', '+'])
    });
    verbs.map(|(_, word)| word.as_str())
}
