//! The old and the new form of a changed source file, as far as they belong to the product.

use std::ops::Range;
use std::rc::Rc;

use crate::change::file::{Change, NEW, OLD};
use crate::change::roles::FileRole;
use crate::syntax::source::{
    Kind, Language, Outline, OutlineItem, Part, PartKind, Survey, language,
};

pub struct SourceFile<'a> {
    pub change: &'a Change,
    pub language: &'static Language,
    pub surveys: [Rc<Survey>; 2],
    /// Used where the change has no outlines, in which its tests would be marked.
    own_outlines: [Outline; 2],
}

impl<'a> SourceFile<'a> {
    /// `None` for a file that cannot be parsed, or cannot be written back as it was.
    pub fn of(change: &'a Change) -> Option<Self> {
        let language = language(&change.path)?;
        let mut contents = change.new.iter().filter_map(|new| new.bytes.as_deref());
        let is_exact = !change.is_opaque() && contents.all(|bytes| str::from_utf8(bytes).is_ok());
        if change.role != FileRole::Source || !is_exact || change.is_outside {
            return None;
        }
        let own_outlines = match change.outlines {
            Some(_) => Default::default(),
            None => change.texts().map(|text| Outline::of(language, text)),
        };
        let surveys = change.texts().map(|text| Rc::new(Survey::of(language, text)));
        Some(Self { change, language, surveys, own_outlines })
    }

    /// `form` is [`OLD`] or [`NEW`].
    pub fn outline(&self, form: usize) -> &Outline {
        &self.change.outlines.as_ref().unwrap_or(&self.own_outlines)[form]
    }

    /// The items that are not test code.
    pub fn items(&self, form: usize) -> impl Iterator<Item = &OutlineItem> {
        self.outline(form).items.iter().filter(|item| !item.is_test_code)
    }

    pub fn test_code(&self, form: usize) -> Vec<Range<usize>> {
        let items = self.outline(form).items.iter();
        let tests = items.filter(|item| item.is_test_code && item.kind != Kind::Example);
        tests.map(|item| item.span.clone()).collect()
    }

    /// The parts that are not test code, each with its index.
    pub fn parts(&self, form: usize) -> impl Iterator<Item = (usize, &Part)> {
        let tests = self.test_code(form);
        let parts = self.surveys[form].parts.iter().enumerate();
        parts.filter(move |(_, part)| !tests.iter().any(|test| test.contains(&part.span.start)))
    }

    /// Whether the old form has an item of this name, in a class or a module of the same name.
    pub fn had(&self, item: &OutlineItem) -> bool {
        let around = |form, item| self.outline(form).around(item).map(|around| &around.name);
        self.items(OLD).any(|old| old.name == item.name && around(OLD, old).eq(around(NEW, item)))
    }

    /// Whether there is nothing in the change that a test could run. That is so if only comments,
    /// layout, types or tests have changed, and in a file that only has imports and types.
    pub fn has_nothing_to_run(&self) -> bool {
        let [old, new] = [OLD, NEW].map(|form| self.items(form).filter(|item| !is_type(item)));
        let is_same = old.map(identity).eq(new.map(identity));
        let only_declares =
            |form| self.items(form).all(|item| is_type(item) || item.kind == Kind::Import);
        // Python runs its imports, so a wrong one is found only when the file is loaded.
        let is_checked_unrun = !self.change.path.ends_with(".py");
        is_same
            || is_checked_unrun && only_declares(OLD) && only_declares(NEW)
            || self.change.path.ends_with(".d.ts")
    }

    /// Whether an old function has lost its body, and with it the place for a probe.
    pub fn empties_a_function(&self) -> bool {
        let functions = |form| self.parts(form).filter(|(_, part)| part.kind == PartKind::Function);
        let empty = |form, name: &str| {
            functions(form).filter(|(_, part)| part.name == name && !part.has_site()).count()
        };
        functions(NEW).any(|(_, new)| {
            !new.has_site()
                && empty(NEW, &new.name) > empty(OLD, &new.name)
                && functions(OLD).any(|(_, old)| old.name == new.name && old.has_site())
        })
    }

    /// Whether all that changed lies in new functions or in the bodies of old
    /// ones. `probed` are the indices of the new parts that have a probe.
    pub fn changes_only_within(&self, probed: &[usize]) -> bool {
        // An import counts, since a test may pin that a module passes a name on.
        let counts = |item: &&OutlineItem| !is_type(item);
        let mut old: Vec<_> = self.items(OLD).filter(counts).collect();
        let mut changed = Vec::new();
        for item in self.items(NEW).filter(counts) {
            match old.iter().position(|known| identity(known) == identity(item)) {
                Some(index) => drop(old.remove(index)),
                None => changed.push(item),
            }
        }
        for item in changed {
            let is_new = !self.had(item);
            if item.kind == Kind::Group && is_new {
                continue;
            }
            let Some((index, signature)) = self.signature(NEW, item) else { return false };
            let has_signature = |known: &&OutlineItem| {
                self.signature(OLD, known).is_some_and(|(_, known)| known == signature)
            };
            match old.iter().position(has_signature) {
                _ if !probed.contains(&index) => return false,
                Some(former) => drop(old.remove(former)),
                None if is_new => {}
                None => return false,
            }
        }
        old.is_empty()
    }

    /// The part that is this function, and all that stands before its body, without layout.
    fn signature(&self, form: usize, item: &OutlineItem) -> Option<(usize, String)> {
        let parts = &self.surveys[form].parts;
        let index = parts.partition_point(|part| part.span.start < item.span.start);
        let part = parts.get(index)?;
        let is_function = matches!(item.kind, Kind::Function | Kind::Test);
        if !is_function || part.kind != PartKind::Function || part.span.end > item.span.end {
            return None;
        }
        let text = self.code(form, item.span.start..part.body_start);
        Some((index, text.split_whitespace().collect()))
    }

    /// Some of the text, without its comments.
    pub fn code(&self, form: usize, span: Range<usize>) -> String {
        let (text, mut code, mut done) = (self.change.texts()[form], String::new(), span.start);
        for (_, comment) in &self.outline(form).comments {
            if comment.start >= done && comment.end <= span.end {
                code.extend([&text[done..comment.start], " "]);
                done = comment.end;
            }
        }
        code + &text[done..span.end]
    }
}

/// The shape of a class or a module leaves out its name.
fn identity(item: &OutlineItem) -> (&str, u64) {
    (&item.name, item.shape.fingerprint)
}

/// A shape leaves out the types of TypeScript, so only this word remains of one that is exported.
fn is_type(item: &OutlineItem) -> bool {
    item.shape.word == "export"
}
