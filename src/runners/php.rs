//! The commands of PHP projects: Composer's scripts, Pest, PHPUnit and PHPStan.

use super::project::{Detected, Detector, Ecosystem, Nested, Project, found};
use super::rewriting::rewrites_files;
use crate::model::definition::Detect;

pub const COMPOSER_SCRIPT: Detector =
    Detector { ecosystem: Ecosystem::Php, find: composer_script, covers };

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Php, find: detect, covers };

fn composer_script(project: &Project, kind: Detect) -> Option<Detected> {
    let script = project.json("composer.json")["scripts"].get(kind.as_str())?.to_string();
    if kind != Detect::Test && rewrites_files(&script.replace(['[', ']', ','], "\n")) {
        return None;
    }
    found(format!("composer {kind}"), "composer.json")
}

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let (command, files): (_, &[&str]) = match kind {
        Detect::Test if project.has("tests/Pest.php") => ("vendor/bin/pest", &["tests/Pest.php"]),
        Detect::Test => {
            ("vendor/bin/phpunit", &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"])
        }
        Detect::Types => return None,
        Detect::Lint => ("vendor/bin/phpstan analyse", &["phpstan.neon", "phpstan.neon.dist"]),
    };
    match project.first_of(files) {
        Some(file) => found(command, file),
        None if kind == Detect::Test => {
            found(command, project.first_saying(&["composer.json"], "phpunit/phpunit")?)
        }
        None => None,
    }
}

fn covers(nested: &Nested) -> bool {
    !nested.inner.has("composer.json")
}
