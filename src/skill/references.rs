//! Finds the places where a skill's Markdown may refer to something outside the skill's folder.
//!
//! Skills name files in prose and in commands as often as in links, so this looks at every word.

use std::ops::Range;

use super::links;
use super::variants::path_in_copies;
use crate::object::TreePath;

/// What skills write for the path of their own folder.
const SKILL_FOLDER: [&str; 5] = [
    "${CLAUDE_SKILL_DIR}/",
    "$CLAUDE_SKILL_DIR/",
    "${SKILL_DIR}/",
    "$SKILL_DIR/",
    "{baseDir}/",
];
/// What they write for the path of their plugin.
const PLUGIN_FOLDER: [&str; 3] = [
    "${CLAUDE_PLUGIN_ROOT}/",
    "$CLAUDE_PLUGIN_ROOT/",
    "${PLUGIN_ROOT}/",
];

/// The folder that a reference starts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Start {
    /// The folder of the file that it is in. The path begins with `../`.
    File,
    /// The skill's folder, which a placeholder names. The path begins with `../`.
    Skill,
    /// The plugin's folder, which a placeholder names.
    Plugin,
    /// The text does not say, as in `references/style.md`.
    Unstated,
}

/// A relative path in a text.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub(crate) line: usize,
    /// The path as it is written, without any placeholder before it or anchor after it.
    pub(crate) path: String,
    /// Where the text has `path`.
    pub(crate) range: Range<usize>,
    pub(crate) start: Start,
    /// Whether it is the destination of a Markdown link, and not only mentioned.
    pub(crate) is_link: bool,
}

impl Reference {
    /// Returns the components of the shortest path that leads to the same place from the skill's
    /// folder, or `None` if that place is inside the skill. `file` holds the reference.
    pub(crate) fn way_out(&self, file: &TreePath) -> Option<Vec<&str>> {
        let mut depth = self.depth(file)?;
        let mut way = Vec::new();
        for part in self.path.split('/') {
            let is_inside = way.is_empty();
            match part {
                "" | "." => {}
                ".." if is_inside && depth > 0 => depth -= 1,
                ".." if way.last().is_some_and(|last| *last != "..") => {
                    way.pop();
                }
                ".." => way.push(part),
                _ if is_inside => depth += 1,
                _ => way.push(part),
            }
        }
        (!way.is_empty()).then_some(way)
    }

    /// Returns how many folders beneath the skill's the path starts, if it starts in the skill.
    pub(crate) fn depth(&self, file: &TreePath) -> Option<usize> {
        match self.start {
            Start::File => Some(path_in_copies(file).names().count().saturating_sub(1)),
            Start::Skill => Some(0),
            Start::Plugin | Start::Unstated => None,
        }
    }
}

/// Whether `text` may have a reference whose start is stated. Most texts have none.
pub(crate) fn may_lead_out(text: &[u8]) -> bool {
    memchr::memmem::find(text, b"../").is_some()
        || memchr::memmem::find(text, b"PLUGIN_ROOT").is_some()
}

/// Returns the references in `text`, in order.
pub(crate) fn references_in(text: &str) -> Vec<Reference> {
    // Parsing Markdown is slow, and only matters for a path that leads upwards.
    let mut destinations = Vec::new();
    if text.contains("../") {
        destinations = links::destinations(text);
        destinations.sort_by_key(|range| range.start);
    }

    let mut references = Vec::new();
    let mut done = 0;
    let mut line = 1;
    for slash in memchr::memchr_iter(b'/', text.as_bytes()) {
        if slash < done {
            continue;
        }
        let begun = destinations.partition_point(|range| range.start <= slash);
        let destination = destinations[..begun]
            .last()
            .filter(|range| range.start >= done && range.contains(&slash));
        let word = match destination {
            Some(range) => range.clone(),
            None => word_around(text, done, slash),
        };
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[done..word.end]).count();
        done = word.end;
        if let Some((start, range)) = path_in(text, word) {
            references.push(Reference {
                line,
                path: text[range.clone()].into(),
                range,
                start,
                is_link: destination.is_some(),
            });
        }
    }
    references
}

