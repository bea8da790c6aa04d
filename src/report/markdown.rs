//! Writing Markdown in which other people's text stays text, and which keeps to a size.

use std::sync::LazyLock;

use regex::Regex;

use crate::syntax::text::{count, fenced, one_line, plain};

/// Words that only a code span keeps as they are. GitHub finds mentions, references, links, emoji
/// and formulas after it has taken the backslashes away. An underscore at the edge of a word could
/// be escaped, but `__init__` is easier to read in a terminal than `\_\_init\_\_`.
static NEEDS_CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)@\w|#\d|[gG][hH]-\d|://|www\.|^[[:punct:]]*:[\w+-]+:";
    Regex::new(pattern).expect("the pattern is valid")
});

/// One line of Markdown that renders as the text itself.
pub fn text(text: &str) -> String {
    let line = one_line(&plain(text));
    let may_hold_formula = line.matches('$').count() > 1;
    let mut words = Vec::new();
    for word in line.split(' ') {
        let is_in_formula = may_hold_formula && word.contains('$');
        if is_in_formula || has_loose_underscore(word) || NEEDS_CODE_SPAN.is_match(word) {
            let bare = word.trim_end_matches(['.', ',', ';']);
            words.push(code(bare) + &word[bare.len()..]);
        } else {
            words.push(escape(word, words.is_empty()));
        }
    }
    words.join(" ")
}

/// Underscores between two letters or digits never start or end an emphasis.
fn has_loose_underscore(word: &str) -> bool {
    word.match_indices('_').any(|(at, _)| {
        !word[..at].trim_end_matches('_').ends_with(char::is_alphanumeric)
            || !word[at..].trim_start_matches('_').starts_with(char::is_alphanumeric)
    })
}

fn escape(word: &str, starts_line: bool) -> String {
    let mut escaped = String::new();
    for (at, letter) in word.char_indices() {
        let (before, after) = (&word[..at], &word[at + letter.len_utf8()..]);
        let is_special = match letter {
            '\\' | '`' | '*' | '[' | '<' | '|' | '~' => true,
            '&' => after.contains(';'),
            // At the start this would open a heading, and at the end it would close one.
            '#' => at == 0 && after.chars().all(|letter| letter == '#'),
            '>' | '-' | '+' | '=' => starts_line && at == 0,
            '.' | ')' => {
                let follows_number = at > 0 && before.bytes().all(|byte| byte.is_ascii_digit());
                starts_line && follows_number && after.is_empty()
            }
            _ => false,
        };
        if is_special {
            escaped.push('\\');
        }
        escaped.push(letter);
    }
    escaped
}

