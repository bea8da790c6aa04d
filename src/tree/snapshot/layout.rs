//! Telling what a formatter has done to a file from what has really changed in it.

use std::collections::HashMap;
use std::ops::Range;

use crate::syntax::source::{self, Kind, Language, Outline, OutlineItem};

/// The text, with the layout of `model` wherever the two say the same: in the whole file, or else
/// in each test, function and statement.
pub fn laid_out_like(path: &str, text: &str, model: &str) -> String {
    let Some(language) = source::language(path) else {
        return if without_layout(text) == without_layout(model) { model } else { text }.to_owned();
    };
    let (own, theirs) = (Code::new(language, text), Code::new(language, model));
    if own.says_the_same_as(&theirs) {
        return model.to_owned();
    }
    let items = theirs.outline.items.iter();
    let twins: HashMap<_, _> = items.map(|item| (theirs.meaning(item), item)).collect();
    let (mut result, mut done) = (String::new(), 0);
    for item in &own.outline.items {
        if item.kind != Kind::Group
            && item.span.start >= done
            && let Some(twin) = twins.get(&own.meaning(item))
        {
            result += &text[done..item.span.start];
            result += &model[twin.span.clone()];
            done = item.span.end;
        }
    }
    result += &text[done..];
    // Where indentation is syntax, a mix of two layouts can mean something else.
    if Code::new(language, &result).says_the_same_as(&own) { result } else { text.to_owned() }
}

/// The text less the spaces and commas that formatters add and drop, with one kind of quote.
pub fn without_layout(text: &str) -> String {
    text.replace(|letter: char| letter.is_whitespace() || letter == ',', "").replace('\'', "\"")
}

struct Code<'a> {
    text: &'a str,
    outline: Outline,
}

/// All of an item that no formatter changes.
#[derive(PartialEq, Eq, Hash)]
struct Meaning<'a> {
    kind: Kind,
    /// Its own, and those of the items around it.
    names: Vec<&'a str>,
    shape: u64,
    comments: String,
}

impl<'a> Code<'a> {
    fn new(language: &Language, text: &'a str) -> Self {
        Self { text, outline: Outline::of(language, text) }
    }

    fn says_the_same_as(&self, other: &Code) -> bool {
        let own = self.outline.items.iter().map(|item| self.meaning(item));
        own.eq(other.outline.items.iter().map(|item| other.meaning(item)))
            && self.comments_in(0..self.text.len()) == other.comments_in(0..other.text.len())
    }

    fn meaning<'b>(&'b self, item: &'b OutlineItem) -> Meaning<'b> {
        let named = std::iter::once(item).chain(self.outline.around(item));
        Meaning {
            kind: item.kind,
            names: named.map(|item| item.name.as_str()).collect(),
            shape: item.shape.fingerprint,
            comments: self.comments_in(item.span.clone()),
        }
    }

    fn comments_in(&self, span: Range<usize>) -> String {
        let comments = self.outline.comments.iter().map(|(_, comment)| comment);
        let within = comments.filter(|comment| span.contains(&comment.start));
        within.map(|comment| without_layout(&self.text[comment.clone()])).collect()
    }
}
