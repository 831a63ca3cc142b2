//! Checks and rewrites the Markdown links that lead to files.

use std::collections::BTreeMap;
use std::ops::Range;

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::Finding;
use super::rules::RuleId;
use crate::object::{Name, TreePath};

const MAX_FINDINGS_PER_FILE: usize = 10;

/// Reports the links in the `text` of `file` that leave the skill or lead nowhere. `files` are the
/// sorted paths of all of the skill's files.
pub(super) fn check(file: &TreePath, text: &str, files: &[TreePath]) -> Vec<Finding> {
    // Parsing Markdown is slower than all the rest of intake.
    if !text.contains("](") && !text.contains("]: ") {
        return Vec::new();
    }
    let folder = file
        .split_last()
        .map(|(folder, _)| folder)
        .unwrap_or_default();
    let exists = |path: &TreePath| {
        files.binary_search(path).is_ok() || files.iter().any(|file| path.contains(file))
    };
    let mut findings = Vec::new();
    let mut seen = Vec::new();
    for (event, span) in Parser::new(text).into_offset_iter() {
        let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
            continue;
        };
        let Some(path) = relative_path(&dest_url).filter(|path| !seen.contains(path)) else {
            continue;
        };
        let (rule, how) = match resolve(&folder, &path) {
            None => (
                RuleId::OutsideReference,
                "is outside the skill, and will not be in its copies",
            ),
            // Agents are told to read paths from the skill's root.
            Some(end)
                if exists(&end)
                    || resolve(&TreePath::default(), &path).is_some_and(|end| exists(&end)) =>
            {
                continue;
            }
            Some(_) => (RuleId::BrokenLink, "is not in the skill"),
        };
        let line = 1 + text[..span.start].matches('\n').count();
        findings.push(Finding::warning(rule, file, format!("`{path}` {how}")).on_line(line));
        seen.push(path);
        if findings.len() == MAX_FINDINGS_PER_FILE {
            break;
        }
    }
    findings
}

/// A link by a relative path.
pub(crate) struct Link<'a> {
    /// The path as written, with its percent-encoding decoded.
    pub(crate) path: String,
    /// Where the link leads, relative to the skill's root. `None` if that is outside the skill.
    pub(crate) inside: Option<TreePath>,
    /// The link's anchor or query, with its `#` or `?`.
    pub(crate) suffix: &'a str,
}

/// Returns the `text` of `file` with each link's destination replaced by what `change` returns for
/// it, if anything. Code is left as it is.
pub(crate) fn rewrite(
    file: &TreePath,
    text: &str,
    mut change: impl FnMut(Link<'_>) -> Option<String>,
) -> String {
    let folder = file
        .split_last()
        .map(|(folder, _)| folder)
        .unwrap_or_default();
    let mut edits = BTreeMap::new();
    for range in destinations(text) {
        let destination = &text[range.clone()];
        let Some(path) = relative_path(destination) else {
            continue;
        };
        let suffix = destination
            .find(['#', '?'])
            .map_or("", |at| &destination[at..]);
        let Some(new) = change(Link {
            inside: resolve(&folder, &path),
            path,
            suffix,
        }) else {
            continue;
        };
        let mut new = new.replace('<', "%3C").replace('>', "%3E");
        if new.contains([' ', '(', ')']) && !text[..range.start].ends_with('<') {
            new = format!("<{new}>");
        }
        edits.insert(range.start, (range.end, new));
    }

    let mut rewritten = String::new();
    let mut copied = 0;
    for (start, (end, new)) in edits {
        if start >= copied {
            rewritten.push_str(&text[copied..start]);
            rewritten.push_str(&new);
            copied = end;
        }
    }
    rewritten + &text[copied..]
}

/// Returns where `text` has the destinations of reference definitions, inline links and images.
pub(super) fn destinations(text: &str) -> Vec<Range<usize>> {
    // The label may repeat the path or hold an image, so the search starts where the label ends.
    let locate = |destination: &str, link: Range<usize>, label_end: &str| {
        let after_label = link.start + text[link.clone()].rfind(label_end).unwrap_or(0);
        let start = after_label + text[after_label..link.end].find(destination)?;
        Some(start..start + destination.len())
    };
    let parser = Parser::new(text).into_offset_iter();
    let mut ranges = Vec::new();
    for (_, definition) in parser.reference_definitions().iter() {
        ranges.extend(locate(&definition.dest, definition.span.clone(), "]:"));
    }
    for (event, span) in parser {
        if let Event::Start(
            Tag::Link {
                link_type: LinkType::Inline,
                dest_url,
                ..
            }
            | Tag::Image {
                link_type: LinkType::Inline,
                dest_url,
                ..
            },
        ) = event
        {
            ranges.extend(locate(&dest_url, span, "]("));
        }
    }
    ranges
}

/// Returns the decoded path in a link's destination. Returns `None` for URLs, anchors, templates
/// and bare words such as `url`.
fn relative_path(destination: &str) -> Option<String> {
    let path = destination.split(['#', '?']).next()?;
    let is_path = path.contains(['.', '/'])
        && !path.starts_with(['/', '~'])
        && !path.contains([':', '{', '<', '$', '*', '@', '[']);
    (is_path && !path.contains("...")).then(|| percent_decode_str(path).decode_utf8_lossy().into())
}

/// Follows the relative `path` from `folder`. Returns `None` if it leads above the root.
pub(crate) fn resolve(folder: &TreePath, path: &str) -> Option<TreePath> {
    let mut resolved = folder.clone();
    for part in path.split('/') {
        if part == ".." {
            (resolved, _) = resolved.split_last()?;
        } else if let Ok(name) = Name::new(part) {
            resolved = resolved.join(&name);
        }
    }
    Some(resolved)
}
