//! Reads the edits in the copies of skills that are about to get another version, so that they can
//! be shown, and merged with that version.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::capture::{CaptureOptions, request_for_capture};
use crate::curate::selection::Selection;
use crate::curate::{Edit, Session};
use crate::home::Home;
use crate::ops::inspect::skill_diff::{SkillDiff, diff_trees};
use crate::ops::inspect::status::{StatusOptions, read_status};
use crate::ops::scope::Scope;
use crate::plan::request::{Request, SyncOptions};
use crate::skill::{Finding, SkillId};
use crate::util::error::Result;

/// The edits that have not been captured yet. An agent may have made them, so nobody has seen them.
#[derive(Default)]
pub(crate) struct EditsInTheWay {
    capture: Request,
    pub(crate) diffs: Vec<SkillDiff>,
    /// What lint and the scan newly find in them.
    pub(crate) findings: Vec<Finding>,
}

impl EditsInTheWay {
    /// Reads the edits in the user's own copies of `skills`.
    pub(crate) fn read(home: &Home, mut skills: BTreeSet<SkillId>) -> Result<Self> {
        let current = home.current()?;
        // An editable skill's edits belong in its folder, which only `capture` may write to.
        skills.retain(|id| !current.settings.editable.contains_key(id));
        if !skills.is_empty() {
            let status = read_status(home, &StatusOptions::default())?;
            let edited = status.edited_copies(Scope::Catalog);
            skills.retain(|id| edited.contains(id));
        }
        if skills.is_empty() {
            return Ok(Self::default());
        }

        let skills = Selection::Named(skills.into_iter().collect());
        let (capture, findings) =
            request_for_capture(home, None, &skills, CaptureOptions::default())?;
        let mut diffs = Vec::new();
        for copy in capture.capture.copies.iter().unique_by(|copy| &copy.id) {
            let accepted = current
                .catalog
                .skill(&copy.id)?
                .and_then(|skill| skill.accepted);
            diffs.push(SkillDiff {
                target: Some(copy.root.clone()),
                ..diff_trees(home, &copy.id, accepted, Some(copy.canonical))?
            });
        }
        Ok(Self {
            capture,
            diffs,
            findings,
        })
    }

    /// Returns the request that captures these edits, and then makes `edit`.
    pub(crate) fn before(self, edit: impl Edit + 'static, sync: Option<SyncOptions>) -> Request {
        let Request {
            edit: first,
            capture,
            notices,
            ..
        } = self.capture;
        Request {
            capture,
            notices,
            ..Request::of(AfterCapture { first, edit }, sync)
        }
    }
}

struct AfterCapture<E> {
    first: Option<Box<dyn Edit>>,
    edit: E,
}

impl<E: Edit> Edit for AfterCapture<E> {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        if let Some(first) = &self.first {
            first.apply(session)?;
            session.settle()?;
        }
        self.edit.apply(session)
    }

    fn is_foreign(&self) -> bool {
        self.edit.is_foreign()
    }
}
