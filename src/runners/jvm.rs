//! What Maven and Gradle projects have in common.

use super::project::{Nested, ProjectFile};

/// Whether the inner project is a module of the outer one.
pub fn covers(nested: &Nested) -> bool {
    let Nested { outer, inner, path, .. } = nested;
    if inner.has("pom.xml") {
        return outer.mentions("pom.xml", path) || inner.text("pom.xml").contains("<parent>");
    }
    inner.has_none_of(&["settings.gradle", "settings.gradle.kts"])
}

pub fn is_test(file: &ProjectFile) -> bool {
    file.is_named_as_a_test("java kt scala groovy")
}
