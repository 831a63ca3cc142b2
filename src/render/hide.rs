//! Keeping a skill out of an agent's listing, in a way that can be undone from the files alone.
//!
//! Each edit stands between two comments, and the second keeps any line that it replaces.

use std::ops::Range;

use serde_json::{Value, json};

use super::{folder_of_manifest, text_of, with_text, yaml_span};
use crate::base::error::Result;
use crate::object::{Name, TreeId, TreePath};
use crate::skill::{key_span, links, read_yaml};
use crate::store::{Files, Store};

const FLAG: &str = "disable-model-invocation";
const POLICY_FILE: &str = "agents/openai.yaml";
const POLICY_FLAG: &str = "allow_implicit_invocation";
const BEGIN: &str = "# skillstow hides this skill";
const END: &str = "# end";
const INSTEAD_OF: &str = ", in place of: ";
/// What a `SKILL.md` is called where agents must not find it.
pub(crate) const UNLISTED: &str = "SKILL.routed.md";

/// The tree with every skill in it hidden, with `for_codex` in Codex's way too. The inner error is
/// a file that cannot be edited safely.
pub(crate) fn hide(
    store: &Store,
    tree: TreeId,
    for_codex: bool,
) -> Result<Result<TreeId, TreePath>> {
    hide_where(store, tree, for_codex, |_| true)
}

/// Like [`hide`], for a router, whose own frontmatter is sound and whose skills may not be.
pub(crate) fn hide_root(store: &Store, tree: TreeId, for_codex: bool) -> Result<TreeId> {
    Ok(hide_where(store, tree, for_codex, TreePath::is_root)?.unwrap_or(tree))
}

fn hide_where(
    store: &Store,
    tree: TreeId,
    for_codex: bool,
    is_meant: fn(&TreePath) -> bool,
) -> Result<Result<TreeId, TreePath>> {
    let mut files = store.files(tree)?;
    let manifests: Vec<_> = files
        .iter()
        .filter_map(|(path, node)| {
            Some((folder_of_manifest(path).filter(is_meant)?, path.clone(), *node))
        })
        .collect();
    for (folder, path, node) in manifests {
        let Some(text) = text_of(store, node)?.and_then(|text| with_flag(&text)) else {
            return Ok(Err(path));
        };
        files.insert(path, with_text(store, node, &text));
        if for_codex {
            let path = folder.join_path(&TreePath::parse(POLICY_FILE)?);
            let is_blocked = files
                .keys()
                .any(|other| *other != path && (other.contains(&path) || path.contains(other)));
            let node = files.get(&path).copied().unwrap_or_else(|| store.draft_file(b""));
            let Some(text) =
                text_of(store, node)?.filter(|_| !is_blocked).and_then(|text| with_policy(&text))
            else {
                return Ok(Err(path));
            };
            files.insert(path, with_text(store, node, &text));
        }
    }
    Ok(Ok(store.draft_files(files)))
}

/// The inverse of [`hide`]. Any other edits stay.
pub(crate) fn reveal(store: &Store, tree: TreeId) -> Result<TreeId> {
    let mut files = Files::new();
    for (path, node) in store.files(tree)? {
        let is_policy = path.as_ref().ends_with(POLICY_FILE);
        let text = (is_policy || folder_of_manifest(&path).is_some())
            .then(|| text_of(store, node))
            .transpose()?
            .flatten();
        match text.as_deref().and_then(without_edit) {
            Some(text) if text.is_empty() && is_policy => {}
            text => _ = files.insert(path, text.map_or(node, |text| with_text(store, node, &text))),
        }
    }
    Ok(store.draft_files(files))
}

/// The tree with no file called `SKILL.md`, and with its links following.
pub(crate) fn unlist(store: &Store, tree: TreeId) -> Result<TreeId> {
    let (before, mut files, name) = (store.files(tree)?, Files::new(), Name::new(UNLISTED)?);
    for (path, node) in &before {
        let text =
            path.as_bytes().ends_with(b".md").then(|| text_of(store, *node)).transpose()?.flatten();
        let relinked = text.filter(|text| text.contains("SKILL.md")).map(|text| {
            links::rewrite(path, &text, |link| {
                link.inside.filter(|end| before.contains_key(end))?;
                Some(format!("{}{UNLISTED}{}", link.path.strip_suffix("SKILL.md")?, link.suffix))
            })
        });
        let path =
            folder_of_manifest(path).map_or_else(|| path.clone(), |folder| folder.join(&name));
        files.insert(path, relinked.map_or(*node, |text| with_text(store, *node, &text)));
    }
    Ok(store.draft_files(files))
}

/// `text` with `lines` in place of `old`, which is one whole line or none.
fn edited(text: &str, old: Range<usize>, lines: &[&str]) -> Option<String> {
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let replaced = if old.is_empty() {
        line_end.into()
    } else {
        format!("{INSTEAD_OF}{}", &text[old.clone()])
    };
    let lines: String = [BEGIN].iter().chain(lines).flat_map(|line| [line, line_end]).collect();
    let edited = [&text[..old.start], &lines, END, &replaced, &text[old.end..]].concat();
    (without_edit(&edited).as_deref() == Some(text)).then_some(edited)
}

