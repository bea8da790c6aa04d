//! Helpers for the space-separated word lists and the `/`-separated paths of this folder.

use crate::syntax::text::identifiers;
pub use crate::syntax::text::{listed, matches};

/// Whether a part of a name such as `run_unit-tests.sh` is in the list.
pub fn has_part(name: &str, list: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphabetic()).any(|part| matches(list, &part.to_lowercase()))
}

/// `total` for `Cart::total`.
pub fn own_name(qualified: &str) -> &str {
    identifiers(qualified).last().unwrap_or_default()
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Empty for a file at the root.
pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The folders above a path, from the top down.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// The file's name without its extension.
pub fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, extension)| extension)
}

/// `path` as seen from `folder`, without needless `.` and `..`.
pub fn join(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

/// The first line that holds `text`, counted from 1; 0 if there is none.
pub fn line_of(content: &str, text: &str) -> usize {
    content.lines().position(|line| line.contains(text)).map_or(0, |index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::{join, matches};

    #[test]
    fn a_star_matches_anything() {
        assert!(matches("a *.config.* b", "jest.config.js"));
        assert!(matches("test*", "test"));
        assert!(!matches("*_test test", "contest"));
    }

    #[test]
    fn paths_are_joined_plainly() {
        assert_eq!(join("a/b", "./../c"), "a/c");
        assert_eq!(join("", "../../c"), "../../c");
    }
}
