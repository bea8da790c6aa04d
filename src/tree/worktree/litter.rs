//! The names of what tools leave behind, and that is never meant for a commit.

use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::upward;

/// In the syntax of `.gitignore`. A link counts as a folder would.
const PATTERNS: &str = "node_modules __pycache__ /.venv /target .tox .nox .gradle *.egg-info \
    .cache .*_cache .*-cache .eslintcache *.tsbuildinfo *.pyc .hypothesis \
    .coverage .coverage.* htmlcov .nyc_output lcov.info lcov-report coverage.xml coverage.out \
    cover.out coverage-final.json clover.xml *.profraw *.gcda *.gcno \
    /coverage/**/*.html /coverage/*.css /coverage/*.js /coverage/*.png coverage.json cobertura.xml \
    junit.xml junit-*.xml TEST-*.xml test-results test-results.xml playwright-report \
    *.log *.pid nohup.out *.orig *.rej *.swp .DS_Store \
    !**/fixtures/** !**/__fixtures__/** !**/testdata/** !**/test[-_]data/** \
    !**/test*/**/data/** !**/test*/**/resources/** !**/spec/**/data/** !**/__tests__/**/data/** \
    **/node_modules **/__pycache__";

static RULES: LazyLock<Gitignore> = LazyLock::new(|| {
    let mut rules = GitignoreBuilder::new(".");
    PATTERNS.split_whitespace().for_each(|pattern| drop(rules.add_line(None, pattern)));
    rules.build().unwrap_or_else(|_| Gitignore::empty())
});

/// The path, or the highest folder above it, if that is litter.
pub fn part_of(path: &str) -> Option<&str> {
    upward(path).filter(|part| RULES.matched(part, true).is_ignore()).last()
}

#[cfg(test)]
mod tests {
    use super::part_of;

    #[test]
    fn logs_caches_and_coverage_are_litter_and_fixtures_are_not() {
        for (path, litter) in [
            ("server.log", Some("server.log")),
            ("web/node_modules/a/debug.log", Some("web/node_modules")),
            (".ruff_cache/0.1/x", Some(".ruff_cache")),
            ("coverage/lcov.info", Some("coverage/lcov.info")),
            ("tests/fixtures/__pycache__/a.pyc", Some("tests/fixtures/__pycache__")),
            ("tests/fixtures/access.log", None),
            ("src/coverage/report.py", None),
            ("src/target/mod.rs", None),
            ("src/lru_cache/mod.rs", None),
        ] {
            assert_eq!(part_of(path), litter, "{path}");
        }
    }
}
