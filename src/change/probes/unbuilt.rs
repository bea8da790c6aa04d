//! The files that tests may have no way to run here. If no probe of such a file fires, it is
//! unmeasured, and its functions are not called unrun.

use super::source_file::SourceFile;
use crate::change::diff::Diff;
use crate::change::file::NEW;
use crate::change::words::{extension, folder, folders, has_part, join, stem};
use crate::syntax::text::has_word;

/// The parts of a path that name a platform, a migration, or a program that is only run by hand.
const OPTIONAL: &str = "windows win darwin macos osx linux unix posix android ios wasm wasi *bsd \
    solaris plan amd arm aarch migrations migrate alembic examples benches benchmarks";

pub fn is_optional(diff: &Diff, file: &SourceFile) -> bool {
    let path = &file.change.path;
    file.language.probing.may_be_unbuilt
        || file.surveys[NEW].is_conditional
        || has_part(path, OPTIONAL)
        || extension(path) == "rs" && is_behind_cfg(diff, path)
}

/// Whether a Rust file, or a module above it, is declared as in `#[cfg(feature = "x")] mod x;`.
fn is_behind_cfg(diff: &Diff, path: &str) -> bool {
    let own = join(folder(path), stem(path));
    for module in folders(path).chain([own.as_str()]) {
        let above = folder(module);
        let inside = ["lib.rs", "main.rs", "mod.rs"].map(|name| join(above, name));
        for parent in inside.into_iter().chain([format!("{above}.rs")]) {
            let text = match diff.change_to(&parent) {
                Some(change) => change.new_text().to_owned(),
                None => diff.base.text(&parent).unwrap_or_default(),
            };
            if declares_behind_cfg(&text, stem(module)) {
                return true;
            }
        }
    }
    false
}

/// What stands between the end of the last statement and the declaration is its attributes, or the
/// opening of a macro such as `cfg_if!`.
fn declares_behind_cfg(text: &str, module: &str) -> bool {
    text.match_indices(&format!("mod {module};")).any(|(start, _)| {
        let before = text[..start].rsplit(';').next().unwrap_or_default();
        let is_in_macro = before.rsplit('\n').next().is_some_and(|line| line.starts_with(' '));
        has_word(before, "cfg") || is_in_macro && before.contains('\n')
    })
}