/// Returns the range of the word around the byte `at`. It begins no earlier than `earliest`.
fn word_around(text: &str, earliest: usize, at: usize) -> Range<usize> {
    let ends_word = |c: char| c.is_whitespace() || "()[]<>`'\"*,;#=|（），。、：".contains(c);
    let before = text[earliest..at].rsplit(ends_word).next().unwrap_or("");
    let after = text[at..].split(ends_word).next().unwrap_or("");
    at - before.len()..at + after.len()
}

/// Returns the start and the range of the relative path in `word`, if it has one.
fn path_in(text: &str, word: Range<usize>) -> Option<(Start, Range<usize>)> {
    // Claude Code reads the file that follows an `@`.
    let whole = text[word.clone()].trim_start_matches('@');
    let after_any = |placeholders: &[&str]| {
        placeholders
            .iter()
            .find_map(|placeholder| whole.strip_prefix(placeholder))
    };
    let leads_up = |path: &str| path.trim_start_matches("./").starts_with("../");
    let (start, rest) = if let Some(rest) = after_any(&PLUGIN_FOLDER) {
        (Start::Plugin, rest)
    } else if let Some(rest) = after_any(&SKILL_FOLDER).filter(|rest| leads_up(rest)) {
        (Start::Skill, rest)
    } else if leads_up(whole) {
        (Start::File, whole)
    } else {
        (Start::Unstated, whole)
    };

    let mut path = rest.split(['#', '?']).next().unwrap_or("");
    if !path.ends_with("/..") {
        path = path.trim_end_matches(['.', ':']);
    }
    if start == Start::Unstated && !looks_like_a_file(path) {
        return None;
    }
    let from = word.end - rest.len();
    Some((start, from..from + path.len()))
}

/// Whether `path` is a relative path to a file with an extension. One in a dot folder does not
/// count, since that is nearly always about the user's own project.
fn looks_like_a_file(path: &str) -> bool {
    let path = path.trim_start_matches("./");
    let has_extension = path
        .rsplit_once('/')
        .is_some_and(|(_, name)| name.contains('.'));
    has_extension && !path.starts_with(['/', '~', '.']) && !path.contains([':', '$', '{'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_in_links_prose_and_commands() {
        let text = "See [a](<../my sdk/SKILL.md#top>) and `../b/x.md`.\n\
                    Run ${CLAUDE_PLUGIN_ROOT}/bin/go or ${CLAUDE_SKILL_DIR}/../c/run.sh.\n\
                    Read references/done.md, not https://example.com/a.md or and/or.";
        let found: Vec<_> = references_in(text)
            .into_iter()
            .map(|each| (each.line, each.start, each.is_link, &text[each.range]))
            .collect();
        assert_eq!(
            found,
            [
                (1, Start::File, true, "../my sdk/SKILL.md"),
                (1, Start::File, false, "../b/x.md"),
                (2, Start::Plugin, false, "bin/go"),
                (2, Start::Skill, false, "../c/run.sh"),
                (3, Start::Unstated, false, "references/done.md"),
            ]
        );
    }

    #[test]
    fn the_way_out_starts_at_the_skills_folder() {
        let way_out = |file: &str, text: &str| {
            let file = TreePath::parse(file).unwrap();
            references_in(text)[0]
                .way_out(&file)
                .map(|way| way.join("/"))
        };
        assert_eq!(way_out("a/b.md", "../c/d.md"), None);
        assert_eq!(way_out("a/b.md", "../../c/d.md").unwrap(), "../c/d.md");
        assert_eq!(way_out("b.md", "../x/../../c/").unwrap(), "../../c");
        assert_eq!(way_out("a/b.md", "../x/../../c").unwrap(), "../c");
    }

    #[test]
    fn any_text_has_references_that_lie_in_it() {
        crate::testing::check(
            (|words: Vec<String>| {
                let text = words.join("](../");
                references_in(&text)
                    .iter()
                    .all(|each| text[each.range.clone()] == each.path)
            }) as fn(Vec<String>) -> bool,
        );
    }
}
