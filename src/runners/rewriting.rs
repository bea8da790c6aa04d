//! Whether a project's lint or type script changes files, or checks types.

use crate::syntax::text::{identifiers, listed};

const FIXING_FLAGS: &str = "--fix --fix-only --unsafe-fixes --write --apply --apply-unsafe \
    --auto-correct --auto-correct-all --autocorrect --autocorrect-all --in-place";

/// Programs whose short flags say the same.
const SHORT_FLAGS: [(&str, &str); 3] = [
    ("gofmt goimports gofumpt prettier shfmt", "-w"),
    ("rubocop", "-a -A"),
    ("clang-format autopep8 yapf", "-i"),
];

/// Programs and subcommands that rewrite files unless one of [`CHECKING_FLAGS`] is given.
const FORMATTERS: &str = "black isort rustfmt pyupgrade pint phpcbf";
const FORMATTING_COMMANDS: [[&str; 2]; 10] = [
    ["ruff", "format"],
    ["cargo", "fmt"],
    ["cargo", "fix"],
    ["go", "fmt"],
    ["deno", "fmt"],
    ["mix", "format"],
    ["dotnet", "format"],
    ["php-cs-fixer", "fix"],
    ["vue-cli-service", "lint"],
    // Most of its usual hooks mend what they find.
    ["pre-commit", "run"],
];
const CHECKING_FLAGS: &str = "--check --check-only --check-formatted --diff -c --verify-no-changes \
    --no-fix --test --dry-run";

const TYPE_CHECKERS: &str = "tsc tsgo mypy dmypy pyright basedpyright pyrefly pyre ty flow srb";

/// A check must leave the work as it is, so a script that would rewrite files is never one.
pub fn rewrites_files(script: &str) -> bool {
    let joined = script.replace("\\\n", " ");
    joined.split(['\n', ';', '&', '|']).any(step_rewrites)
}

fn step_rewrites(step: &str) -> bool {
    let code = step.split('#').next().unwrap_or_default();
    let words: Vec<_> = code.split_whitespace().map(bare).collect();
    let has = |list: &str| words.iter().any(|word| listed(list, word));
    if has("echo install") {
        return false;
    }
    // In `--profile black`, the word is a setting and no program.
    let is_program = |at: usize| at == 0 || !words[at - 1].starts_with("--");
    let formats = (0..words.len()).any(|at| listed(FORMATTERS, words[at]) && is_program(at))
        || words.windows(2).any(|pair| FORMATTING_COMMANDS.iter().any(|command| command == pair));
    has(FIXING_FLAGS)
        || SHORT_FLAGS.iter().any(|(programs, flags)| has(programs) && has(flags))
        || (formats && !has(CHECKING_FLAGS))
}

/// A word without its quotes, make's `@`, or the folder of a program.
fn bare(word: &str) -> &str {
    let word = word.trim_matches(['"', '\'', '@']);
    word.rsplit_once("bin/").map_or(word, |(_, program)| program).trim_end_matches("=true")
}

/// A script called `types` or `check` may as well generate types, or run tests.
pub fn checks_types(script: &str) -> bool {
    let emits = script.contains("--emitDeclarationOnly") || script.contains("--declaration");
    let calls_one = identifiers(script).any(|word| listed(TYPE_CHECKERS, word));
    (calls_one || script.contains("svelte-check")) && !emits
}
