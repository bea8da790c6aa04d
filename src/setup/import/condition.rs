//! From a sentence such as "le rapport affiche `ERRORS=0` et `FILES` ≥ 1" to an `exit_when`.
//!
//! Every word must be a comparison, a connective or a word known to add nothing. One word more,
//! such as "unless" or "pas", could turn the meaning round, so the sentence is then refused.

use crate::model::definition::BUILT_IN_NUMBERS;
use crate::model::exit_when::ExitWhen;
use crate::syntax::markdown;

/// Words that introduce what the check prints.
const SHOWS: &str = "shows prints reports contains outputs displays says includes with \
                     affiche contient imprime indique montre rapporte avec";
const FILLER: &str = "the a an output report check command script line when once until both it \
                      le la les l un une sortie rapport commande ligne quand lorsque des que";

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

/// `None` if the sentence is prose. It may quote `command`, as in "`make test` exits 0".
pub fn read(sentence: &str, command: &str) -> Option<ExitWhen> {
    let sentence = sentence.trim().trim_end_matches(['.', ';']).trim_end();
    let mut words = Vec::new();
    let mut shows = false;
    for piece in markdown::pieces(sentence) {
        match piece.code() {
            Some(code) if code == command.trim() || code == "check_command" => {}
            Some(code) => words.extend(from_code(code, shows)?),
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
    match is_part {
        true => Some(words),
        false => (shows || code.contains('=')).then(|| vec![contains(code)]),
    }
    .filter(|words| !words.is_empty())
}

fn from_prose(prose: &str, shows: &mut bool, out: &mut Vec<String>) -> Option<()> {
    let words = split(&prose.replace(['*', '\'', '’'], " "));
    let lower: Vec<_> = words.iter().map(|word| markdown::unaccented(word)).collect();
    let mut at = 0;
    while let (Some(word), Some(low)) = (words.get(at), lower.get(at)) {
        let phrase = PHRASES.iter().find(|(phrase, _)| {
            lower.get(at..at + phrase.split(' ').count()).is_some_and(|w| w.join(" ") == *phrase)
        });
        let is_in = |list: &str| list.split(' ').any(|known| known == low);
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
            ("Exit code is zero", "exit == 0"),
            ("code de sortie = 0 ET SCORE>=9.5", "exit == 0 and SCORE >= 9.5"),
            ("`exit 0` and (`A` is 0 or `B` `> 2`)", "exit == 0 and (A == 0 or B > 2)"),
            ("the output contains `All \"good\"`", r#"output contains "All \"good\"""#),
            ("the script prints `STATUS=ok`", r#"output contains "STATUS=ok""#),
            (r#"output matches "a+ b" and failed = 0"#, r#"output matches "a+ b" and failed == 0"#),
            (r#"`not output contains "x"`"#, r#"not output contains "x""#),
        ] {
            let read = read(sentence, "make test").map(|condition| condition.to_string());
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
