//! Properties that hold for any output, tried on real lines cut up and mixed.

use std::path::Path;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::check::read::streams::untangle;
use crate::check::read::{CheckOutput, read, telling_lines};
use crate::model::evidence::{Outcome, Reading};
use crate::syntax::text::plain;
use crate::testing::seeded;

static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    let inside = |folder| fs_err::read_dir(folder).into_iter().flatten().map(|e| e.unwrap().path());
    let folders = ["corpus", "captures"].map(|name| fixtures.join(name));
    let mut files: Vec<_> = folders.into_iter().flat_map(inside).flat_map(inside).collect();
    files.sort();
    files.iter().map(|file| fs_err::read_to_string(file).unwrap()).collect()
});

fn reading(command: &str, exit: i32, text: &str) -> Reading {
    read(&CheckOutput { command, exit, text, root: None, reports: &[] })
}

/// Pieces of real outputs, cut anywhere.
fn jumble() -> impl Strategy<Value = String> {
    let piece = any::<(Index, Index, Index)>().prop_map(|(sample, from, length)| {
        let text = sample.get(&SAMPLES);
        let text = &text[text.floor_char_boundary(from.index(text.len() + 1))..];
        &text[..text.floor_char_boundary(length.index(text.len() + 1))]
    });
    prop::collection::vec(piece, 0..6).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_pass_needs_exit_0_and_no_failure(
        command in select(&["make", "pytest", "mocha | tail", "go test -v", "node --test", "ruff '"][..]),
        exit in 0..2,
        text in jumble(),
    ) {
        let reading = reading(command, exit, &text);
        prop_assert!(reading.excerpt.chars().count() <= 2000);
        if reading.outcome == Outcome::Pass {
            prop_assert_eq!((exit, reading.failed.unwrap_or(0), reading.failing), (0, 0, vec![]));
        }
    }

    #[test]
    fn line_ends_do_not_matter(text in jumble()) {
        prop_assert_eq!(reading("make", 1, &text.replace('\n', "\r\n")), reading("make", 1, &text));
    }

    #[test]
    fn telling_lines_are_whole_lines(text in jumble()) {
        let mut lines = text.split('\n');
        prop_assert!(telling_lines(&text).iter().all(|kept| lines.any(|line| line == *kept)));
    }
}

#[test]
fn a_failed_test_survives_in_the_telling_lines() {
    let is_red = |reading: Reading| reading.runs_tests && reading.failed > Some(0);
    let mut tried = 0;
    let samples = SAMPLES.iter().map(|text| plain(text)).filter(|text| untangle(text) == **text);
    for text in samples.filter(|text| is_red(reading("sh x", 0, text))) {
        let kept = telling_lines(&text).join("\n") + "\n";
        assert_ne!(reading("sh x", 0, &kept).outcome, Outcome::Pass, "{text}\nkept:\n{kept}");
        tried += 1;
    }
    assert!(tried > 150);
}

#[test]
fn a_fixture_that_fails_is_no_pass_under_exit_0() {
    let (thick, thin) = ("=".repeat(70), "-".repeat(70));
    let text = format!(
        "setUpClass (test_a.A) ... ERROR\ntest_b (test_a.B.test_b) ... ok\n\n{thick}\n\
         ERROR: setUpClass (test_a.A)\n{thin}\nOSError: boom\n\n{thin}\n\
         Ran 1 test in 0.001s\n\nFAILED (err\n{thin}\nRan 1 test in 0.001s\n\nFAILED (errors=1)\n"
    );
    assert_eq!(reading("make", 0, &text).outcome, Outcome::Fail);
}
