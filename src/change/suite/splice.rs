//! One form of a source file with the inline tests of another.

use std::collections::{BTreeMap, HashMap, VecDeque};

use crate::syntax::source::{Kind, Language, Outline, OutlineItem};

/// A text with its outline.
pub type Form<'a> = (&'a str, &'a Outline);

/// The code of `host` with the tests of `donor`, each in the place of its namesake if it has one.
pub fn splice(language: &Language, host: Form, donor: Form) -> String {
    let ((host_text, host_outline), (donor_text, donor_outline)) = (host, donor);
    let mut places: HashMap<_, VecDeque<_>> = HashMap::new();
    // By where it starts in the host: where each cut ends, and what goes in its place.
    let mut cuts = BTreeMap::new();
    for item in outermost(host_outline) {
        places.entry(key(host_outline, item)).or_default().push_back(item.span.clone());
        cuts.insert(item.span.start, (item.span.end, String::new()));
    }
    for item in outermost(donor_outline) {
        let (text, is_example) = (&donor_text[item.span.clone()], item.kind == Kind::Example);
        let namesake = places.get_mut(&key(donor_outline, item)).and_then(VecDeque::pop_front);
        let (start, text) = match (namesake, &language.examples) {
            (Some(place), Some(examples)) if is_example => {
                (place.start, (examples.in_place_of)(text, &host_text[place]))
            }
            (Some(place), _) => (place.start, text.to_owned()),
            (None, _) => {
                let text = match &language.examples {
                    Some(examples) if is_example => (examples.alone)(text),
                    _ => text.to_owned(),
                };
                (end_of_home(host, donor_outline, item), format!("\n{text}\n"))
            }
        };
        let (_, replacement) = cuts.entry(start).or_insert((start, String::new()));
        *replacement += &text;
    }
    let (mut spliced, mut done) = (String::new(), 0);
    for (start, (end, text)) in cuts {
        spliced.extend([host_text.get(done..start).unwrap_or_default(), &text]);
        // The check may ask a formatter first, which minds the blank lines that a test leaves behind.
        if text.is_empty() && host_text[end..].starts_with('\n') {
            spliced.truncate(spliced.trim_end().len());
        }
        done = done.max(end);
    }
    spliced + &host_text[done..]
}

/// Whether two forms differ in nothing but their tests and blank lines.
pub fn has_same_code(language: &Language, forms: [Form; 2]) -> bool {
    let [old, new] = forms.map(|form| splice(language, form, ("", &Outline::default())));
    let [old, new] = [&old, &new].map(|text| text.lines().filter(|line| !line.trim().is_empty()));
    old.eq(new)
}

/// The items of test code that lie in no other.
fn outermost(outline: &Outline) -> impl Iterator<Item = &OutlineItem> {
    let holds = |outer: &OutlineItem, inner: &OutlineItem| {
        outer.kind != Kind::Example && outer.is_test_code && outer.span.contains(&inner.span.start)
    };
    outline.items.iter().filter(move |item| match item.kind {
        Kind::Example => !outline.items.iter().any(|outer| holds(outer, item)),
        _ => item.is_test_code && !outline.around(item).any(|outer| outer.is_test_code),
    })
}

fn key<'a>(outline: &'a Outline, item: &'a OutlineItem) -> (Kind, Vec<&'a str>) {
    (
        item.kind,
        [item].into_iter().chain(outline.around(item)).map(|item| item.name.as_str()).collect(),
    )
}

/// Where an item goes that has no namesake: at the end of the same group, or else of the file.
fn end_of_home((text, host): Form, donor: &Outline, item: &OutlineItem) -> usize {
    let home = donor.around(item).next().map(|group| key(donor, group));
    let group = home.and_then(|home| host.items.iter().find(|group| key(host, group) == home));
    let Some(group) = group else { return text.len() };
    let inside =
        ["}", "};", "#endif"].iter().find_map(|end| text[..group.span.end].strip_suffix(end));
    inside.map_or(text.len(), str::len)
}
