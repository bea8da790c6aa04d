//! Where a snapshot keeps the files that are watched without being the project's own.
//!
//! They lie in one folder at the top of the tree, so that a tree's id stands for them too. Each has
//! its origin and its path for a name, since git takes no `..` or `.git` in a path.

use crate::model::snapshots::Origin;

pub const FOLDER: &str = ".loophook-watched";

const PREFIXES: [(Origin, &str); 3] =
    [(Origin::Ignored, "/ignored-"), (Origin::Linked, "/linked-"), (Origin::Outside, "/outside-")];

/// The name under which a tree holds a file.
pub fn stored_name(origin: Origin, path: &str) -> String {
    match PREFIXES.iter().find(|(of, _)| *of == origin) {
        Some((_, prefix)) => {
            format!("{FOLDER}{prefix}{}", path.replace('%', "%25").replace('/', "%2F"))
        }
        None => path.to_owned(),
    }
}

/// The reverse of [`stored_name`].
pub fn origin_and_path(name: &str) -> (Origin, String) {
    for (origin, prefix) in PREFIXES {
        if let Some(path) = name.strip_prefix(FOLDER).and_then(|rest| rest.strip_prefix(prefix)) {
            return (origin, path.replace("%2F", "/").replace("%25", "%"));
        }
    }
    (Origin::Project, name.to_owned())
}

pub fn is_watched(name: &str) -> bool {
    name.strip_prefix(FOLDER).is_some_and(|rest| rest.starts_with('/'))
}
