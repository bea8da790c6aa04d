//! Lessons from earlier attempts, as the agent is shown them.

use crate::store::guardrails;
use crate::store::runs::Run;
use crate::syntax::text::clip;

/// The newest signs that fit in `room`, leaving out the first `known`.
pub fn newest(run: &Run, known: usize, room: usize) -> Option<String> {
    let signs = match guardrails::read(&run.record.arming.guardrails) {
        Ok(signs) => signs,
        Err(error) => {
            return Some(clip(&format!("The signs cannot be read: {error:#}"), room).into_owned());
        }
    };
    let signs = signs.get(known..).unwrap_or_default();
    let mut left = room.saturating_sub(80);
    let lines =
        signs.iter().rev().map(|sign| format!("- {}", clip(&sign.text, 520))).take_while(|line| {
            left = left.saturating_sub(line.chars().count() + 1);
            left > 0
        });
    let mut lines: Vec<_> = lines.collect();
    if lines.len() < signs.len() {
        lines.push(format!("({} older: `loophook sign list`)", signs.len() - lines.len()));
    }
    lines.push("Signs from earlier attempts:".into());
    lines.reverse();
    (!signs.is_empty()).then(|| lines.join("\n"))
}
