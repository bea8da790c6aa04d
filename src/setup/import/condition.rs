//! From a sentence such as "le rapport affiche `ERRORS=0` et `FILES` ≥ 1" to an `exit_when`.
//!
//! Every word must be a comparison, a connective or a word known to add nothing. One word more,
//! such as "unless" or "pas", could turn the meaning round, so the sentence is then refused. Only
//! a remark and a description of the command are left out, and only if they demand nothing.

use std::ops::Range;

use crate::model::definition::BUILT_IN_NUMBERS;
use crate::model::exit_when::ExitWhen;
use crate::syntax::markdown;
use crate::syntax::text::listed;

/// Words that introduce what the check prints.
const SHOWS: &str = "shows prints reports contains outputs displays says includes with \
                     affiche contient imprime indique montre rapporte avec";
const FILLER: &str = "the a an output report check command script line when once until both it of in \
                      le la les l un une du de d dans sortie rapport commande ligne quand lorsque des que";

/// Words by which a remark or a description could add a demand, or take one away.
const TURNS: &str = "and or but not never unless except if only also then plus after before while \
                     when until otherwise else must twice times row consecutive each every all \
                     least most than fails et ou mais ne n pas jamais sauf si seulement aussi puis \
                     apres avant quand sinon doit fois suite chaque tous toutes moins echoue";

/// Who may have a say beside the check.
const JUDGES: &str = "agent agents reviewer human user person manual manually approved approves \
                      relecteur humain utilisateur valide manuelle manuellement";

/// Ways to say a piece of the language, longest first.
const PHRASES: [(&str, &str); 29] = [
    ("se termine avec le code", "exit"),
    ("sort avec le code", "exit"),
    ("retourne le code", "exit"),
    ("return code", "exit"),
    ("succeeds", "exit == 0"),
    ("reussit", "exit == 0"),
    ("passes", "exit == 0"),
    ("code de sortie", "exit"),
    ("code de retour", "exit"),
    ("code retour", "exit"),
    ("exits with code", "exit"),
    ("exits with status", "exit"),
    ("exits with", "exit"),
    ("exit code", "exit"),
    ("exit status", "exit"),
    ("exit_code", "exit"),
    ("exits", "exit"),
    ("returns", "exit"),
    ("retourne", "exit"),
    ("renvoie", "exit"),
    ("is at least", ">="),
    ("is at most", "<="),
    ("equals", "=="),
    ("vaut", "=="),
    ("is", "=="),
    ("est", "=="),
    ("et", "and"),
    ("ou", "or"),
    ("zero", "0"),
];

/// The condition, and the words that were left out of it. `None` if the sentence is prose. It may
/// quote `command`, as in "`make test` exits 0".
pub fn read(sentence: &str, command: &str) -> Option<(ExitWhen, Vec<String>)> {
    let sentence = sentence.trim().trim_end_matches(['.', ';']).trim_end();
    if let Some(condition) = exactly(sentence, command) {
        return Some((condition, Vec::new()));
    }
    let (description, sentence) = sentence.split_at(description_end(sentence).unwrap_or(0));
    let mut left_out = Vec::new();
    if !description.is_empty() {
        left_out.push(description.trim().to_owned());
    }
    let mut kept = String::new();
    let mut done = 0;
    for range in remarks(sentence) {
        let before = &sentence[done..range.start];
        let remark = &sentence[range.clone()];
        let words = remark.trim_matches(['(', ')', '—', '–', ' ']);
        kept += before;
        if demands_nothing(words) {
            left_out.push(remark.trim().to_owned());
        } else if exactly(words, command).is_some() && !has_word(sentence, "or ou") {
            // It says the same in other words, or says more. Asking for both is right either way.
            kept += &format!("{} {words} ", if ends_open(&kept) { "" } else { " and" });
        } else {
            kept += remark;
        }
        done = range.end;
    }
    Some((exactly(&(kept + &sentence[done..]), command)?, left_out))
}

/// In "the type checker's command exits 0", where `exits` starts.
fn description_end(sentence: &str) -> Option<usize> {
    let verbs = PHRASES.iter().filter(|(_, meaning)| *meaning == "exit");
    let lower = sentence.to_ascii_lowercase();
    let end = verbs.filter_map(|(phrase, _)| lower.find(&format!(" {phrase} "))).min()?;
    let description = &sentence[..end];
    let is_of_the_check = has_word(description, "command commande check script");
    (is_of_the_check && demands_nothing(description) && !description.contains('(')).then_some(end)
}

