//! Matching a line against a template, with nothing to compile and no backtracking.
//!
//! In a template `{n}` is a whole number, `{}` is the shortest text that lets the next part match,
//! and the rest is literal. A template covers the whole line.

pub trait Scan {
    /// The first `N` holes of the template, if the line fits it.
    fn scan<const N: usize>(&self, template: &str) -> Option<[&str; N]>;

    fn fits(&self, template: &str) -> bool {
        self.scan::<0>(template).is_some()
    }

    fn starts_with_any(&self, prefixes: &[&str]) -> bool;

    fn ends_with_any(&self, suffixes: &[&str]) -> bool;

    fn contains_any(&self, parts: &[&str]) -> bool;

    /// The text before the first `separator`, or all of it.
    fn before(&self, separator: &str) -> &str;

    /// The text after the last `separator`, or all of it.
    fn after_last(&self, separator: &str) -> &str;

    fn indent(&self) -> usize;

    /// The number that the text starts with, or 0.
    fn number(&self) -> u64;

    /// The sum of the numbers that stand before these words or their plurals: `2 errors`.
    fn total_of(&self, labels: &[&str]) -> u64;

    /// The sum of the numbers that follow these labels: `Errors: 2`.
    fn total_after(&self, labels: &[&str]) -> u64;

    /// A test's name without a closing `(3 ms)`, `[0.1s]`, `in 8ms` or `2ms`.
    fn untimed(&self) -> &str;
}

impl Scan for str {
    fn scan<const N: usize>(&self, template: &str) -> Option<[&str; N]> {
        // Nearly every line differs from nearly every template in its first byte.
        if !template.starts_with('{') && template.as_bytes().first() != self.as_bytes().first() {
            return None;
        }
        let mut holes = Holes { found: [""; N], next: 0 };
        let mut parts = template.split("{}").peekable();
        let mut rest = holes.take(self, parts.next()?)?;
        while let Some(part) = parts.next() {
            rest = holes.seek(rest, part, parts.peek().is_none())?;
        }
        rest.is_empty().then_some(holes.found)
    }

    fn starts_with_any(&self, prefixes: &[&str]) -> bool {
        prefixes.iter().any(|prefix| self.starts_with(prefix))
    }

    fn ends_with_any(&self, suffixes: &[&str]) -> bool {
        suffixes.iter().any(|suffix| self.ends_with(suffix))
    }

    fn contains_any(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.contains(part))
    }

    fn before(&self, separator: &str) -> &str {
        self.split_once(separator).map_or(self, |(before, _)| before)
    }

    fn after_last(&self, separator: &str) -> &str {
        self.rsplit_once(separator).map_or(self, |(_, after)| after)
    }

    fn indent(&self) -> usize {
        self.len() - self.trim_start().len()
    }

    fn number(&self) -> u64 {
        // Read as 32 bits, so that no sum of counts can overflow.
        digits(self.trim_start()).parse::<u32>().map_or(0, u64::from)
    }

    fn total_of(&self, labels: &[&str]) -> u64 {
        let pairs = self.split_whitespace().zip(self.split_whitespace().skip(1));
        let wanted = pairs.filter(|(_, word)| {
            let word = word.trim_end_matches(|c: char| !c.is_alphabetic());
            labels.iter().any(|label| matches!(word.strip_prefix(label), Some("" | "s")))
        });
        wanted.map(|(number, _)| number.trim_start_matches('(').number()).sum()
    }

    fn total_after(&self, labels: &[&str]) -> u64 {
        labels
            .iter()
            .filter_map(|label| self.split_once(label))
            .map(|(_, rest)| rest.number())
            .sum()
    }

    fn untimed(&self) -> &str {
        let is_time = |text: &str| {
            let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
            unit.len() < text.len() && matches!(unit.trim_start(), "m" | "ms" | "s" | "µs" | "ns")
        };
        let forms = [(" (", ")"), (" [", "]"), (" in ", ""), (" ", "")];
        let name = forms.iter().find_map(|(open, close)| {
            let (name, time) = self.strip_suffix(close)?.rsplit_once(open)?;
            is_time(time).then_some(name)
        });
        name.unwrap_or(self)
    }
}

/// The start and the end of a text, which is all of it unless it has a great many lines.
pub fn both_ends(text: &str) -> [&str; 2] {
    const LINES: usize = 20_000;
    let (head, rest) =
        text.split_at(text.match_indices('\n').nth(LINES).map_or(text.len(), |end| end.0));
    [head, &rest[rest.rmatch_indices('\n').nth(LINES).map_or(0, |start| start.0)..]]
}

fn digits(text: &str) -> &str {
    &text[..text.bytes().take(20).take_while(u8::is_ascii_digit).count()]
}

struct Holes<'a, const N: usize> {
    found: [&'a str; N],
    next: usize,
}

impl<'a, const N: usize> Holes<'a, N> {
    fn fill(&mut self, text: &'a str) {
        if let Some(hole) = self.found.get_mut(self.next) {
            *hole = text;
        }
        self.next += 1;
    }

    /// Matches literals and numbers at the start of `text`, and returns what is left.
    fn take(&mut self, text: &'a str, part: &str) -> Option<&'a str> {
        let mut literals = part.split("{n}");
        let mut rest = text.strip_prefix(literals.next()?)?;
        for literal in literals {
            let number = Some(digits(rest)).filter(|number| !number.is_empty())?;
            self.fill(number);
            rest = rest[number.len()..].strip_prefix(literal)?;
        }
        Some(rest)
    }

    /// Fills a `{}` with the text before the first place where `part` matches.
    fn seek(&mut self, text: &'a str, part: &str, to_the_end: bool) -> Option<&'a str> {
        if part.is_empty() {
            self.fill(text);
            return Some("");
        }
        let hole = self.next;
        let first = part.before("{n}").chars().next();
        let may_start = |c: char| first.map_or(c.is_ascii_digit(), |first| c == first);
        text.match_indices(may_start).find_map(|(at, _)| {
            self.next = hole;
            self.fill(&text[..at]);
            self.take(&text[at..], part).filter(|rest| !to_the_end || rest.is_empty())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Scan;

    #[test]
    fn a_template_covers_the_whole_line() {
        assert_eq!("ok 12 - a - b".scan("ok {n} - {}"), Some(["12", "a - b"]));
        assert_eq!("f (x) (3)".scan("{} ({n})"), Some(["f (x)", "3"]));
        assert_eq!("é: 40 of 7".scan("{}{n} of {n}"), Some(["é: ", "40", "7"]));
        assert!(!"ok 12 more".fits("ok {n}"));
        assert!(!"ok x".fits("ok {n}"));
    }

    #[test]
    fn totals_take_whole_labels() {
        assert_eq!("2 failed, 3 xfailed, 1 error, 4 errors".total_of(&["failed", "error"]), 7);
        assert_eq!("Failures: 2, Errors: 3".total_after(&["Failures:", "Errors:", "Risky:"]), 5);
    }

    #[test]
    fn only_a_closing_time_leaves_a_name() {
        for timed in ["a (b) (3 ms)", "a (b) [0.1s]", "a (b) in 8ms", "a (b) 2ms", "a (b)"] {
            assert_eq!(timed.untimed(), "a (b)");
        }
    }
}
