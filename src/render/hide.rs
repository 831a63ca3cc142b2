//! Keeping a skill out of an agent's listing, in a way that can be undone from the files alone.
//!
//! Each edit stands between two comments, and the second keeps any line that it replaces.

use std::ops::Range;

use serde_json::{Value, json};

use super::{folder_of_manifest, text_of, with_text, yaml_span};
use crate::object::{Name, TreeId, TreePath};
use crate::skill::{key_span, links, read_yaml};
use crate::store::{Files, Store};
use crate::util::encoding::line_end_of;
use crate::util::error::Result;

const FLAG: &str = "disable-model-invocation";
pub(super) const POLICY_FILE: &str = "agents/openai.yaml";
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
            Some((
                folder_of_manifest(path).filter(is_meant)?,
                path.clone(),
                *node,
            ))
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
            let node = files
                .get(&path)
                .copied()
                .unwrap_or_else(|| store.draft_file(b""));
            let Some(text) = text_of(store, node)?
                .filter(|_| !is_blocked)
                .and_then(|text| with_policy(&text))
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
            text => {
                _ = files.insert(
                    path,
                    text.map_or(node, |text| with_text(store, node, &text)),
                )
            }
        }
    }
    Ok(store.draft_files(files))
}

/// The tree with no file called `SKILL.md`, and with its links following: `with_siblings`, also
/// those to other skills.
pub(crate) fn unlist(store: &Store, tree: TreeId, with_siblings: bool) -> Result<TreeId> {
    let (before, mut files, name) = (store.files(tree)?, Files::new(), Name::new(UNLISTED)?);
    for (path, node) in &before {
        let text = path
            .as_bytes()
            .ends_with(b".md")
            .then(|| text_of(store, *node))
            .transpose()?
            .flatten();
        let relinked = text.filter(|text| text.contains("SKILL.md")).map(|text| {
            links::rewrite(path, &text, |link| {
                let is_sibling = with_siblings && link.path.starts_with("../");
                link.inside
                    .map_or(is_sibling, |end| before.contains_key(&end))
                    .then_some(())?;
                Some(format!(
                    "{}{UNLISTED}{}",
                    link.path.strip_suffix("SKILL.md")?,
                    link.suffix
                ))
            })
        });
        let path =
            folder_of_manifest(path).map_or_else(|| path.clone(), |folder| folder.join(&name));
        files.insert(
            path,
            relinked.map_or(*node, |text| with_text(store, *node, &text)),
        );
    }
    Ok(store.draft_files(files))
}

/// `text` with `lines` in place of `old`, which is one whole line or none.
fn edited(text: &str, old: Range<usize>, lines: &[&str]) -> Option<String> {
    let line_end = line_end_of(text);
    let replaced = if old.is_empty() {
        line_end.into()
    } else {
        format!("{INSTEAD_OF}{}", &text[old.clone()])
    };
    let lines: String = [BEGIN]
        .iter()
        .chain(lines)
        .flat_map(|line| [line, line_end])
        .collect();
    let edited = [&text[..old.start], &lines, END, &replaced, &text[old.end..]].concat();
    (without_edit(&edited).as_deref() == Some(text)).then_some(edited)
}

/// Whatever a person has written between the comments stays.
fn without_edit(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(BEGIN)?;
    let (_, rest) = rest.split_once('\n')?;
    let is_end =
        |line: &str| line.trim_end() == END || line.starts_with(&[END, INSTEAD_OF].concat());
    let lines: Vec<_> = rest.split_inclusive('\n').collect();
    // If the second comment has been deleted, ours are only the lines that follow the first.
    let end = lines.iter().position(|line| is_end(line));
    let (inside, after) = lines.split_at(
        end.unwrap_or_else(|| lines.iter().take_while(|line| is_generated(line)).count()),
    );
    let has_own_policy = inside
        .iter()
        .any(|line| line.starts_with(' ') && !is_generated(line));
    let is_kept =
        |line: &&str| !is_generated(line) || (has_own_policy && line.trim_end() == "policy:");
    let kept: String = inside.iter().copied().filter(is_kept).collect();
    let replaced = end
        .and_then(|end| lines[end][END.len()..].strip_prefix(INSTEAD_OF))
        .filter(|_| !kept.contains(FLAG) && !kept.contains(POLICY_FLAG));
    let after = after[usize::from(end.is_some())..].concat();
    Some([before, replaced.unwrap_or_default(), &kept, &after].concat())
}

fn is_generated(line: &str) -> bool {
    match line.trim().split_once(':') {
        Some((FLAG, " true") | (POLICY_FLAG, " false") | ("policy", "")) => true,
        Some(("policy", value)) => value.contains(&format!("\"{POLICY_FLAG}\":false")),
        _ => false,
    }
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
    let old = key_span(&text[span.clone()], FLAG).map_or(span.end..span.end, |key| {
        line_at(text, span.start + key.start)
    });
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
        None => [0, text.len()]
            .map(|at| edited(text, at..at, &["policy:", &setting("  ")]))
            .to_vec(),
        Some((first, end)) => vec![
            text[first.start..end]
                .find(POLICY_FLAG)
                .map(|at| line_at(text, first.start + at))
                .and_then(|line| edited(text, line.clone(), &[&setting(indent_at(line))])),
            edited(
                text,
                first.end..first.end,
                &[&setting(indent_at(line_at(text, first.end)))],
            ),
            edited(
                text,
                first,
                &[&format!("policy: {}", json!(expected["policy"]))],
            ),
        ],
    };
    attempts
        .into_iter()
        .flatten()
        .find(|text| keys(text).as_ref() == Some(&expected))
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
                    hidden
                        .lines()
                        .any(|line| line == "disable-model-invocation: true"),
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
    fn edits_between_the_comments_are_kept() {
        let hidden = with_flag("---\nname: a\n---\nBody\n").unwrap();
        for (old, new, keys) in [
            ("true\n", "true\nlicense: MIT\n", "license: MIT\n"),
            ("true\n", "false\n", "disable-model-invocation: false\n"),
            ("# end\n", "z: 1\n", "z: 1\n"),
        ] {
            let revealed = without_edit(&hidden.replace(old, new));
            assert_eq!(revealed, Some(format!("---\nname: a\n{keys}---\nBody\n")));
        }
        let policy = with_policy("")
            .unwrap()
            .replace("false\n", "false\n  products: [a]\n");
        assert_eq!(without_edit(&policy).unwrap(), "policy:\n  products: [a]\n");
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
            assert_eq!(
                keys(&hidden).unwrap()["policy"][POLICY_FLAG],
                false,
                "{hidden}"
            );
            assert_eq!(without_edit(&hidden).as_deref(), Some(text));
        }
        assert_eq!(
            [with_policy("policy: 1\n"), with_policy("a: [\n")],
            [None, None]
        );
    }
}
