//! The checker and the monitor, heard from their own events and not through the main agent.

use anyhow::Result;

use crate::engine::review;
use crate::hosts::{HookCall, Reply};
use crate::model::journal::Reviewer;
use crate::report::reviewer;
use crate::store::contact::Contact;
use crate::store::runs::Run;

pub fn start(call: &HookCall, reviewer: Reviewer, run: &mut Run) -> Result<Reply> {
    Contact::update(run, |contact| contact.idle_blocks = 0)?;
    if !call.opens(&event("start", call), run)? {
        return Ok(Reply::default());
    }
    let materials = review::begin(run, reviewer)?;
    Ok(Reply::default().with_context(reviewer::request(run, reviewer, &materials)?))
}

pub fn end(call: &HookCall, reviewer: Reviewer, reply: &str, run: &mut Run) -> Result<Reply> {
    if !call.opens(&event("end", call), run)? {
        return Ok(Reply::default());
    }
    let review = review::conclude(run, reviewer, reply)?;
    Ok(Reply::notice(reviewer::concluded(run, &review)))
}

/// Subagents may run side by side, so each has its own routes.
fn event(edge: &str, call: &HookCall) -> String {
    format!("{edge} of {}", call.agent.as_deref().unwrap_or_default())
}
