//! Telling from its wording whether a hand-written check is a command, points to a script, or is prose.

use crate::setup::import::condition::has_word;
use crate::syntax::{markdown, text};
use crate::tasks::said;

pub const PROMPT: &str = "$ ";

pub fn without_prompt(command: &str) -> &str {
    command.strip_prefix(PROMPT).unwrap_or(command)
}

pub fn is_command(value: &str) -> bool {
    const PROSE: &str = "sure the that and or then in inside from with on at for of if after \
                         before should must passes le la les et ou puis dans depuis avec sur \
                         pour si doit passe";
    let is_prose = |word: &str| text::listed(PROSE, word) || word.starts_with(['(', '—', '–']);
    let value = without_prompt(value);
    // As a command, "test manually" would always pass.
    let is_order = value.split(' ').next() == Some("test") && !value.contains(" -");
    said::starts_with_program(value) && !is_order && !value.split(' ').any(is_prose)
}

pub fn is_remark(text: &str) -> bool {
    text.trim_start().starts_with(['(', '—', '–']) || markdown::label(text).is_empty()
}

/// "See the script below", with no command of its own.
pub fn points_to_a_script(pieces: &[markdown::InlinePiece]) -> bool {
    const POINTERS: &str = "script block below above following see voir bloc bas dessous suivant";
    let prose = pieces.iter().filter(|piece| !piece.is_code);
    let prose = markdown::unaccented(&prose.map(|piece| piece.source).collect::<String>());
    prose.split(|c: char| !c.is_alphabetic()).any(|word| text::listed(POINTERS, word))
        && !pieces.iter().filter_map(|piece| piece.code()).any(is_command)
}

/// "Run the script below, then have an agent judge": no one script is that check.
pub fn has_stages(value: &str) -> bool {
    has_word(
        value,
        "then puis ensuite stage stages step steps etape etapes temps phases agent agents subagent subagents",
    )
}

/// "Run `make test`." says no more than its command.
pub fn is_only_an_order(pieces: &[markdown::InlinePiece]) -> bool {
    let mut prose = pieces.iter().filter(|piece| !piece.is_code);
    prose.all(|piece| ["", "run", "lancer", "executer"].contains(&&*markdown::label(piece.source)))
}

/// "The check script" does, and "If the check fails" does not.
pub fn names_the_check(heading: &str) -> bool {
    const NAMES: &str = "script check gate command commande";
    const FILLER: &str = "the eval verification le la de du d";
    let label = markdown::label(heading);
    let mut words = label.split(' ').filter(|word| !text::listed(FILLER, word)).peekable();
    words.peek().is_some() && words.all(|word| text::listed(NAMES, word))
}