fn without_edit(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(BEGIN)?;
    let (_, after) = rest.split_once(&format!("\n{END}"))?;
    let after = [INSTEAD_OF, "\n", "\r\n"].iter().find_map(|ending| after.strip_prefix(ending))?;
    Some([before, after].concat())
}

/// The whole line of `text` that has the place `at`.
fn line_at(text: &str, at: usize) -> Range<usize> {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
        ..text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
}

/// The keys of `yaml`. An empty document has none.
fn keys(yaml: &str) -> Option<Value> {
    read_yaml::<Option<serde_json::Map<String, Value>>>(yaml)
        .ok()
        .map(|keys| keys.unwrap_or_default().into())
}

fn with_flag(text: &str) -> Option<String> {
    let read = |text: &str| {
        let span = yaml_span(text).filter(|span| {
            span.start <= "\u{feff}--- \r\n".len() && text[span.end..].starts_with("---")
        })?;
        let yaml = &text[span.clone()];
        // Agents put up with a description that lacks its quotes, which is the usual fault.
        let others = || {
            key_span(yaml, "description")
                .and_then(|key| keys(&[&yaml[..key.start], &yaml[key.end..]].concat()))
        };
        Some((keys(yaml).or_else(others)?, span))
    };
    let (mut expected, span) = read(text)?;
    if expected[FLAG] == true {
        return Some(text.into());
    }
    let old = key_span(&text[span.clone()], FLAG)
        .map_or(span.end..span.end, |key| line_at(text, span.start + key.start));
    expected[FLAG] = true.into();
    edited(text, old, &[&format!("{FLAG}: true")])
        .filter(|text| read(text).is_some_and(|(keys, _)| keys == expected))
}

fn with_policy(text: &str) -> Option<String> {
    let mut expected =
        keys(text).filter(|keys| keys["policy"].is_object() || keys["policy"].is_null())?;
    if expected["policy"][POLICY_FLAG] == false {
        return Some(text.into());
    }
    expected["policy"][POLICY_FLAG] = false.into();
    let setting = |indent: &str| format!("{indent}{POLICY_FLAG}: false");
    let indent_at =
        |line: Range<usize>| &text[line.start..line.end - text[line].trim_start_matches(' ').len()];
    let attempts = match key_span(text, "policy").map(|key| (line_at(text, key.start), key.end)) {
        None => {
            [0, text.len()].map(|at| edited(text, at..at, &["policy:", &setting("  ")])).to_vec()
        }
        Some((first, end)) => vec![
            text[first.start..end]
                .find(POLICY_FLAG)
                .map(|at| line_at(text, first.start + at))
                .and_then(|line| edited(text, line.clone(), &[&setting(indent_at(line))])),
            edited(text, first.end..first.end, &[&setting(indent_at(line_at(text, first.end)))]),
            edited(text, first, &[&format!("policy: {}", json!(expected["policy"]))]),
        ],
    };
    attempts.into_iter().flatten().find(|text| keys(text).as_ref() == Some(&expected))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frontmatter_is_edited_only_where_nothing_else_changes() {
        for yaml in [
            "name: a\n",
            "description: |\n  a\n\n",
            "description: Use when: asked\n",
            "disable-model-invocation: false\nz: 1\n",
            "",
        ] {
            for text in [
                format!("---\n{yaml}---\nBody"),
                format!("\u{feff}---\n{yaml}---\n").replace('\n', "\r\n"),
            ] {
                let hidden = with_flag(&text).unwrap();
                assert!(
                    hidden.lines().any(|line| line == "disable-model-invocation: true"),
                    "{hidden}"
                );
                assert_eq!(without_edit(&hidden), Some(text));
            }
        }
        for text in [
            "Body",
            "---\nname: a\n",
            "---\n{name: a}\n---\n",
            "---\nname: [\n---\n",
            "<!-- x -->\n---\nname: a\n---\n",
            "---\n- a\n---\n",
        ] {
            assert_eq!(with_flag(text), None, "{text}");
        }
    }

    #[test]
    fn codex_s_file_keeps_all_that_it_says() {
        for text in [
            "",
            "interface:\n  display_name: A",
            "---\ninterface: {}\n",
            "policy:\n    products: [a]\nz: 1\n",
            "policy:\n  allow_implicit_invocation: true # yes",
            "policy: {allow_implicit_invocation: true, products: [a]}\n",
            "policy:\n",
        ] {
            let hidden = with_policy(text).unwrap();
            assert_eq!(keys(&hidden).unwrap()["policy"][POLICY_FLAG], false, "{hidden}");
            assert_eq!(without_edit(&hidden).as_deref(), Some(text));
        }
        assert_eq!([with_policy("policy: 1\n"), with_policy("a: [\n")], [None, None]);
    }
}
