//! Keeps a marked block in `.gitignore` and `.gitattributes`, so that git treats a project's copies
//! as the project file says.

use std::collections::BTreeSet;

use itertools::Itertools as _;

use super::{Copies, Original, Project};
use crate::catalog::Mode;
use crate::object::TreePath;
use crate::skill::ROUTER;
use crate::util::block::Marks;
use crate::util::error::{Error, Result};
const MARKS: Marks = Marks("# skillstow: begin", "# skillstow: end");
pub(crate) const GEMINI_IGNORE: &str = ".geminiignore";

/// Returns the name, original and new text of each git file that lacks the project's rules.
pub(crate) fn git_rules(project: &Project) -> Result<Vec<(&'static str, Original, String)>> {
    let mut changes = Vec::new();
    for (name, lines) in [
        (".gitignore", ignore_rules(project)),
        (".gitattributes", attribute_rules(project)),
        (GEMINI_IGNORE, gemini_rules(project)),
    ] {
        let original = Original::read(&project.root.join(name))?;
        let text = original.text.replace("\r\n", "\n");
        let is_covered = |line: &str| {
            text.lines()
                .any(|own| own == line || (own.ends_with('/') && line.starts_with(own)))
        };
        let edited = with_block(&text, &lines);
        let has_own_rules = !has_block(&text) && lines.lines().all(is_covered);
        if edited == text || has_own_rules {
            continue;
        }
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
    Ok(changes)
}

/// Ignores each copy by name, since skills that people write may be in the same folder.
fn ignore_rules(project: &Project) -> String {
    if project.file.copies != Copies::Ignored {
        return String::new();
    }
    let mut rules = BTreeSet::new();
    for folder in project.folders() {
        if project.has_stubs_at(folder) {
            continue;
        }
        let pattern = pattern_for(project, folder);
        for (id, pin) in &project.lock.pins {
            if pin.targets.contains_key(folder) {
                rules.insert(format!("{pattern}/{id}/\n"));
            }
        }
    }
    for (folder, presentation) in &project.file.presentations {
        if presentation.mode == Mode::Router {
            rules.insert(format!("{}/{ROUTER}/\n", pattern_for(project, folder)));
        }
    }
    String::from_iter(rules)
}

/// The usual names of credentials files, which a user may have put into a copy.
const CREDENTIALS: [&str; 12] = [
    ".env*",
    "*.env",
    ".npmrc",
    ".pypirc",
    ".netrc",
    "id_*sa",
    "id_ed25519",
    "*.pem",
    "*.key",
    "*.p12",
    "*credentials*.json",
    "token.json",
];

/// Gemini CLI refuses to read what git ignores, so this takes the rules for its own folder back.
fn gemini_rules(project: &Project) -> String {
    let ignored = ignore_rules(project);
    let mut rules = String::new();
    for (folder, host) in &project.file.hosts {
        let start = format!("{}/", pattern_for(project, folder));
        let copies: Vec<_> = ignored
            .lines()
            .filter(|rule| rule.starts_with(&start))
            .collect();
        if host.agents.contains("gemini-cli") && !copies.is_empty() {
            rules.extend(copies.iter().map(|rule| format!("!{rule}\n")));
            rules.extend(CREDENTIALS.map(|name| format!("{start}**/{name}\n")));
        }
    }
    rules
}

/// Stops git from converting the line ends of committed copies, which would show as drift in
/// every clone.
fn attribute_rules(project: &Project) -> String {
    if project.file.copies != Copies::Committed {
        return String::new();
    }
    project
        .folders()
        .into_iter()
        .filter(|folder| !project.has_stubs_at(folder))
        .map(|folder| format!("{}/** -text\n", pattern_for(project, folder)))
        .unique()
        .collect()
}

pub(crate) fn has_block(text: &str) -> bool {
    MARKS.are_in(text)
}

/// Returns `text` with `lines` as its marked block, in place of any block that it has.
pub(crate) fn with_block(text: &str, lines: &str) -> String {
    MARKS.put(text, lines)
}

/// Returns the pattern that matches only the project's `path`, wherever its links lead.
pub(crate) fn pattern_for(project: &Project, path: &TreePath) -> String {
    format!("/{}", literal(&project.path_for_git(path).to_string()))
}

/// Escapes `path` into a pattern that matches only it, in `.gitignore` and `.gitattributes` alike.
fn literal(path: &str) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' | '\\' => format!("\\{c}"),
        _ if c.is_whitespace() || c.is_control() => "[[:space:]]".into(),
        _ => c.into(),
    };
    path.chars().map(escape).collect()
}
