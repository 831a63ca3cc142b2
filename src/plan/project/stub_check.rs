//! Checks quickly whether a project's stubs may be out of date.

use super::index_note::{IndexNote, inputs_digest};
use super::outputs::{IGNORE_MARKS, INDEX, text_at};
use super::pointers::POINTER_MARKS;
use crate::deploy::Receipt;
use crate::home::Home;
use crate::home::lookup::nearest_project;
use crate::object::TreePath;
use crate::project::{FILE, LOCK, Original, Project};
use crate::util::block::Marks;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Warning;

/// Returns a warning if the nearest project's stubs may be out of date. It renders nothing, and so
/// is cheap enough for any command.
pub(crate) fn check_stubs(home: &Home) -> Result<Option<Warning>> {
    let Some(root) = Project::nearest(&home.environment)? else {
        return Ok(None);
    };
    let index = text_at(&root.join(INDEX)).unwrap_or_default();
    if index.is_empty() {
        // Most projects have no stubs, and their files need not be parsed to tell.
        let project_file = Original::read(&root.join(FILE))?;
        if !project_file.text.to_lowercase().contains("stub") {
            return Ok(None);
        }
    }
    let Some(project) = nearest_project(home)? else {
        return Ok(None);
    };
    if stubs_are_current(home, &project, IndexNote::parse(&index)) {
        return Ok(None);
    }
    let message =
        format!("this project's stubs do not match `{LOCK}` and this home; run `skillstow sync`");
    Ok(Some(Warning::new(Code::StaleStubs, message)))
}

fn stubs_are_current(home: &Home, project: &Project, note: Option<IndexNote>) -> bool {
    let targets = project.file.presentations.keys();
    let stubbed: Vec<_> = targets
        .filter(|folder| project.has_stubs_at(folder))
        .collect();
    if stubbed.is_empty() {
        return note.is_none();
    }
    let has_block = |name: &str, marks: Marks| match text_at(&project.root.join(name)) {
        Ok(text) => marks.are_in(&text),
        // `sync` could not add the block to a file that cannot be read.
        Err(_) => true,
    };
    note.is_some_and(|note| note.digest == inputs_digest(home, project))
        && stubbed
            .iter()
            .all(|folder| has_all_stubs(home, project, folder))
        && has_block(".gitignore", IGNORE_MARKS)
        && (has_block("AGENTS.md", POINTER_MARKS) || has_block("CLAUDE.md", POINTER_MARKS))
}

/// Returns whether each stub in the receipt of `folder` exists, and the copy that it points at.
fn has_all_stubs(home: &Home, project: &Project, folder: &TreePath) -> bool {
    let target = project.root.join(folder);
    let Ok((receipt, _)) = Receipt::load(&target) else {
        return false;
    };
    if receipt.skills.is_empty() {
        let mut pins = project.lock.pins.values();
        return !pins.any(|pin| pin.targets.contains_key(folder));
    }
    let copies = home.store.layout().copies();
    receipt.skills.iter().all(|(id, entry)| match entry.real {
        Some(tree) => target.join(id.as_str()).exists() && copies.join(tree.to_string()).exists(),
        None => true,
    })
}
