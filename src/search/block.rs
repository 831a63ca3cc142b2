//! The text that an agent is given.

use std::path::Path;

use super::words::{boundary, start_of};
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;

const OPENING: &str = "# Skills\n\nThese skills may fit the request. Follow one only if it does.\n";

/// The text about one skill, in a longer and a shorter form.
pub(crate) struct Section {
    /// The form with the skill's body. A skill that is only listed in a registry has none.
    whole: Option<String>,
    /// The form with only a description and a pointer to the rest.
    brief: String,
}

/// A skill whose files are on this machine, as [`Section::of_copy`] presents it.
pub(crate) struct SkillCopy<'a> {
    pub(crate) id: &'a SkillId,
    pub(crate) is_reviewed: bool,
    /// The path of the copy's `SKILL.md`.
    pub(crate) manifest: &'a Path,
    /// The folders of the skills that this one requires.
    pub(crate) required: &'a [String],
    pub(crate) description: &'a str,
    pub(crate) body: &'a str,
}

impl Section {
    pub(crate) fn of_copy(skill: &SkillCopy<'_>) -> Self {
        let mut heading = format!("\n## {}", skill.id);
        if !skill.is_reviewed {
            heading += " (not reviewed by anyone here)";
        }
        heading += "\n\n";
        for other in skill.required {
            heading += &format!("It relies on the skill in `{other}`.\n");
        }

        let folder = skill
            .manifest
            .parent()
            .unwrap_or(skill.manifest)
            .with_slashes();
        let body = skill.body.trim();
        let whole = format!(
            "{heading}Its files are in `{folder}`, where its relative paths begin.\n\n{body}\n"
        );

        let manifest = skill.manifest.with_slashes();
        let description = start_of(skill.description, 1024);
        let brief = format!(
            "{heading}To use it, read `{manifest}` first. Its relative paths begin in that \
             folder.\n\n{description}\n"
        );
        Self {
            whole: Some(whole),
            brief,
        }
    }

    /// Keeps only the form that has the agent read the file itself.
    pub(crate) fn without_body(self) -> Self {
        Self {
            whole: None,
            ..self
        }
    }

    /// Returns the section for a skill in a registry. None of its own text is shown to the agent.
    pub(crate) fn of_listing(id: &SkillId, registry: &str, command: &str) -> Self {
        let brief = format!(
            "\n## {id}\n\nThis skill is on {registry}, and is not installed or reviewed. The user \
             can take it in with `{command}`.\n"
        );
        Self { whole: None, brief }
    }
}

/// Joins `sections`, which are best first, into at most `room` bytes. Also returns, for each
/// section that fits, whether it has its body.
///
/// A body is never cut, since half a procedure misleads. Better skills have first claim on the
/// room.
pub(crate) fn render(sections: &[Section], room: usize) -> (String, Vec<bool>) {
    // First reserve room for as many brief forms as fit.
    let mut spare = room.saturating_sub(OPENING.len());
    let mut fitting = Vec::new();
    for section in sections {
        if section.brief.len() > spare {
            break;
        }
        spare -= section.brief.len();
        fitting.push(section);
    }
    if fitting.is_empty() {
        return (String::new(), Vec::new());
    }

    // Then spend what is left on bodies.
    let mut text = String::from(OPENING);
    let mut are_whole = Vec::new();
    for section in fitting {
        let available = spare + section.brief.len();
        let whole = section
            .whole
            .as_ref()
            .filter(|whole| whole.len() <= available);
        let form = whole.unwrap_or(&section.brief);
        spare = available - form.len();
        text += form;
        are_whole.push(whole.is_some());
    }
    text.truncate(boundary(&text, room));
    text.retain(|c| !c.is_control() || c == '\n' || c == '\t');
    (text, are_whole)
}
