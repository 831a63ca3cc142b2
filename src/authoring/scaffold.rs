//! The files that a skill of the repository layout starts from.

use std::collections::BTreeSet;

use super::{PROVENANCE, Provenance, SUB_SKILLS};
use crate::skill::{MANIFEST, SkillId, fix};

/// Returns each file's path and text. Only ids go into the Markdown, so nothing there needs
/// escaping.
pub(crate) fn files(
    name: &SkillId,
    description: &str,
    sub_skills: &BTreeSet<SkillId>,
    provenance: &Provenance,
) -> Vec<(String, String)> {
    let mut root = fix::frontmatter(name, description) + include_str!("template/root.md");
    let mut files = vec![
        (PROVENANCE.into(), provenance.page()),
        (
            "references/usage.md".into(),
            include_str!("template/usage.md").into(),
        ),
        (
            "references/troubleshooting.md".into(),
            include_str!("template/trouble.md").into(),
        ),
        (
            "scripts/preflight.sh".into(),
            include_str!("template/preflight.sh").into(),
        ),
    ];
    for id in sub_skills {
        let path = format!("{SUB_SKILLS}/{id}/{MANIFEST}");
        let description = format!("Say which part of {name} this covers, and when to open it.");
        root += &format!("| The task is about {id} | [{id}]({path}) |\n");
        files.push((path, fix::scaffold(id, &description)));
    }
    files.push((MANIFEST.into(), root));
    files
}
