//! What a sentence says of a command that it quotes.
//!
//! "`grep -c TODO src` is 0" holds when the command fails, so running it and wanting exit 0 would
//! prove the opposite. Only words that are known to mean success make a command a check.

use crate::syntax::text::listed;

/// What a command is said to do when it must exit 0.
const PASSES: &str = "passes pass passed passing succeeds succeed successfully clean cleanly green \
                      ok passe passent réussit réussissent vert verte verts 通过 通過 成功 全绿";

/// Words after which a zero is an exit status.
const EXITS: &str = "exits exit code status sort sortie termine 退出码 返回码";

/// The same, unless the command prints a count.
const RETURNS: &str = "returns return retourne renvoie 返回";

/// Words that add no demand of their own.
const FILLER: &str = "run running the command and then is are must should all both with still \
                      avec de en est et le se sont 运行 执行 命令 全部 必须 均 都 且 并 和 与 为";

/// Marks that change a meaning, where other punctuation does not.
const MARKS: &str = "=≠<>≤≥❌✗✘";

/// Programs by which a command is known for one.
const PROGRAMS: &str = "bash bun bundle cargo ctest deno dotnet eslint go gradle grep just make mvn \
                        mypy node npm npx pnpm pytest python python3 ruff sh test tox tsc uv yarn";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Said {
    Nothing,
    Passes,
    /// It passes, and something else must hold too.
    PassesAndMore,
    Otherwise,
}

impl Said {
    /// Reads the text that follows `command`.
    pub fn of(command: &str, text: &str) -> Self {
        let counts = command.split(' ').any(|word| ["-c", "-rc", "--count", "wc"].contains(&word));
        let mut said = Self::Nothing;
        let mut is_of_exit = false;
        for word in words(text) {
            match word.as_str() {
                "0" | "zero" if is_of_exit => said = Self::Passes,
                "=" if is_of_exit => {}
                word if listed(PASSES, word) => said = Self::Passes,
                word if listed(EXITS, word) => is_of_exit = true,
                word if listed(RETURNS, word) => is_of_exit = !counts,
                word if listed(FILLER, word) => {}
                _ if said == Self::Passes => return Self::PassesAndMore,
                _ => return Self::Otherwise,
            }
        }
        // What it returns is then in the next code span.
        if is_of_exit && said == Self::Nothing { Self::Otherwise } else { said }
    }

    pub fn asks_for_more(self) -> bool {
        matches!(self, Self::PassesAndMore | Self::Otherwise)
    }
}

/// The zero in "exits `0`" is a word of the sentence, and no command.
pub fn with_plain_zero(sentence: &str) -> String {
    sentence.replace(" `0`", " 0")
}

pub fn starts_with_program(code: &str) -> bool {
    code.starts_with("./") || listed(PROGRAMS, code.split(' ').next().unwrap_or_default())
}

/// One shell line that passes only if each of these commands does.
pub fn all_of(commands: &[&str]) -> Option<String> {
    match commands {
        [] => None,
        [only] => Some((*only).to_owned()),
        _ => Some(commands.iter().map(|command| grouped(command)).collect::<Vec<_>>().join(" && ")),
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

/// The words and marks of a text in lower case. Chinese has no spaces, so it is cut at the known
/// words.
fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace("!=", "≠").replace("->", " ").replace("=>", " ");
    let known = [PASSES, EXITS, RETURNS, FILLER].into_iter().flat_map(|list| list.split(' '));
    let chinese = known.filter(|word| !word.contains(|c: char| c.is_ascii()));
    let mut spaced = String::new();
    let mut rest = text.as_str();
    while let Some(c) = rest.chars().next() {
        let word = (!c.is_ascii()).then(|| chinese.clone().find(|word| rest.starts_with(word)));
        let (taken, after) = rest.split_at(word.flatten().map_or(c.len_utf8(), str::len));
        match word.flatten() {
            None if c.is_alphanumeric() => spaced.push(c),
            None if !MARKS.contains(c) => spaced.push(' '),
            _ => spaced.extend([" ", taken, " "]),
        }
        rest = after;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}
