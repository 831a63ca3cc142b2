//! Markdown links that lead to no file of their skill.

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Parser, Tag};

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

/// Addresses, anchors, templates and bare words such as `url` are no paths.
fn relative_path(destination: &str) -> Option<String> {
    let path = destination.split(['#', '?']).next()?;
    let is_path = path.contains(['.', '/'])
        && !path.starts_with(['/', '~'])
        && !path.contains([':', '{', '<', '$', '*', '@', '[']);
    (is_path && !path.contains("...")).then(|| percent_decode_str(path).decode_utf8_lossy().into())
}

fn resolve(folder: &TreePath, path: &str) -> Option<TreePath> {
    path.split('/').try_fold(folder.clone(), |at, part| match Name::new(part) {
        Ok(name) => Some(at.join(&name)),
        Err(_) if part == ".." => at.split_last().map(|(parent, _)| parent),
        Err(_) => Some(at),
    })
}
