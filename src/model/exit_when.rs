//! The condition under which a check counts as passed.
//!
//! Logic has three values: a comparison with a missing number is unknown, never false and
//! never a comparison with zero.

use std::fmt;
use std::str::FromStr;

use super::values::{Pattern, serde_as_text};

const MAX_CHARS: usize = 2000;
const MAX_DEPTH: usize = 32;
const EXAMPLE: &str = "write a comparison such as `exit == 0` or `ERRORS == 0 and FILES >= 1`";

/// What a condition is asked about.
pub trait Facts {
    fn number(&self, name: &str) -> Option<f64>;
    fn matches(&self, pattern: &Pattern) -> bool;
}

#[derive(Clone, Debug, PartialEq)]
pub struct ExitWhen {
    source: String,
    condition: Condition,
}

#[derive(Clone, Debug, PartialEq)]
enum Condition {
    Compare(Operand, Relation, Operand),
    Output(Pattern),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Debug, PartialEq)]
enum Operand {
    Name(String),
    Number(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl ExitWhen {
    /// `None` if the answer hangs on a missing value.
    pub fn holds(&self, facts: &impl Facts) -> Option<bool> {
        self.condition.holds(facts)
    }

    /// How far the numbers are from their targets; `None` if there are none to measure.
    pub fn distance(&self, facts: &impl Facts) -> Option<f64> {
        self.condition.distance(facts, true)
    }

    /// The numbers that the condition names, each once.
    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for leaf in self.condition.leaves() {
            let Condition::Compare(left, _, right) = leaf else { continue };
            for name in [left, right].into_iter().filter_map(Operand::name) {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        names
    }

    pub fn patterns(&self) -> Vec<&Pattern> {
        let patterns = self.condition.leaves().into_iter().filter_map(|leaf| match leaf {
            Condition::Output(pattern) => Some(pattern),
            _ => None,
        });
        patterns.collect()
    }
}

impl Condition {
    fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Not(inner) => inner.leaves(),
            Self::All(parts) | Self::Any(parts) => parts.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    fn holds(&self, facts: &impl Facts) -> Option<bool> {
        let decide = |parts: &[Self], decisive: bool| {
            let values: Vec<_> = parts.iter().map(|part| part.holds(facts)).collect();
            if values.contains(&Some(decisive)) {
                return Some(decisive);
            }
            (!values.contains(&None)).then_some(!decisive)
        };
        match self {
            Self::Compare(left, relation, right) => {
                Some(relation.holds(left.value(facts)?, right.value(facts)?))
            }
            Self::Output(pattern) => Some(facts.matches(pattern)),
            Self::Not(inner) => inner.holds(facts).map(|holds| !holds),
            Self::All(parts) => decide(parts, false),
            Self::Any(parts) => decide(parts, true),
        }
    }

    /// The distance from the condition having the value `wanted`.
    fn distance(&self, facts: &impl Facts, wanted: bool) -> Option<f64> {
        match self {
            // One exit code is no nearer to success than another.
            Self::Compare(left, _, right)
                if [left, right].iter().any(|o| o.name() == Some("exit")) =>
            {
                None
            }
            Self::Compare(left, relation, right) => {
                let left = left.value(facts)?;
                let right = right.value(facts)?;
                Some(if relation.holds(left, right) == wanted { 0.0 } else { (left - right).abs() })
            }
            Self::Output(_) => None,
            Self::Not(inner) => inner.distance(facts, !wanted),
            Self::All(parts) | Self::Any(parts) => {
                let needs_all = matches!(self, Self::All(_)) == wanted;
                let distances = parts.iter().filter_map(|part| part.distance(facts, wanted));
                distances.reduce(|a, b| if needs_all { a + b } else { a.min(b) })
            }
        }
    }
}

impl Operand {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            Self::Number(_) => None,
        }
    }

    fn value(&self, facts: &impl Facts) -> Option<f64> {
        match self {
            Self::Name(name) => facts.number(name),
            Self::Number(number) => Some(*number),
        }
    }
}

impl Relation {
    /// Longer spellings come first, so that `<=` is not read as `<`.
    const SPELLINGS: [(&str, Self); 10] = [
        ("==", Self::Equal),
        ("!=", Self::Unequal),
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("=", Self::Equal),
        ("≠", Self::Unequal),
        ("≤", Self::AtMost),
        ("≥", Self::AtLeast),
        ("<", Self::Less),
        (">", Self::Greater),
    ];

    fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::Unequal => left != right,
            Self::Less => left < right,
            Self::AtMost => left <= right,
            Self::Greater => left > right,
            Self::AtLeast => left >= right,
        }
    }
}

impl FromStr for ExitWhen {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if source.chars().count() > MAX_CHARS {
            return Err(format!(
                "exit_when is longer than {MAX_CHARS} characters; move it into the check"
            ));
        }
        let mut parser = Parser { rest: source, depth: 0 };
        let parsed = parser.any().and_then(|condition| match parser.rest.trim() {
            "" => Ok(condition),
            _ => Err(parser.expected("`and`, `or` or the end")),
        });
        match parsed {
            Ok(condition) => Ok(Self { source: source.trim().to_owned(), condition }),
            Err(cause) => {
                Err(format!("cannot read exit_when `{}`: {cause}; {EXAMPLE}", source.trim()))
            }
        }
    }
}

impl fmt::Display for ExitWhen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.source)
    }
}

serde_as_text!(ExitWhen);

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Result<Condition, String> {
        let mut parts = vec![self.all()?];
        while self.keyword("or") || self.symbol("||") {
            parts.push(self.all()?);
        }
        Ok(Condition::Any(parts))
    }

    fn all(&mut self) -> Result<Condition, String> {
        let mut parts = vec![self.term()?];
        while self.keyword("and") || self.symbol("&&") {
            parts.push(self.term()?);
        }
        Ok(Condition::All(parts))
    }

    fn term(&mut self) -> Result<Condition, String> {
        if self.keyword("not") {
            return Ok(Condition::Not(Box::new(self.nested(Self::term)?)));
        }
        if self.symbol("(") {
            let inner = self.nested(Self::any)?;
            return if self.symbol(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        if self.keyword("output") {
            let pattern = if self.keyword("contains") {
                regex::escape(&self.quoted()?.replace(r"\\", r"\"))
            } else if self.keyword("matches") {
                self.quoted()?
            } else {
                return Err(self.expected("`contains` or `matches`"));
            };
            return Ok(Condition::Output(pattern.parse()?));
        }
        let left = self.operand()?;
        let relation = Relation::SPELLINGS.into_iter().find(|(spelling, _)| self.symbol(spelling));
        let (_, relation) =
            relation.ok_or_else(|| self.expected("`==`, `!=`, `<`, `<=`, `>` or `>=`"))?;
        let right = self.operand()?;
        if left.name().or(right.name()).is_none() {
            return Err("it compares two numbers, which measures nothing".into());
        }
        Ok(Condition::Compare(left, relation, right))
    }

    fn nested(
        &mut self,
        parse: fn(&mut Self) -> Result<Condition, String>,
    ) -> Result<Condition, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!("it is nested more than {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let inner = parse(self);
        self.depth -= 1;
        inner
    }

    fn operand(&mut self) -> Result<Operand, String> {
        let word = self.peek_word();
        let operand = if word.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            Operand::Name(if word.eq_ignore_ascii_case("exit") { "exit" } else { word }.to_owned())
        } else {
            let number = word.parse().ok().filter(|number: &f64| number.is_finite());
            Operand::Number(number.ok_or_else(|| self.expected("a name or a number"))?)
        };
        self.symbol(word);
        if operand.name().is_none() {
            self.symbol("%");
        }
        Ok(operand)
    }

    /// A string in single or double quotes. A backslash is kept unless it guards the quote.
    fn quoted(&mut self) -> Result<String, String> {
        let mut chars = self.rest.trim_start().chars();
        let close = match chars.next() {
            Some(quote @ ('"' | '\'')) => quote,
            Some('“') => '”',
            _ => return Err(self.expected("text in quotes")),
        };
        let mut text = String::new();
        while let Some(c) = chars.next() {
            match c {
                '\\' => match chars.next() {
                    Some(next) if next == close => text.push(next),
                    next => text.extend([c].into_iter().chain(next)),
                },
                c if c == close && text.is_empty() => {
                    return Err("empty text matches anything".into());
                }
                c if c == close => {
                    self.rest = chars.as_str();
                    return Ok(text);
                }
                c => text.push(c),
            }
        }
        Err("a quote is not closed".into())
    }

    fn peek_word(&self) -> &'a str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.' | '-'));
        &rest[..end.unwrap_or(rest.len())]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let word = self.peek_word();
        word.eq_ignore_ascii_case(keyword) && self.symbol(word)
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} before `{}`", crate::syntax::text::clip(rest, 30)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{ExitWhen, Facts, Pattern};
    use crate::testing::seeded;

    struct Seen(&'static str, Vec<(&'static str, f64)>);

    impl Facts for Seen {
        fn number(&self, name: &str) -> Option<f64> {
            self.1.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
        }

        fn matches(&self, pattern: &Pattern) -> bool {
            pattern.0.is_match(self.0)
        }
    }

    fn seen() -> Seen {
        Seen("12 ok (a.b)\nsaid \"hi\"\n", vec![("exit", 0.0), ("ERRORS", 3.0), ("cov", 72.5)])
    }

    fn parse(source: &str) -> ExitWhen {
        source.parse().unwrap()
    }

    #[test]
    fn conditions_have_three_values() {
        for (source, expected) in [
            ("exit == 0", Some(true)),
            ("ERRORS=3 AND cov ≥ 72.5%", Some(true)),
            ("ERRORS ≤ 2", Some(false)),
            ("exit == 0 or ERRORS == 0 and cov > 99", Some(true)),
            ("(exit == 0 or ERRORS == 0) and cov > 99", Some(false)),
            ("not ERRORS == 0", Some(true)),
            ("ERRORS > -1 && ERRORS < cov", Some(true)),
            ("GONE == 0", None),
            ("not GONE > 0", None),
            ("GONE == 0 and ERRORS == 0", Some(false)),
            ("GONE == 0 or ERRORS == 0", None),
            (r#"output contains "(a.b)""#, Some(true)),
            (r#"output contains "a.c""#, Some(false)),
            (r#"output contains "said \"hi\"""#, Some(true)),
            (r"output matches '^\d+ ok'", Some(true)),
        ] {
            assert_eq!(parse(source).holds(&seen()), expected, "{source}");
        }
    }

    #[test]
    fn a_target_gives_a_distance() {
        assert_eq!(parse("cov >= 80 and ERRORS == 0").distance(&seen()), Some(10.5));
        assert_eq!(parse("cov >= 80 or ERRORS == 0").distance(&seen()), Some(3.0));
        assert_eq!(parse("not (cov < 80 or ERRORS > 0)").distance(&seen()), Some(10.5));
        assert_eq!(parse("exit == 1").distance(&seen()), None);
    }

    #[test]
    fn prose_and_fragments_are_refused() {
        let deep = format!("{}a == 1{}", "(".repeat(99), ")".repeat(99));
        for source in [
            "the reviewer is happy",
            "",
            "a ==",
            "(a == 1",
            "1 == 1",
            "a == 1,5",
            "output contains x",
            &deep,
        ] {
            assert!(source.parse::<ExitWhen>().is_err(), "{source}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn whatever_parses_survives_being_written(
            source in r#"( |\(|\)|not |and |or |a|é|-|1|\.|=|<|≥|output |contains |matches |"|\\|a<1){0,12}"#
        ) {
            if let Ok(condition) = source.parse::<ExitWhen>() {
                prop_assert_eq!(condition.to_string().parse(), Ok(condition));
            }
        }

        #[test]
        fn it_agrees_with_rust(a in -3_i32..3, b in -3_i32..3, c in -3_i32..3) {
            let facts = Seen("", vec![("a", a.into()), ("b", b.into())]);
            let condition = parse(&format!("not a < {c} and b != {c} or a >= b"));
            prop_assert_eq!(condition.holds(&facts), Some(a >= c && b != c || a >= b));
        }
    }
}
