//! The lines that make git treat a project's copies as its file says.

use super::{Copies, Original, Project};
use crate::base::error::Result;

const BEGIN: &str = "# skillstow: begin\n";
const END: &str = "# skillstow: end\n";

/// The root's git files that lack the project's rules, each with the text that it should have.
pub(crate) fn git_rules(project: &Project) -> Result<Vec<(&'static str, Original, String)>> {
    let lines = |when: Copies, line: fn(String) -> String| -> String {
        let folders = project.folders().into_iter().filter(|_| project.file.copies == when);
        folders.map(|folder| line(literal(&folder.to_string()))).collect()
    };
    let wanted = [
        (".gitignore", lines(Copies::Ignored, |folder| format!("/{folder}/\n"))),
        // Git would otherwise change line ends, and every clone would have drifted.
        (".gitattributes", lines(Copies::Committed, |folder| format!("/{folder}/** -text\n"))),
    ];
    let mut changes = Vec::new();
    for (name, lines) in wanted {
        let original = Original::read(&project.root.join(name))?;
        let text = original.text.replace("\r\n", "\n");
        let block = if lines.is_empty() { String::new() } else { format!("{BEGIN}{lines}{END}") };
        let edited = match text
            .split_once(BEGIN)
            .and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)))
        {
            Some((before, after)) => format!("{before}{block}{after}"),
            None if lines.lines().all(|line| text.lines().any(|present| present == line)) => {
                continue;
            }
            None if text.is_empty() || text.ends_with('\n') => format!("{text}{block}"),
            None => format!("{text}\n{block}"),
        };
        if edited != text {
            let edited = original.with_line_ends(&edited);
            changes.push((name, original, edited));
        }
    }
    Ok(changes)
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
