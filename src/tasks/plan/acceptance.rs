//! Telling a command from prose in an acceptance cell.
//!
//! Code is a command only where the cell says that it must pass, or says nothing else. In
//! doubt a cell is prose: that costs a review, where a wrong guess would run `/health`.

use super::grid::{self, Piece};
use super::vocabulary;

/// What a command is said to do when it must exit 0.
const PASSES: &str = "passes pass passed passing succeeds succeed green ok exits exit 0 通过 通過 \
                      成功 全绿 退出码";

/// Words that add no demand of their own.
const FILLER: &str = "run running the command and then is are must should all with code \
                      successfully cleanly 运行 执行 命令 全部 必须 均 都 且 并 和 与 为";

/// Programs that mark a cell without backticks as a command.
const PROGRAMS: &str = "bash bun bundle cargo ctest deno dotnet go gradle grep just make mvn mypy \
                        node npm npx pnpm pytest python python3 ruff sh test tox tsc uv yarn";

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
        let pieces = grid::pieces(cell);
        if !pieces.iter().any(|piece| matches!(piece, Piece::Code(_))) {
            let command = bare_command(cell);
            return Self { needs_review: command.is_none(), command };
        }
        let says_more =
            pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if !is_only_filler(text)));
        let commands: Vec<&str> = (0..pieces.len())
            .filter_map(|at| match (&pieces[at], pieces.get(at + 1)) {
                (Piece::Code(code), _) if !says_more => Some(code),
                (Piece::Code(code), Some(Piece::Text(after))) if says_it_passes(after) => {
                    Some(code).filter(|code| starts_with_program(code))
                }
                _ => None,
            })
            .map(|code| code.strip_prefix("$ ").unwrap_or(code))
            .filter(|code| !code.is_empty())
            .collect();
        let command = match commands[..] {
            [] => None,
            [only] => Some(only.to_owned()),
            _ => Some(commands.iter().map(|c| grouped(c)).collect::<Vec<_>>().join(" && ")),
        };
        Self { needs_review: says_more || command.is_none(), command }
    }
}

/// Keeps one command's `;`, `||` or `cd` from reaching the next.
fn grouped(command: &str) -> String {
    match command {
        _ if command.contains('#') => format!("({command}\n)"),
        _ if command.contains([';', '|', '&']) => format!("( {command} )"),
        _ => command.to_owned(),
    }
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// The words of a text in lower case. Chinese has no spaces, so it is cut at the known words.
fn words(text: &str) -> Vec<String> {
    let mut spaced = text.to_lowercase();
    for word in PASSES.split(' ').chain(FILLER.split(' ')).filter(|word| !word.is_ascii()) {
        spaced = spaced.replace(word, &format!(" {word} "));
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_owned).collect()
}

fn is_only_filler(text: &str) -> bool {
    words(text).iter().all(|word| is_one_of(PASSES, word) || is_one_of(FILLER, word))
}

fn says_it_passes(text: &str) -> bool {
    let mut words = words(text).into_iter().filter(|word| !is_one_of(FILLER, word));
    let verb = words.find(|word| !["exit", "exits", "退出码"].contains(&word.as_str()));
    verb.is_some_and(|verb| is_one_of(PASSES, &verb))
}

fn starts_with_program(code: &str) -> bool {
    code.starts_with("./") || is_one_of(PROGRAMS, code.split(' ').next().unwrap_or_default())
}

/// `cargo test` or `pytest -q passes` without backticks, but not `make sure that it works`.
fn bare_command(cell: &str) -> Option<String> {
    let endings = [" passes", " succeeds", "通过"];
    let text = endings.iter().find_map(|ending| cell.strip_suffix(ending)).unwrap_or(cell).trim();
    let arguments: Vec<&str> = text.split_whitespace().skip(1).collect();
    let is_technical = |word: &&str| word.starts_with('-') || word.contains(['/', '.', '_']);
    let reads_as_shell = match arguments[..] {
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
            ("make sure that it works", None, true),
            ("go to /login and see the form", None, true),
            ("—", None, true),
        ] {
            let expected = Acceptance { command: command.map(Into::into), needs_review };
            assert_eq!(Acceptance::read(cell), expected, "{cell}");
        }
    }
}
