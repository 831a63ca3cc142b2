//! Accepts a skill's pending tree within a session, unless something must be decided first.

use super::Session;
use super::triage::with_reason;
use crate::catalog::Skill;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

impl Skill {
    pub(super) fn accept_unless_condemned(&mut self, session: &mut Session<'_>) -> Result<()> {
        // Changing a line does not get an overlay past what was said of its upstream.
        for tree in self.pending.into_iter().chain(self.upstream) {
            if !session.may_accept(&self.id, tree)? {
                return Ok(());
            }
        }
        self.accept(&mut session.draft)
    }

    /// Only `accept` with the skill's name ends an investigation, or gives up what may be edits.
    pub(super) fn accept_unless_investigated(&mut self, session: &mut Session<'_>) -> Result<()> {
        if let Some(need) = self.untraced_need(&session.draft.base)? {
            session.notices.needs.push(need);
            return Ok(());
        }
        let decision = self.pending.map(|tree| session.draft.base.decision(tree)).transpose()?;
        let Some(note) = decision.and_then(|decision| decision.investigating) else {
            return self.accept_unless_condemned(session);
        };
        let message = with_reason(
            format!("`{}` still waits, since it is being investigated", self.id),
            Some(&note),
        );
        session.notices.needs.push(Need::run(
            Code::Investigating,
            message,
            &["accept", self.id.as_str(), "--sync"],
        ));
        Ok(())
    }
}
