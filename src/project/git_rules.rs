//! The lines that make git treat a project's copies as its file says.

use super::{Copies, Original, Project};
use crate::base::error::Result;
use std::collections::BTreeSet;

const BEGIN: &str = "# skillstow: begin\n";
const END: &str = "# skillstow: end\n";

/// The root's git files that lack the project's rules, each with the text that it should have.
pub(crate) fn git_rules(project: &Project) -> Result<Vec<(&'static str, Original, String)>> {
    let folders = || {
        project.folders().into_iter().map(|folder| format!("/{}/", literal(&folder.to_string())))
    };
    let mut ignored = BTreeSet::new();
    if project.file.copies == Copies::Ignored {
        // Copy by copy, since skills that people write may be in the same folder.
        for (id, pin) in &project.lock.pins {
            ignored.extend(
                pin.targets
                    .keys()
                    .map(|folder| format!("/{}/{id}/\n", literal(&folder.to_string()))),
            );
        }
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
            let edited = original.with_line_ends(&edited);
            changes.push((name, original, edited));
        }
    }
    Ok(changes)
}

pub(crate) fn has_block(text: &str) -> bool {
    text.lines().any(|line| line == BEGIN.trim_end())
}

/// `text` with `lines` as its marked block, in place of any that it has.
pub(crate) fn with_block(text: &str, lines: &str) -> String {
    let block = if lines.is_empty() { String::new() } else { format!("{BEGIN}{lines}{END}") };
    match text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
    {
        Some((before, after)) => format!("{before}{block}{after}"),
        None if text.is_empty() || text.ends_with('\n') => format!("{text}{block}"),
        None => format!("{text}\n{block}"),
    }
}

/// A pattern that matches only `path`, in both kinds of file.
fn literal(path: &str) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' => format!("\\{c}"),
        _ if c.is_whitespace() || c.is_control() => "[[:space:]]".into(),
        _ => c.into(),
    };
    path.chars().map(escape).collect()
}
