//! The edits to YAML that hide a skill, and their inverse.
//!
//! Each edit stands between two comments, and the second keeps any line that the edit replaces. An
//! edit is made only if the result parses to the same keys, apart from the one that is set.

use std::ops::Range;

use serde_json::Value;

use super::files::yaml_span;
use crate::skill::{key_span, read_yaml};
use crate::util::encoding::line_end_of;

/// The frontmatter key that hides a skill from most agents.
const FLAG: &str = "disable-model-invocation";
/// The key under `policy` that hides a skill from Codex.
const POLICY_FLAG: &str = "allow_implicit_invocation";
const BEGIN: &str = "# skillstow hides this skill";
const END: &str = "# end";
const INSTEAD_OF: &str = ", in place of: ";

/// Returns a `SKILL.md` with [`FLAG`] set, or `None` if it cannot be edited safely.
pub(super) fn with_flag(text: &str) -> Option<String> {
    let (mut expected, span) = read_frontmatter(text)?;
    if expected[FLAG] == true {
        return Some(text.into());
    }
    expected[FLAG] = true.into();
    let old = match key_span(&text[span.clone()], FLAG) {
        Some(key) => line_at(text, span.start + key.start),
        None => span.end..span.end,
    };
    let hidden = edited(text, old, &[&format!("{FLAG}: true")])?;
    let (actual, _) = read_frontmatter(&hidden)?;
    (actual == expected).then_some(hidden)
}

/// Returns the keys of the frontmatter and its byte range, if it opens `text` and is closed.
fn read_frontmatter(text: &str) -> Option<(Value, Range<usize>)> {
    const LONGEST_OPENING: &str = "\u{feff}--- \r\n";

    let span = yaml_span(text)?;
    if span.start > LONGEST_OPENING.len() || !text[span.end..].starts_with("---") {
        return None;
    }
    let yaml = &text[span.clone()];
    if let Some(keys) = keys(yaml) {
        return Some((keys, span));
    }
    // Agents put up with a description that lacks its quotes, which is the usual fault.
    let description = key_span(yaml, "description")?;
    let without_description = [&yaml[..description.start], &yaml[description.end..]].concat();
    Some((keys(&without_description)?, span))
}

/// Returns Codex's policy file with [`POLICY_FLAG`] off, or `None` if it cannot be edited safely.
pub(super) fn with_policy(text: &str) -> Option<String> {
    let mut expected = keys(text)?;
    if !expected["policy"].is_object() && !expected["policy"].is_null() {
        return None;
    }
    if expected["policy"][POLICY_FLAG] == false {
        return Some(text.into());
    }
    expected["policy"][POLICY_FLAG] = false.into();
    let mut attempts = policy_edits(text, &expected["policy"])
        .into_iter()
        .flatten();
    attempts.find(|text| keys(text).as_ref() == Some(&expected))
}

/// Returns several attempts to make the key `policy` of `text` equal to `policy`, the best first.
fn policy_edits(text: &str, policy: &Value) -> Vec<Option<String>> {
    let Some(key) = key_span(text, "policy") else {
        // Add the key at the start, or else at the end.
        let setting = format!("  {POLICY_FLAG}: false");
        let lines = ["policy:", &setting];
        return vec![
            edited(text, 0..0, &lines),
            edited(text, text.len()..text.len(), &lines),
        ];
    };
    let setting_indented_like = |line: Range<usize>| {
        let line = &text[line];
        let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
        format!("{indent}{POLICY_FLAG}: false")
    };
    let key_line = line_at(text, key.start);
    let mut attempts = Vec::new();

    // Replace the line that has the flag.
    if let Some(offset) = text[key_line.start..key.end].find(POLICY_FLAG) {
        let line = line_at(text, key_line.start + offset);
        attempts.push(edited(text, line.clone(), &[&setting_indented_like(line)]));
    }
    // Add the flag as the first entry of the block.
    let setting = setting_indented_like(line_at(text, key_line.end));
    attempts.push(edited(text, key_line.end..key_line.end, &[&setting]));
    // Replace a mapping that is all on one line.
    attempts.push(edited(text, key_line, &[&format!("policy: {policy}")]));
    attempts
}

/// Returns `text` with `lines`, between the two comments, in place of `old`, which is one whole
/// line or empty. Returns `None` if [`without_edit`] would not give back `text`.
fn edited(text: &str, old: Range<usize>, lines: &[&str]) -> Option<String> {
    let line_end = line_end_of(text);
    let mut edited = [&text[..old.start], BEGIN, line_end].concat();
    for line in lines {
        edited += line;
        edited += line_end;
    }
    edited += END;
    if old.is_empty() {
        edited += line_end;
    } else {
        edited += INSTEAD_OF;
        edited += &text[old.clone()];
    }
    edited += &text[old.end..];
    (without_edit(&edited).as_deref() == Some(text)).then_some(edited)
}

/// Takes back an edit, and keeps whatever a person has written between its comments. Returns `None`
/// if `text` has no edit.
pub(super) fn without_edit(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(BEGIN)?;
    let (_, rest) = rest.split_once('\n')?;
    let lines: Vec<_> = rest.split_inclusive('\n').collect();
    let Some(end) = lines.iter().position(|line| is_end_comment(line)) else {
        // The second comment has been deleted, so ours are only the lines that follow the first.
        let ours = lines.iter().take_while(|line| is_generated(line)).count();
        return Some([before, &lines[ours..].concat()].concat());
    };

    let kept = lines_of_the_user(&lines[..end]);
    let mut restored = before.to_owned();
    // The replaced line comes back, unless the user has set the flag anew.
    if let Some(replaced) = lines[end][END.len()..].strip_prefix(INSTEAD_OF)
        && !kept.contains(FLAG)
        && !kept.contains(POLICY_FLAG)
    {
        restored += replaced;
    }
    restored += &kept;
    restored += &lines[end + 1..].concat();
    Some(restored)
}

fn is_end_comment(line: &str) -> bool {
    line.trim_end() == END || line.starts_with(&[END, INSTEAD_OF].concat())
}

/// Joins those of `lines` that a person has written. `policy:` stays if they added keys under it.
fn lines_of_the_user(lines: &[&str]) -> String {
    let has_own_policy = lines
        .iter()
        .any(|line| line.starts_with(' ') && !is_generated(line));
    let mut kept = String::new();
    for line in lines {
        if !is_generated(line) || (has_own_policy && line.trim_end() == "policy:") {
            kept += line;
        }
    }
    kept
}

/// Whether `line` is one that the edits in this file write.
fn is_generated(line: &str) -> bool {
    match line.trim().split_once(':') {
        Some((FLAG, " true") | (POLICY_FLAG, " false") | ("policy", "")) => true,
        Some(("policy", value)) => value.contains(&format!("\"{POLICY_FLAG}\":false")),
        _ => false,
    }
}

/// Returns the byte range of the line of `text` that contains `offset`, with its line end.
fn line_at(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
    let end = text[offset..]
        .find('\n')
        .map_or(text.len(), |newline| offset + newline + 1);
    start..end
}

/// Parses `yaml` as a mapping. An empty document is an empty mapping.
fn keys(yaml: &str) -> Option<Value> {
    let keys: Option<serde_json::Map<String, Value>> = read_yaml(yaml).ok()?;
    Some(keys.unwrap_or_default().into())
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