/// A code span that nothing in the text can close. The text goes on one line.
pub fn code(text: &str) -> String {
    let line = one_line(&plain(text));
    if line.is_empty() {
        return line;
    }
    let longest = line.split(|letter| letter != '`').map(str::len).max().unwrap_or_default();
    let (ticks, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{ticks}{gap}{line}{gap}{ticks}")
}

/// A code block that keeps the text's lines. `language` may be empty.
pub fn block(text: &str, language: &str) -> String {
    fenced(&plain(text)).replacen('\n', &format!("{language}\n"), 1)
}

/// A paragraph of this text, behind its label in bold.
pub fn labelled(label: &str, words: &str) -> String {
    format!("**{label}:** {}\n\n", text(words))
}

/// A part of a document. Its body is Markdown already, and it is left out if that is empty.
pub struct Section {
    /// Empty for the opening of the document.
    title: &'static str,
    body: String,
}

impl Section {
    pub fn new(title: &'static str, body: String) -> Self {
        Self { title, body }
    }
}

/// The sections under headings of this level, in at most `room` bytes. The longest ones are cut
/// first, so that a huge diff cannot crowd out what follows it.
pub fn document(sections: &[Section], level: usize, room: usize) -> String {
    let mut parts = Vec::new();
    for Section { title, body } in sections.iter().filter(|section| !section.body.is_empty()) {
        let heading = match *title {
            "" => String::new(),
            title => format!("{} {title}\n\n", "#".repeat(level)),
        };
        parts.push(format!("{heading}{}\n\n", body.trim_end()));
    }
    fit(&parts, room)
}

/// Joins pieces of Markdown in at most `room` bytes. Each gets an equal share of what the shorter
/// ones have left.
pub fn fit(parts: &[String], room: usize) -> String {
    let mut sizes: Vec<_> = parts.iter().map(String::len).collect();
    sizes.sort_unstable();
    let (mut left, mut share) = (room, room);
    for (index, size) in sizes.iter().enumerate() {
        share = left / (sizes.len() - index);
        if *size > share {
            break;
        }
        left -= size;
    }
    parts.iter().map(|part| cut(part, share)).collect()
}

/// The first whole lines that fit in `room` bytes, and a note that counts the rest. A cut within
/// a line or a code block could turn quoted text into live Markdown.
pub fn cut(markdown: &str, room: usize) -> String {
    if markdown.len() <= room {
        return markdown.to_owned();
    }
    let note = |lines: usize| format!("\n({} left out here.)\n\n", count(lines, "line"));
    let total = markdown.lines().count();
    let Some(room) = room.checked_sub(note(total).len()) else { return String::new() };
    let (mut kept, mut open_fence) = (String::new(), "");
    for line in markdown.lines() {
        let fence = fence_after(line, open_fence);
        if kept.len() + line.len() + fence.len() + 2 > room {
            break;
        }
        kept.extend([line, "\n"]);
        open_fence = fence;
    }
    let note = note(total - kept.lines().count());
    if !open_fence.is_empty() {
        kept.extend([open_fence, "\n"]);
    }
    kept + &note
}

/// The fence of the code block that is open after this line. It is empty outside of one.
fn fence_after<'a>(line: &'a str, open: &'a str) -> &'a str {
    if !open.is_empty() {
        return if line == open { "" } else { open };
    }
    let language = line.trim_start_matches('`');
    let ticks = &line[..line.len() - language.len()];
    if ticks.len() >= 3 && !language.contains('`') { ticks } else { "" }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::Config;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::{block, code, cut, fit, text};
    use crate::syntax::text::{one_line, plain};
    use crate::testing::seeded;

    const HOSTILE: &str = r"([ \n\t]|[ ]|[_*`~$#@&;<>!|\\\[\]():.=+-]|[a1é任]|__init__|&amp;|&#35;|@name|fixes #12|GH-3|```|<b>|<!--|http://a\.b/c_|1\.|:x:|\x1b\[1m){0,14}";

    /// What a reader gets to see.
    #[derive(Default)]
    struct Rendered {
        words: String,
        /// The words outside of code, in which GitHub looks for mentions and references.
        prose: String,
        elements: usize,
    }

    fn render(markdown: &str) -> Rendered {
        let github = Options::ENABLE_TABLES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_MATH;
        let (mut rendered, mut is_in_block) = (Rendered::default(), false);
        for event in Parser::new_ext(markdown, github) {
            match event {
                Event::Text(words) if !is_in_block => {
                    rendered.words += &words;
                    rendered.prose += &words;
                }
                Event::Text(words) | Event::Code(words) => {
                    rendered.words += &words;
                    rendered.prose += " ";
                }
                Event::End(_) => is_in_block = false,
                other => {
                    is_in_block = matches!(other, Event::Start(Tag::CodeBlock(_)));
                    rendered.elements += 1;
                }
            }
        }
        rendered
    }

    #[test]
    fn plain_words_stay_readable_in_a_terminal() {
        let plain = "test_calc.py:8: a::b::c costs $0.20 (1 file, +2 -2) & more";
        assert_eq!(text(plain), plain);
        assert_eq!(text("__init__ fixes #12, @name."), "`__init__` fixes `#12`, `@name`.");
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, ..seeded() })]

        #[test]
        fn a_text_renders_as_itself_wherever_it_stands(words in HOSTILE) {
            let line = one_line(&plain(&words));
            prop_assume!(!line.is_empty());
            for (start, elements) in [("", 1), ("- ", 2), ("### ", 1)] {
                for escaped in [text(&words), code(&words)] {
                    let rendered = render(&format!("{start}{escaped}\n"));
                    prop_assert_eq!(&rendered.words, &line, "{}{}", start, escaped);
                    prop_assert_eq!(rendered.elements, elements, "{}{}", start, escaped);
                    for live in ["@name", "@a", "#1", "GH-3", "://"] {
                        prop_assert!(!rendered.prose.contains(live), "{}", escaped);
                    }
                }
            }
        }

        #[test]
        fn a_block_keeps_its_lines(words in HOSTILE) {
            let rendered = render(&block(&format!("a{words}z"), "diff"));
            prop_assert_eq!(rendered.words, format!("{}\n", plain(&format!("a{words}z"))));
            prop_assert_eq!(rendered.elements, 1);
        }

        #[test]
        fn a_cut_keeps_its_limit_and_leaves_nothing_open(words in HOSTILE, room in 0_usize..200) {
            let quoted = format!("@name\n{words}\n").repeat(4);
            let part = format!("{}\n\n{}\n\n", text(&quoted), block(&quoted, "diff"));
            let short = cut(&part, room);
            prop_assert!(short.len() <= room);
            let prose = render(&format!("{short}The end.")).prose;
            prop_assert!(prose.ends_with("The end.") && !prose.contains("@name"), "{}", short);
            let all = fit(&[part.clone(), "Kept.\n\n".into(), part], room + 21);
            prop_assert!(all.len() <= room + 21 && all.contains("Kept."));
        }
    }
}
