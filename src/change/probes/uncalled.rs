//! New functions that no product code names.

use std::collections::{HashMap, HashSet};

use super::source_file::SourceFile;
use crate::change::diff::Diff;
use crate::change::file::{NEW, OLD};
use crate::change::roles::FileRole;
use crate::change::words::{extension, listed, own_name};
use crate::syntax::source::{Part, PartKind};
use crate::syntax::text::identifiers;

/// The files, other than code and settings, that may name a function.
const TEMPLATES: &str = "html htm jinja jinja2 j2 erb haml slim ejs hbs pug tmpl gohtml astro mdx \
    xml yml yaml toml cfg ini";

/// Of these changed parts, each with the index of its file, the new functions that nothing names.
pub fn among<'p>(
    diff: &Diff,
    files: &[SourceFile],
    changed: &[(usize, &'p Part)],
) -> Vec<(usize, &'p Part)> {
    let old_parts = files.iter().flat_map(|file| file.parts(OLD));
    let old_names: HashSet<_> = old_parts.map(|(_, part)| part.name.as_str()).collect();
    let mut candidates = changed.to_vec();
    candidates.retain(|(_, part)| {
        let is_new = !old_names.contains(part.name.as_str());
        part.kind == PartKind::Function && is_new && !part.is_called_unnamed
    });
    // How often each name stands in the product outside its own function.
    let mut mentions = HashMap::<&str, isize>::new();
    for (file, part) in &candidates {
        let own = files[*file].code(NEW, part.span.clone());
        let count = identifiers(&own).filter(|name| *name == own_name(&part.name)).count();
        *mentions.entry(own_name(&part.name)).or_default() -= count.max(1).cast_signed();
    }
    let mut count = |text: &str, step: isize| {
        for name in identifiers(text) {
            if let Some(count) = mentions.get_mut(name) {
                *count += step;
            }
        }
    };
    if !candidates.is_empty() {
        for text in product_texts(diff, files) {
            count(&text, 1);
        }
    }
    candidates.retain(|(_, part)| mentions[own_name(&part.name)] <= 0);
    candidates
}

/// The present files of the product. The changed ones lack their comments and tests.
fn product_texts(diff: &Diff, files: &[SourceFile]) -> Vec<String> {
    let may_name = |path: &str, role| {
        matches!(role, FileRole::Source | FileRole::Config | FileRole::Script)
            || role == FileRole::Other && listed(TEMPLATES, extension(path))
    };
    let unchanged = diff
        .base
        .texts(|path| diff.change_to(path).is_none() && may_name(path, diff.scope.role(path)));
    let mut texts: Vec<_> = unchanged.into_iter().map(|(_, text)| text).collect();
    for change in diff.changes.iter().chain(&diff.allowed) {
        if let Some(file) = files.iter().find(|file| file.change.path == change.path) {
            let (mut done, end) = (0, change.new_text().len());
            for test in file.test_code(NEW).into_iter().chain(std::iter::once(end..end)) {
                if test.start >= done {
                    texts.push(file.code(NEW, done..test.start));
                    done = test.end;
                }
            }
        } else if may_name(&change.path, change.role) && !change.is_generated {
            texts.push(change.new_text().to_owned());
        }
    }
    texts
}
