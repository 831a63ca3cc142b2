//! The lines that make git treat a project's copies as its file says.

use super::{Copies, Original, Project};
use crate::catalog::Mode;
use crate::skill::ROUTER;
use crate::util::block::Marks;
use crate::util::error::{Error, Result};
use std::collections::BTreeSet;

const MARKS: Marks = Marks("# skillstow: begin", "# skillstow: end");

/// The root's git files that lack the project's rules, each with the text that it should have.
pub(crate) fn git_rules(project: &Project) -> Result<Vec<(&'static str, Original, String)>> {
    let folders = || {
        project
            .folders()
            .into_iter()
            .filter(|folder| !project.has_stubs_at(folder))
            .map(|folder| format!("/{}/", literal(&folder.to_string())))
    };
    let mut ignored = BTreeSet::new();
    if project.file.copies == Copies::Ignored {
        // Copy by copy, since skills that people write may be in the same folder.
        for (id, pin) in &project.lock.pins {
            ignored.extend(
                pin.targets
                    .keys()
                    .filter(|folder| !project.has_stubs_at(folder))
                    .map(|folder| format!("/{}/{id}/\n", literal(&folder.to_string()))),
            );
        }
    }
    if project.file.copies == Copies::Ignored {
        let routed = project
            .file
            .presentations
            .iter()
            .filter(|(_, presentation)| presentation.mode == Mode::Router);
        ignored.extend(
            routed.map(|(folder, _)| format!("/{}/{ROUTER}/\n", literal(&folder.to_string()))),
        );
    }
    // Git would otherwise change line ends, and every clone would have drifted.
    let unconverted = folders()
        .filter(|_| project.file.copies == Copies::Committed)
        .map(|folder| folder + "** -text\n");

    let mut changes = Vec::new();
    for (name, lines) in
        [(".gitignore", String::from_iter(ignored)), (".gitattributes", unconverted.collect())]
    {
        let original = Original::read(&project.root.join(name))?;
        let text = original.text.replace("\r\n", "\n");
        let is_said = |line: &str| {
            text.lines().any(|own| own == line || (own.ends_with('/') && line.starts_with(own)))
        };
        let edited = with_block(&text, &lines);
        if edited != text && (has_block(&text) || !lines.lines().all(is_said)) {
            if !original.is_readable_by_git() {
                return Err(Error::invalid(
                    format!(
                        "`{name}` was left as it is: git cannot read its encoding or its line ends"
                    ),
                    "save it as UTF-8 with line feeds, then run the command again",
                ));
            }
            let edited = original.with_line_ends(&edited);
            changes.push((name, original, edited));
        }
    }
    Ok(changes)
}

pub(crate) fn has_block(text: &str) -> bool {
    MARKS.are_in(text)
}

/// `text` with `lines` as its marked block, in place of any that it has.
pub(crate) fn with_block(text: &str, lines: &str) -> String {
    MARKS.put(text, lines)
}

/// A pattern that matches only `path`, in both kinds of file.
pub(crate) fn literal(path: &str) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' => format!("\\{c}"),
        _ if c.is_whitespace() || c.is_control() => "[[:space:]]".into(),
        _ => c.into(),
    };
    path.chars().map(escape).collect()
}