/// What stands in brackets, and what follows a dash, outside code.
fn remarks(sentence: &str) -> Vec<Range<usize>> {
    let prose = markdown::pieces(sentence).into_iter().filter(|piece| !piece.is_code);
    let marks = prose
        .flat_map(|piece| piece.source.char_indices().map(move |(at, c)| (piece.start + at, c)));
    let mut found = Vec::new();
    let mut open = Vec::new();
    let mut is_quoted = false;
    for (at, mark) in marks {
        match mark {
            '"' | '“' | '”' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' => open.push(at),
            ')' => {
                if let Some(start) = open.pop()
                    && open.is_empty()
                {
                    found.push(start..at + 1);
                }
            }
            '—' | '–' if open.is_empty() => {
                found.push(at..sentence.len());
                break;
            }
            _ => {}
        }
    }
    found
}

fn demands_nothing(words: &str) -> bool {
    let is_plain = |c: char| c.is_alphabetic() || c.is_whitespace() || "'’,.-*".contains(c);
    words.chars().all(is_plain) && !has_word(words, TURNS) && !has_word(words, JUDGES)
}

pub fn has_word(text: &str, list: &str) -> bool {
    markdown::unaccented(text).split(|c: char| !c.is_alphanumeric()).any(|word| listed(list, word))
}

fn ends_open(text: &str) -> bool {
    text.split_whitespace().next_back().is_none_or(|last| has_word(last, "and et"))
}

fn exactly(sentence: &str, command: &str) -> Option<ExitWhen> {
    let mut words = Vec::new();
    let mut shows = false;
    for piece in markdown::pieces(sentence) {
        let after = sentence[piece.range().end..].trim_start_matches([' ', '\u{a0}', '*']);
        let is_compared = after.starts_with(['=', '<', '>', '≥', '≤', '≠', '!'])
            || has_word(after.split(' ').next().unwrap_or_default(), "is equals est vaut");
        match piece.code() {
            Some(code) if code == command.trim() || code == "check_command" => {}
            Some(code) => words.extend(from_code(code, shows && !is_compared)?),
            None => from_prose(piece.source, &mut shows, &mut words)?,
        }
    }
    let mut words = words.into_iter().peekable();
    let mut condition = Vec::new();
    while let Some(word) = words.next() {
        let lacks_relation = word == "exit" && words.peek().is_some_and(|next| is_number(next));
        condition.push(if lacks_relation { "exit ==".into() } else { word });
    }
    let condition: ExitWhen =
        condition.join(" ").replace("( ", "(").replace(" )", ")").parse().ok()?;
    // "tests = green" has the form of a comparison, and names nothing that a check prints.
    let is_printed = |name: &str| {
        let is_key = name.chars().all(|c| !c.is_lowercase());
        let is_quoted = markdown::code_spans(sentence).iter().any(|code| code.contains(name));
        is_key || is_quoted || BUILT_IN_NUMBERS.contains(&name) || command.contains(name)
    };
    let compares_words = words_compared(&condition.to_string());
    (condition.names().into_iter().all(is_printed) && !compares_words).then_some(condition)
}

/// `STATUS=ok` is text to look for, and `ok` no number that a check prints.
fn words_compared(condition: &str) -> bool {
    let words: Vec<_> = condition.split(' ').collect();
    words.windows(2).any(|pair| pair[0] == "==" && !is_number(pair[1].trim_end_matches(')')))
}

fn from_code(code: &str, shows: bool) -> Option<Vec<String>> {
    let words = split(code);
    let is_part = match &words[..] {
        [name] => !shows || name.contains('_') || is_number(name),
        [exit, number] if exit == "exit" => is_number(number),
        [relation, number] => is_relation(relation) && is_number(number),
        _ => code.parse::<ExitWhen>().is_ok() && !words_compared(&words.join(" ")),
    };
    if is_part {
        return Some(words).filter(|words| !words.is_empty());
    }
    (shows || code.contains('=')).then(|| vec![contains(code)])
}

fn from_prose(prose: &str, shows: &mut bool, out: &mut Vec<String>) -> Option<()> {
    let words = split(&prose.replace(['*', '\'', '’'], " "));
    let lower: Vec<_> = words.iter().map(|word| markdown::unaccented(word)).collect();
    let mut at = 0;
    while let (Some(word), Some(low)) = (words.get(at), lower.get(at)) {
        let phrase = PHRASES.iter().find(|(phrase, _)| {
            lower.get(at..at + phrase.split(' ').count()).is_some_and(|w| w.join(" ") == *phrase)
        });
        let is_in = |list| listed(list, low);
        at += phrase.map_or(1, |(phrase, _)| phrase.split(' ').count());
        match phrase {
            Some((_, "==")) if words.get(at).is_some_and(|next| is_relation(next)) => {}
            Some((_, meaning)) => out.push((*meaning).to_owned()),
            None if low == "matches" => out.push("output matches".into()),
            None if is_in(SHOWS) => *shows = true,
            None if is_in(FILLER) => {}
            None if is_in("and or exit") => out.push(low.clone()),
            None if word.starts_with('"') => match out.last() {
                Some(last) if last == "output matches" => out.push(word.clone()),
                _ => out.push(shows.then(|| format!("output contains {word}"))?),
            },
            None => out.push(word.clone()),
        }
    }
    Some(())
}

