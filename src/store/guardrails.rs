//! `loop-guardrails.md`: lessons from earlier attempts, one sign to a bullet.
//!
//! People edit the file too, so we only add a line or take out the one that was asked for.

use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::syntax::markdown::{self, LineKind};
use crate::syntax::text;
use crate::sys::files::{self, Lock, TextFile};
use crate::sys::git::Repository;

const HEADER: &str = "# Loop guardrails\n\n<!-- loophook guardrails, version 1. Each bullet is a sign that the agent reads. -->\n\n";

/// The longest that each half of a new sign may be.
const MAX_CHARS: usize = 240;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Sign {
    /// Its place in the file, from 1.
    pub id: usize,
    pub text: String,
    #[serde(skip)]
    range: Range<usize>,
}

/// In git's common dir, so that all worktrees share it; without a repository, in our state.
pub fn locate(root: &Path, repository: Option<&Repository>) -> Result<PathBuf> {
    let folder = match repository {
        Some(repository) => repository.common_dir.clone(),
        None => super::home()?
            .join("guardrails")
            .join(&files::key(&super::skills::project_root(root))[..16]),
    };
    Ok(folder.join("loop-guardrails.md"))
}

pub fn read(path: &Path) -> Result<Vec<Sign>> {
    Ok(TextFile::read_if_present(path)?.map(|file| parse(&file.text)).unwrap_or_default())
}

/// False if the file has this lesson already.
pub fn add(path: &Path, date: jiff::civil::Date, failed: &str, avoid: &str) -> Result<bool> {
    let (failed, avoid) = (text::one_line(failed), text::one_line(avoid));
    for (flag, text) in [("--failed", &failed), ("--avoid", &avoid)] {
        let length = text.chars().count();
        ensure!(
            (1..=MAX_CHARS).contains(&length),
            "{flag} has {length} characters; say it in 1 to {MAX_CHARS}"
        );
    }
    let lesson = format!("Failed: {failed} | Avoid: {avoid}");
    edit(path, |file| {
        if parse(&file.text).iter().any(|sign| sign.text.ends_with(&lesson)) {
            return Ok(false);
        }
        let newline = file.newline();
        if !file.text.ends_with(['\n', '\r']) {
            file.text += newline;
        }
        file.text += &format!("- {date} {lesson}{newline}");
        Ok(true)
    })
}

pub fn remove(path: &Path, id: usize) -> Result<Sign> {
    edit(path, |file| {
        let sign = parse(&file.text).into_iter().find(|sign| sign.id == id);
        let sign =
            sign.with_context(|| format!("there is no sign {id}; see `loophook sign list`"))?;
        file.text.replace_range(sign.range.clone(), "");
        Ok(sign)
    })
}

fn edit<T>(path: &Path, change: impl FnOnce(&mut TextFile) -> Result<T>) -> Result<T> {
    let _lock = Lock::acquire(&path.with_extension("lock"))?;
    let mut file = TextFile::read_if_present(path)?.unwrap_or_default();
    if file.text.trim().is_empty() {
        file.text = HEADER.into();
    }
    let result = change(&mut file)?;
    file.write(path)?;
    Ok(result)
}

fn parse(markdown: &str) -> Vec<Sign> {
    let lines = markdown::read_all(markdown);
    let (mut signs, mut rest) = (Vec::new(), &lines[..]);
    while let Some((line, after)) = rest.split_first() {
        rest = after;
        if line.kind == LineKind::Item && !line.text.is_empty() {
            let below = markdown::lines_under(line, rest, |below| below.kind == LineKind::Text);
            rest = &rest[below.len()..];
            let range = line.range.start..below.last().unwrap_or(line).range.end;
            let written = text::one_line(&markdown[range.clone()]);
            let text = markdown::after_bullet(&written).unwrap_or(&written).trim().to_owned();
            signs.push(Sign { id: signs.len() + 1, text, range });
        }
    }
    signs
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::parse;
    use crate::testing::seeded;

    #[test]
    fn any_bullet_is_a_sign_and_nothing_else_is() {
        let file = "# Notes\r\n\r\nProse.\r\n\r\n* one\r\n  goes on\r\n+ 二\r\n\r\n1. three\r\n   - under it\r\n\r\n\
                    ```\r\n- code\r\n```\r\n<!--\r\n- old\r\n-->\r\n-\r\n";
        let texts: Vec<_> = parse(file).into_iter().map(|sign| sign.text).collect();
        assert_eq!(texts, ["one goes on", "二", "three - under it"]);
    }

    #[test]
    fn signs_are_read_as_people_write_them() {
        for file in [
            "• one\n-two",
            "-\u{a0}one\r- two\r",
            "Notes\n\n    - one\n    - two",
            "- one\n```\n- two",
            "<!-- old\n- one\n- two",
        ] {
            let texts: Vec<_> = parse(file).into_iter().map(|sign| sign.text).collect();
            assert_eq!(texts, ["one", "two"], "{file:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn signs_lie_apart_and_in_order(file in "(- |\\* |1\\. |\n|\r\n| |\t|é|a|`|>|#){0,30}") {
            let signs = parse(&file);
            prop_assert!(signs.iter().all(|sign| file.get(sign.range.clone()).is_some()));
            prop_assert!(signs.is_sorted_by(|a, b| a.range.end <= b.range.start));
        }
    }
}
