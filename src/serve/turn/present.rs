//! Writes the section of a turn's text that serves one skill.

use std::cell::RefCell;
use std::path::Path;

use super::candidate::{Candidate, CandidateContent, CheckedSkill, FROM_CATALOG};
use super::context::TurnContext;
use super::outside::{Download, download_skill};
use super::types::ServedSkill;
use crate::home::copies::verified_copy;
use crate::platform::conventions::PathText as _;
use crate::search::block::{Section, SkillCopy};
use crate::search::paths;
use crate::search::paths::Placeholders;
use crate::serve::audience::AccessFilter;
use crate::serve::ranking::optional_stage;
use crate::skill::{MANIFEST, SkillId};
use crate::util::notice::Notices;

/// Puts the skill's files where the agent can read them, and returns its section. Returns `None` if
/// the skill cannot be served after all.
pub(super) fn present_candidate(
    turn: &mut TurnContext<'_>,
    candidate: Candidate,
    access: &mut AccessFilter<'_>,
) -> Option<(ServedSkill, Section)> {
    let Candidate {
        id, from, content, ..
    } = candidate;
    let mut served = ServedSkill {
        id: id.clone(),
        from,
        path: None,
        whole: false,
    };
    let (skill, folder) = match content {
        CandidateContent::Stored(skill) => {
            let copy = verified_copy(turn.home, &id, skill.tree, &mut turn.notices);
            (
                skill,
                optional_stage(&mut turn.notices, &format!("`{id}`"), copy)?,
            )
        }
        CandidateContent::Listed { source } => match download_skill(turn, &id, &source) {
            Download::Passed(skill, folder) => (skill, folder),
            Download::Refused => return None,
            Download::NotMade => {
                let command = format!("skillstow add '{source}'");
                return Some((served, Section::of_listing(&id, from, &command)));
            }
        },
    };
    let section = section_of_copy(turn, &served, &skill, &folder, access)?;
    served.path = Some(folder);
    Some((served, section))
}

/// Returns the section for a skill whose copy is in `folder`, with absolute paths in its text.
fn section_of_copy(
    turn: &TurnContext<'_>,
    served: &ServedSkill,
    skill: &CheckedSkill,
    folder: &Path,
    access: &mut AccessFilter<'_>,
) -> Option<Section> {
    let TurnContext {
        home,
        current,
        options,
        ..
    } = turn;
    // Another skill that this one refers to gets a copy too, if the audience may have it.
    let access = RefCell::new(access);
    let folder_of = |other: &SkillId| {
        let (tree, _) = access.borrow_mut().admit_files(other).ok()??;
        let copy = verified_copy(home, other, tree, &mut Notices::default()).ok()?;
        Some(copy.with_slashes())
    };

    let workspace = home
        .environment
        .absolute(options.workspace.as_deref().unwrap_or(Path::new("")))?;
    let user_home = home.environment.user_home();
    let placeholders = Placeholders {
        workspace: workspace.components().as_path(),
        home: user_home.as_deref(),
        sibling: &folder_of,
    };
    let placeholders = current
        .settings
        .search
        .placeholders
        .then_some(&placeholders);
    let body = paths::resolve(&skill.summary.body, folder, &skill.files, placeholders);

    let mut paths = skill.files.keys();
    let manifest = paths.find(|path| path.as_bytes().eq_ignore_ascii_case(MANIFEST.as_bytes()))?;
    let required = current
        .catalog
        .relations(&served.id)
        .unwrap_or_default()
        .requires;
    let required: Vec<_> = required.iter().filter_map(folder_of).collect();
    let section = Section::of_copy(&SkillCopy {
        id: &served.id,
        is_reviewed: served.from == FROM_CATALOG,
        manifest: &folder.join(manifest),
        required: &required,
        description: &skill.summary.description,
        body: &body,
    });
    if options.escapes_markup && body.contains(['<', '>']) {
        return Some(section.without_body());
    }
    Some(section)
}