fn contains(text: &str) -> String {
    format!("output contains \"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// Words, quoted texts, brackets and relations, each relation in its plain spelling.
fn split(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for (index, part) in text.replace(['“', '”'], "\"").split('"').enumerate() {
        if index % 2 == 1 {
            words.push(format!("\"{part}\""));
            continue;
        }
        let part = part.replace('≥', ">=").replace('≤', "<=").replace('≠', "!=");
        let chars: Vec<char> = part.replace('(', " ( ").replace(')', " ) ").chars().collect();
        let runs = chars.chunk_by(|a, b| "=<>!".contains(*a) == "=<>!".contains(*b));
        let spaced = runs.map(String::from_iter).collect::<Vec<_>>().join(" ");
        let plain = |word: &str| if word == "=" { "==".into() } else { word.to_owned() };
        words.extend(spaced.split_whitespace().map(plain));
    }
    words
}

fn is_relation(word: &str) -> bool {
    word.chars().all(|c| "=<>!".contains(c))
}

fn is_number(word: &str) -> bool {
    word.trim_end_matches('%').parse().is_ok_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::read;
    use crate::testing::seeded;

    #[test]
    fn exact_sentences_are_translated() {
        for (sentence, condition) in [
            ("la sortie affiche `A=0` **et** `FILES_SEEN` ≥ 1.", "A == 0 and FILES_SEEN >= 1"),
            ("`make test` exits 0", "exit == 0"),
            ("`make test` passes", "exit == 0"),
            ("`check_command` sort avec le code 0", "exit == 0"),
            (
                "la sortie du check affiche `A=0` (aucune erreur) et `B` > 0 (pour être sûr)",
                "A == 0 and B > 0",
            ),
            ("the output of the script shows `A=0` — a clean tree", "A == 0"),
            ("the chosen lint command exits with code 0", "exit == 0"),
            ("le script de tri sort avec le code 0 (ligne `RC=0`).", "exit == 0 and RC == 0"),
            ("Exit code is zero", "exit == 0"),
            ("code de sortie = 0 ET SCORE>=9.5", "exit == 0 and SCORE >= 9.5"),
            ("`exit 0` and (`A` is 0 or `B` `> 2`)", "exit == 0 and (A == 0 or B > 2)"),
            ("the output contains `All \"good\"`", r#"output contains "All \"good\"""#),
            ("the script prints `STATUS=ok`", r#"output contains "STATUS=ok""#),
            (r#"output matches "a+ b" and failed = 0"#, r#"output matches "a+ b" and failed == 0"#),
            (r#"`not output contains "x"`"#, r#"not output contains "x""#),
        ] {
            let read = read(sentence, "make test").map(|(condition, _)| condition.to_string());
            assert_eq!(read.as_deref(), Some(condition), "{sentence}");
        }
    }

    #[test]
    fn prose_is_refused() {
        for sentence in [
            "the reviewer is happy with it",
            "the reviewer is happy",
            "tests = green",
            "the review passes",
            "`make lint` passes",
            "CI is GREEN",
            "`ERRORS=0` unless a test is flaky",
            "le rapport n'affiche pas `ERRORS=1`",
            "the output does not contain `FAIL`",
            "`ERRORS=0` twice in a row",
            "`make lint` exits 0",
            "`ERRORS=0` (twice in a row)",
            "`ERRORS=0` (ou le relecteur accepte)",
            "`ERRORS=0` ou le reste est justifié",
            "`ERRORS=0` (approved by a reviewer)",
            "`ERRORS=0` (coverage above 80)",
            "`ERRORS=0` — unless it is flaky",
            "the command never exits 1",
            "la commande ne retourne pas 1",
            "the docs are fine and the check exits 0",
            "",
        ] {
            assert_eq!(read(sentence, "make test"), None, "{sentence}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn an_unknown_word_is_never_dropped(at in 0_usize..7, word in "(never|sauf|pas|no|plus)") {
            let mut words = vec!["it", "shows", "`A=0`", "and", "exits", "0"];
            words.insert(at, &word);
            prop_assert_eq!(read(&words.join(" "), "make"), None);
        }
    }
}
