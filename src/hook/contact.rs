//! What a call means for the record of a run's host.

use anyhow::Result;

use crate::engine::select::SESSION_VARIABLE;
use crate::hosts::{HookCall, HookEvent};
use crate::store::contact::Contact;
use crate::store::runs::Run;

impl HookCall {
    /// Notes what this call tells us of the host.
    pub fn introduce(&self, contact: &mut Contact) {
        // Finding the host's process costs time, so it is not repeated for every tool call. The
        // prompt or the stop before the call has already recorded it.
        if !contact.seen || !matches!(self.event, HookEvent::Tool(_)) {
            contact.note_host();
        }
        if !contact.seen {
            contact.expects_prompt =
                matches!(self.event, HookEvent::SessionStart { is_compaction: false, .. });
        }
        contact.seen = true;
        contact.is_waiting = matches!(self.event, HookEvent::Waiting(_));
        match &self.event {
            HookEvent::Invoke(invocation) => {
                contact.expects_prompt |= invocation.may_precede_prompt
            }
            HookEvent::Tool(_) => (contact.expects_prompt, contact.idle_blocks) = (false, 0),
            HookEvent::Stop(_) => contact.expects_prompt = false,
            HookEvent::Teammate { is_working: true } => {
                contact.working_teammates.extend(self.agent.clone());
            }
            HookEvent::Teammate { is_working: false } | HookEvent::ApiError(_) => {
                contact.working_teammates.retain(|id| Some(id) != self.agent.as_ref());
            }
            // A teammate that the user has interrupted never reports its end.
            HookEvent::Prompt(_) => contact.working_teammates.clear(),
            _ => {}
        }
        if self.transcript.is_some() {
            contact.transcript.clone_from(&self.transcript);
        }
    }

    /// Whether this call, of all that deliver one event, is the one to act on it.
    pub fn opens(&self, event: &str, run: &Run) -> Result<bool> {
        Contact::update(run, |contact| contact.opens(event, &self.route))
    }
}

/// The run's session, if the runner launched this agent.
pub fn launched_session() -> Option<String> {
    std::env::var(SESSION_VARIABLE).ok().filter(|session| !session.is_empty())
}
