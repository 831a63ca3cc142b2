//! The text that an agent is given.

use std::path::Path;

use super::words::{boundary, start_of};
use crate::skill::SkillId;

const OPENING: &str = "# Skills\n\nThese skills may fit the request. Follow one only if it does.\n";

/// One skill, in its longer and its shorter form.
pub(crate) struct Section {
    whole: Option<String>,
    brief: String,
}

impl Section {
    /// `manifest` is the path of its `SKILL.md`, and `required` are the folders of the skills that it needs.
    pub(crate) fn of_copy(
        id: &SkillId,
        is_reviewed: bool,
        manifest: &Path,
        required: &[String],
        [description, body]: [&str; 2],
    ) -> Self {
        let heading = format!(
            "\n## {id}{}\n\n",
            if is_reviewed {
                ""
            } else {
                " (not reviewed by anyone here)"
            }
        );
        let heading = required.iter().fold(heading, |text, other| {
            format!("{text}It relies on the skill in `{other}`.\n")
        });
        let folder = manifest.parent().unwrap_or(manifest).display();
        let place = format!("Its files are in `{folder}`, where its relative paths begin.\n\n");
        let pointer = format!(
            "To use it, read `{}` first. Its relative paths begin in that folder.\n",
            manifest.display()
        );
        Self {
            whole: Some(format!("{heading}{place}{}\n", body.trim())),
            brief: format!("{heading}{pointer}\n{}\n", start_of(description, 1024)),
        }
    }

    /// A skill of a registry, of which an agent may learn no more than this.
    pub(crate) fn of_listing(id: &SkillId, registry: &str, command: &str) -> Self {
        let brief = format!(
            "\n## {id}\n\nThis skill is on {registry}, and is not installed or reviewed. The user can take it in with `{command}`.\n"
        );
        Self { whole: None, brief }
    }
}

/// At most `room` bytes. Bodies are whole or left out, since half a procedure misleads; the best
/// skill has first claim on the room. Also returns, for each section that fits, whether it is whole.
pub(crate) fn render(sections: &[Section], room: usize) -> (String, Vec<bool>) {
    let mut spare = room.saturating_sub(OPENING.len());
    let fits = |section: &&Section| {
        spare
            .checked_sub(section.brief.len())
            .inspect(|left| spare = *left)
            .is_some()
    };
    let sections: Vec<_> = sections.iter().take_while(fits).collect();
    let (mut text, mut are_whole) = (String::from(OPENING), Vec::new());
    for Section { whole, brief } in &sections {
        let whole = whole
            .as_ref()
            .filter(|whole| whole.len() <= spare + brief.len());
        spare = spare + brief.len() - whole.unwrap_or(brief).len();
        text += whole.unwrap_or(brief);
        are_whole.push(whole.is_some());
    }
    text.truncate(if sections.is_empty() {
        0
    } else {
        boundary(&text, room)
    });
    (
        text.replace(|c: char| c.is_control() && !"\n\t".contains(c), ""),
        are_whole,
    )
}
