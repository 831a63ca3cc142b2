//! Markdown links to files: finding those that lead nowhere, and pointing them elsewhere.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use super::Finding;
use crate::object::{Name, TreePath};

const PER_FILE: usize = 10;

/// `files` are all of the skill's, in order.
pub(super) fn check(file: &TreePath, text: &str, files: &[TreePath]) -> Vec<Finding> {
    // Parsing Markdown is slower than all the rest of intake.
    if !text.contains("](") && !text.contains("]: ") {
        return Vec::new();
    }
    let folder = file.split_last().map(|(folder, _)| folder).unwrap_or_default();
    let exists = |path: &TreePath| {
        files.binary_search(path).is_ok() || files.iter().any(|file| path.contains(file))
    };
    let (mut findings, mut seen) = (Vec::new(), Vec::new());
    for (event, span) in Parser::new(text).into_offset_iter() {
        let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else {
            continue;
        };
        let Some(path) = relative_path(&dest_url).filter(|path| !seen.contains(path)) else {
            continue;
        };
        let (rule, how) = match resolve(&folder, &path) {
            None => ("outside-reference", "is outside the skill, and will not be in its copies"),
            // Agents are told to read paths from the skill's root.
            Some(end)
                if exists(&end)
                    || resolve(&TreePath::default(), &path).is_some_and(|end| exists(&end)) =>
            {
                continue;
            }
            Some(_) => ("broken-link", "is not in the skill"),
        };
        let line = 1 + text[..span.start].matches('\n').count();
        findings.push(Finding::warning(rule, file, format!("`{path}` {how}")).on_line(line));
        seen.push(path);
        if findings.len() == PER_FILE {
            break;
        }
    }
    findings
}

/// A link by a relative path.
pub(crate) struct Link<'a> {
    pub(crate) path: String,
    /// Where it leads, from the skill's root, unless that is outside the skill.
    pub(crate) inside: Option<TreePath>,
    /// Its anchor or query.
    pub(crate) suffix: &'a str,
}

/// The `text` of `file`, with the destinations that `change` gives. Code is left as it is.
pub(crate) fn rewrite(
    file: &TreePath,
    text: &str,
    mut change: impl FnMut(Link<'_>) -> Option<String>,
) -> String {
    let folder = file.split_last().map(|(folder, _)| folder).unwrap_or_default();
    let parser = Parser::new(text).into_offset_iter();
    let defined = parser
        .reference_definitions()
        .iter()
        .map(|(_, link)| (link.dest.to_string(), link.span.clone(), "]:"));
    let mut links: Vec<_> = defined.collect();
    links.extend(parser.filter_map(|(event, span)| match event {
        Event::Start(
            Tag::Link { link_type: LinkType::Inline, dest_url, .. }
            | Tag::Image { link_type: LinkType::Inline, dest_url, .. },
        ) => Some((dest_url.to_string(), span, "](")),
        _ => None,
    }));
    let mut edits = std::collections::BTreeMap::new();
    for (destination, span, opener) in links {
        let Some(path) = relative_path(&destination) else { continue };
        // The label may repeat the path, or hold an image.
        let after_label = text[span.clone()].rfind(opener).map_or(span.start, |at| span.start + at);
        let Some(start) = text[after_label..span.end].find(&destination).map(|at| after_label + at)
        else {
            continue;
        };
        let suffix = destination.find(['#', '?']).map_or("", |at| &destination[at..]);
        if let Some(new) = change(Link { inside: resolve(&folder, &path), path, suffix }) {
            let new = new.replace('<', "%3C").replace('>', "%3E");
            let needs_brackets = new.contains([' ', '(', ')']) && !text[..start].ends_with('<');
            edits.insert(
                start,
                (start + destination.len(), if needs_brackets { format!("<{new}>") } else { new }),
            );
        }
    }
    let (mut rewritten, mut done) = (String::new(), 0);
    for (start, (end, new)) in edits {
        if let Some(between) = text.get(done..start) {
            rewritten.extend([between, &new]);
            done = end;
        }
    }
    rewritten + &text[done..]
}

/// Addresses, anchors, templates and bare words such as `url` are no paths.
fn relative_path(destination: &str) -> Option<String> {
    let path = destination.split(['#', '?']).next()?;
    let is_path = path.contains(['.', '/'])
        && !path.starts_with(['/', '~'])
        && !path.contains([':', '{', '<', '$', '*', '@', '[']);
    (is_path && !path.contains("...")).then(|| percent_decode_str(path).decode_utf8_lossy().into())
}

pub(crate) fn resolve(folder: &TreePath, path: &str) -> Option<TreePath> {
    path.split('/').try_fold(folder.clone(), |at, part| match Name::new(part) {
        Ok(name) => Some(at.join(&name)),
        Err(_) if part == ".." => at.split_last().map(|(parent, _)| parent),
        Err(_) => Some(at),
    })
}
