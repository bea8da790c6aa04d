//! Telling a command from prose in an acceptance cell.
//!
//! Code is a command only where the cell says that it must pass, or says nothing else. In
//! doubt a cell is prose: that costs a review, where a wrong guess would run `/health`.

use super::vocabulary;
use crate::syntax::markdown::{self, InlinePiece};
use crate::tasks::said::{self, Said, starts_with_program};

/// Endings of files that are named as a result, and never run.
const DOCUMENTS: [&str; 7] = [".md", ".txt", ".json", ".csv", ".html", ".yml", ".yaml"];

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Acceptance {
    /// The cell's commands, as one shell line.
    pub command: Option<String>,
    /// The cell asks for something that no command shows, so a checker must judge it.
    pub needs_review: bool,
}

impl Acceptance {
    pub fn read(cell: &str) -> Self {
        if vocabulary::is_blank(cell) {
            return Self { command: None, needs_review: true };
        }
        let cell = &said::with_plain_zero(cell);
        let mut pieces = markdown::pieces(cell);
        let shown = markdown::unmarked(cell);
        pieces.retain(|piece| !piece.is_code || !shown[piece.range()].trim().is_empty());
        if !pieces.iter().any(|piece| piece.is_code) {
            let command = bare_command(cell);
            return Self { needs_review: command.is_none(), command };
        }
        let said_at = |at: usize| match (pieces[..at].last(), pieces[at]) {
            (_, InlinePiece { is_code: true, .. }) => Said::Nothing,
            (before, prose) => {
                Said::of(before.and_then(|piece| piece.code()).unwrap_or(""), &shown[prose.range()])
            }
        };
        let says_more = (0..pieces.len())
            .any(|at| pieces[at].code().is_some_and(is_document) || said_at(at).asks_for_more());
        // In "`a` and `b` pass", the verb is also that of `a`.
        let must_pass = |at: usize| {
            let verb = (at + 1..pieces.len()).map(said_at).find(|&said| said != Said::Nothing);
            matches!(verb, Some(Said::Passes | Said::PassesAndMore))
        };
        let mut commands = Vec::new();
        for (at, piece) in pieces.iter().enumerate() {
            let Some(code) = piece.code() else { continue };
            let code = code.trim_start_matches("$ ");
            if !code.is_empty() && (!says_more || starts_with_program(code) && must_pass(at)) {
                commands.push(code);
            }
        }
        let command = said::all_of(&commands);
        Self { needs_review: says_more || command.is_none(), command }
    }
}

fn is_document(code: &str) -> bool {
    !code.contains(' ') && DOCUMENTS.iter().any(|ending| code.ends_with(ending))
}

/// `cargo test` or `pytest -q passes` without backticks, but not `make sure that it works`.
fn bare_command(cell: &str) -> Option<String> {
    let endings = [" passes", " succeeds", "通过"];
    let text = endings.iter().find_map(|ending| cell.strip_suffix(ending)).unwrap_or(cell).trim();
    let arguments: Vec<&str> = text.split_whitespace().skip(1).collect();
    let is_technical = |word: &&str| word.starts_with('-') || word.contains(['/', '.', '_']);
    let reads_as_shell = match arguments[..] {
        // The shell's `test` exits 0 for any one word, as in "test coverage".
        _ if text.split(' ').next() == Some("test") => text.starts_with("test -"),
        [] | [_] | ["test" | "run", _] => true,
        [first, second, ..] => {
            [first, second].iter().any(is_technical)
                && arguments.iter().filter(|word| !is_technical(word)).count() <= 2
        }
    };
    (text.is_ascii() && starts_with_program(text) && reads_as_shell).then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::Acceptance;

    #[test]
    fn commands_are_told_from_prose() {
        for (cell, command, needs_review) in [
            ("`make`", Some("make"), false),
            ("Run `$ ./ci` and `make lint`: exit code 0.", Some("./ci && make lint"), false),
            ("`a || b`, `c`", Some("( a || b ) && c"), false),
            ("运行 `pytest -q` 全部通过。", Some("pytest -q"), false),
            ("``test `id -u` = 0``", Some("test `id -u` = 0"), false),
            ("cargo test", Some("cargo test"), false),
            ("pytest -q tests/test_a.py passes", Some("pytest -q tests/test_a.py"), false),
            ("`cargo test` passes and `README.md` has an example", Some("cargo test"), true),
            ("`/health` returns 200", None, true),
            ("the help mentions `--verbose`", None, true),
            ("`grep -r TODO src` finds nothing", None, true),
            ("`python a.py --bad` exits 2", None, true),
            ("`pytest` 不通过", None, true),
            ("`grep -c TODO a.py` = 0", None, true),
            ("`grep -c TODO a.py` returns 0", None, true),
            ("`grep -c TODO a.py` 为 0", None, true),
            ("`./cli --bad` exit code != 0", None, true),
            ("`./cli --bad` 退出码≠0", None, true),
            ("`./sum 40 2` returns `42`", None, true),
            ("`make` exits `0`", Some("make"), false),
            ("`make` returns 0", Some("make"), false),
            ("`make` -> exit status = 0", Some("make"), false),
            ("`make` 返回码为0", Some("make"), false),
            ("`make` and `tox` pass, with docs", Some("make && tox"), true),
            ("`docs/api.md`", None, true),
            ("test coverage", None, true),
            ("test -f a.txt", Some("test -f a.txt"), false),
            ("make sure that it works", None, true),
            ("go to /login and see the form", None, true),
            ("—", None, true),
        ] {
            let expected = Acceptance { command: command.map(Into::into), needs_review };
            assert_eq!(Acceptance::read(cell), expected, "{cell}");
        }
    }
}
