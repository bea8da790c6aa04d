//! The check in the Stop condition field: "`npm test` exits 0 and `## Open` is empty".

use super::fields::Field;
use super::list::{FILE_NAME, LoopMd};
use super::sections::section_named;
use crate::syntax::markdown;
use crate::tasks::said::{self, Said};

/// Words before a branch or a folder, as in "`make` on `main` passes".
const PLACES: [&str; 4] = ["on", "in", "sur", "dans"];

impl LoopMd {
    /// Every command that must pass. `None` if one is to do something else, such as find nothing.
    pub fn stop_command(&self) -> Option<String> {
        let condition = said::with_plain_zero(self.field(Field::StopCondition)?);
        // The rest is then in a form that is not read, such as a code block.
        if [":", ",", " and", " et"].iter().any(|end| condition.ends_with(end)) {
            return None;
        }
        let pieces = markdown::pieces(&condition);
        let prose = |at: Option<usize>| {
            let piece = at.and_then(|at| pieces.get(at)).filter(|piece| !piece.is_code);
            piece.map_or("", |piece| piece.source)
        };
        let mut commands = Vec::new();
        for (at, piece) in pieces.iter().enumerate() {
            let Some(code) = piece.code().filter(|code| !is_part_of_the_file(code)) else {
                continue;
            };
            let before =
                prose(at.checked_sub(1)).split_whitespace().next_back().unwrap_or_default();
            let is_labelled = before.contains(':');
            let is_command = is_labelled || code.contains(' ') || said::starts_with_program(code);
            match Said::of(code, &verb_of(prose(Some(at + 1)))) {
                Said::Otherwise if is_command => return None,
                Said::Otherwise => {}
                _ if !is_command && PLACES.contains(&before) => {}
                Said::Nothing if !is_command && Said::of("", before).asks_for_more() => {}
                _ => commands.push(code),
            }
        }
        said::all_of(&commands)
    }
}

fn is_part_of_the_file(code: &str) -> bool {
    code.starts_with('#') || code == FILE_NAME || section_named(code).is_some()
}

/// The first clause of the text after a command, without the place where it is to run.
fn verb_of(text: &str) -> String {
    let ends = [" and ", " et ", ",", ";", "，", "且"].iter().filter_map(|end| text.find(end));
    let clause = text[..ends.min().unwrap_or(text.len())].trim_start_matches([')', ' ']);
    let words: Vec<_> = clause.split_whitespace().collect();
    let has_place = words.first().is_some_and(|first| PLACES.contains(first));
    words.get(if has_place { 2.. } else { 0.. }).unwrap_or_default().join(" ")
}

#[cfg(test)]
mod tests {
    use crate::tasks::loop_md::LoopMd;

    #[test]
    fn only_commands_that_must_pass_are_the_check() {
        for (condition, command) in [
            ("`npm test` exits 0 and `## Open` is empty", Some("npm test")),
            ("`npm test` and nothing is open", Some("npm test")),
            ("the tests pass (`npm test`) on `main`", Some("npm test")),
            ("`npm test` on `main` exits `0`", Some("npm test")),
            ("`npm test` in api/ is green", Some("npm test")),
            ("`npm test` sort avec le code 0 et `TODO.md` est vide", Some("npm test")),
            ("`pytest` and `flake8` both return 0", Some("pytest && flake8")),
            ("`a` passes, and\n- `b` passes\n\nProse on `c`.", Some("a && b")),
            ("`a` passes\n\n- **Lint:** `b`\n\n- `c`\n- Bounds: `d`", Some("a && b && c")),
            ("`a` passes\n**and** `b` passes", Some("a && b")),
            ("`a` passes, and\n```\nb\n```", None),
            ("`grep -r TODO src` finds nothing", None),
            ("`make` passes and `./count.sh` prints `ERRORS=0`", None),
        ] {
            let list = LoopMd::of(&format!("Goal: g\nStop condition: {condition}"));
            assert_eq!(list.stop_command().as_deref(), command, "{condition}");
        }
    }
}
