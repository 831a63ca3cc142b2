//! Turning a working tree's changes into the first draft of a skill.

use std::collections::BTreeMap;
use std::fmt::Write as _;

use serde_json::{Map, Value};

use super::document::Format;
use super::lines::{Digest, Lines, occurrences};
use super::session::Session;
use super::values::{is_name, references};
use super::worktree::File;
use crate::base::error::Result;
use crate::object::TreePath;
use crate::skill::{MANIFEST, SkillId};

/// Whether a file of that name holds secrets, as opposed to examples of them.
pub(crate) fn is_environment_file(path: &TreePath) -> bool {
    let name = path.split_last().map(|(_, name)| name.to_string()).unwrap_or_default();
    let is_example =
        [".example", ".sample", ".template"].iter().any(|ending| name.ends_with(ending));
    (name == ".env" || name.starts_with(".env.") || name.ends_with(".env")) && !is_example
}

impl Session<'_> {
    /// `file` without what the applied skills have done to `path`, as far as that can be taken back.
    pub(crate) fn without_skills(
        &self,
        path: &TreePath,
        mut file: Option<File>,
    ) -> Result<Option<File>> {
        let mut records = self.records.clone();
        for (id, _) in self.project.lock.recipes_in_order().into_iter().rev() {
            if let Some(touch) = records.skills.get(id).and_then(|record| record.files.get(path)) {
                file = records.strip(self.store, id, path, touch, file, |_| false)?.file;
            }
            records.skills.remove(id);
        }
        Ok(file)
    }
}

/// The files of a skill that makes `changes`, and the paths that it leaves out.
pub(crate) fn draft(
    id: &SkillId,
    changes: BTreeMap<TreePath, [Option<File>; 2]>,
) -> Result<(BTreeMap<TreePath, File>, Vec<TreePath>)> {
    let (mut files, mut left_out) = (BTreeMap::new(), Vec::new());
    let (mut copies, mut deletions, mut edits) = (String::new(), String::new(), String::new());
    for (path, [before, after]) in changes {
        let name = path.to_string();
        let is_writable = name.as_bytes() == path.as_bytes()
            && name.trim() == name
            && !name.contains(['\n', '\r', '`'])
            && !name.contains("->")
            && !name.contains("{{");
        let lines = |file: &Option<File>| {
            file.as_ref()
                .filter(|file| std::str::from_utf8(&file.bytes).is_ok())
                .and_then(|file| Lines::read(&file.bytes))
        };
        let is_attribute = !name.contains(char::is_whitespace);
        let is_same_mode = before.as_ref().map(|file| file.node().is_executable())
            == after.as_ref().map(|file| file.node().is_executable());
        let in_place = match (lines(&before), lines(&after)) {
            _ if !is_attribute => None,
            (old, Some(new)) if is_environment_file(&path) => {
                Some(variables(&path, old.as_ref(), &new))
            }
            (Some(old), Some(new)) if is_same_mode => {
                values(&path, &old, &new).or_else(|| changed_lines(&path, &old, &new))
            }
            _ => None,
        };
        match (in_place, after) {
            _ if !is_writable => left_out.push(path),
            (Some(blocks), _) => edits += &blocks,
            (None, None) => _ = writeln!(deletions, "{path}"),
            (None, Some(file)) if file.mode.is_some() && !is_environment_file(&path) => {
                let _ = writeln!(copies, "files/{path} -> {path}");
                files.insert(TreePath::parse("files")?.join_path(&path), file);
            }
            (None, Some(_)) => left_out.push(path),
        }
    }
    let mut text = format!(
        "---\nname: \"{id}\"\ndescription: Say what this adds to the project, and when to apply it.\n---\n\n# {id}\n"
    );
    for (prose, kind, body) in [
        ("Copy these files into the project.", "copy", copies),
        ("Delete these files.", "delete", deletions),
    ] {
        text += &if body.is_empty() { body } else { format!("\n{prose}\n{}", block(kind, &body)) };
    }
    text += &edits;
    text += "\n## Tests\n\nAdd a block `nc:run effect:test` with a test that fails if any of the edits above is taken out.\n";
    files.insert(TreePath::parse(MANIFEST)?, File::plain(text));
    Ok((files, left_out))
}

fn block(info: &str, body: &str) -> String {
    let longest =
        body.lines().map(|line| line.len() - line.trim_start_matches('`').len()).max().unwrap_or(0);
    format!("\n{0}nc:{info}\n{body}{0}\n", "`".repeat(3.max(longest + 1)))
}

fn texts(lines: &Lines) -> Vec<String> {
    lines.texts().map(|line| String::from_utf8_lossy(line).into()).collect()
}

/// A question for each new key. No value is taken, since any may be a secret.
fn variables(path: &TreePath, old: Option<&Lines>, new: &Lines) -> String {
    let keys = texts(new).into_iter().filter_map(|line| {
        Some(line.split_once('=')?.0.trim_start_matches("export ").trim().to_owned())
    });
    let is_new = |key: &String| {
        is_name(key)
            && old.and_then(|old| old.variable(key)).is_none_or(|(_, value)| value.is_empty())
    };
    let ask = |key: String| {
        let name = key.to_lowercase();
        let blocks = [
            block(&format!("prompt {name} secret"), &format!("What is {key}?\n")),
            block(&format!("env-set to:{path}"), &format!("{key}={{{{{name}}}}}\n")),
        ];
        format!("\nSet `{key}` in `{path}`.\n{}", blocks.concat())
    };
    keys.filter(is_new).map(ask).collect()
}

/// A merge, if it is JSON that has only gained and changed values.
fn values(path: &TreePath, old: &Lines, new: &Lines) -> Option<String> {
    /// Unset if something has gone, which a merge cannot say.
    fn gained(old: &Value, new: &Value) -> Option<Value> {
        match (old, new) {
            (Value::Object(old), Value::Object(new))
                if old.keys().all(|key| new.contains_key(key)) =>
            {
                let changed = new.iter().filter(|(key, value)| old.get(*key) != Some(value));
                changed
                    .map(|(key, value)| {
                        Some((key.clone(), gained(old.get(key).unwrap_or(&Value::Null), value)?))
                    })
                    .collect::<Option<Map<_, _>>>()
                    .map(Value::from)
            }
            (Value::Array(old), Value::Array(new)) => new
                .strip_prefix(&old[..])
                .filter(|rest| !rest.iter().any(|item| old.contains(item)))
                .map(Value::from),
            (Value::Object(_) | Value::Array(_), _) => None,
            _ => Some(new.clone())
                .filter(|new| !["{}", "[]"].iter().any(|hollow| new.to_string().contains(hollow))),
        }
    }
    let read = |lines| {
        Format::Json
            .read(&texts(lines).join("\n"))
            .ok()
            .filter(|_| path.as_bytes().ends_with(b".json"))
    };
    let gain = gained(&read(old)?, &read(new)?)
        .filter(|gain| gain.as_object().is_some_and(|keys| !keys.is_empty()))?;
    let body = format!("{gain:#}\n");
    references(&body).next().is_none().then(|| {
        format!("\nMerge this into `{path}`.\n{}", block(&format!("json-merge into:{path}"), &body))
    })
}

/// An addition at the end, or else a patch. Unset if a hunk cannot be told from other places.
fn changed_lines(path: &TreePath, old: &Lines, new: &Lines) -> Option<String> {
    const MAX_CONTEXT: usize = 8;
    let (before, after, digests) = (texts(old), texts(new), old.digests());
    let first_is_new = |added: &&[String]| {
        added
            .iter()
            .find(|line| !line.trim().is_empty())
            .is_some_and(|first| !digests.contains(&Digest::of(first)))
    };
    if let Some(added) = after
        .strip_prefix(&before[..])
        .filter(first_is_new)
        .map(|added| added.join("\n") + "\n")
        .filter(|added| references(added).next().is_none())
    {
        let is_plain = added.lines().all(|line| !line.is_empty() && line.trim() == line);
        return Some(format!(
            "\nAdd this to the end of `{path}`.\n{}",
            block(&format!("append to:{path}{}", if is_plain { "" } else { " verbatim" }), &added)
        ));
    }
    let changes = similar::capture_diff_slices(similar::Algorithm::Patience, &before, &after);
    let (mut body, all_new) = (String::new(), new.digests());
    for change in changes.iter().filter(|change| change.tag() != similar::DiffTag::Equal) {
        // Each hunk meets the file as the earlier ones have left it.
        let (gone, come) = (change.old_range(), change.new_range());
        let file = [&all_new[..come.start], &digests[gone.start..]].concat();
        let context =
            |size: usize| [come.start.saturating_sub(size), (gone.end + size).min(before.len())];
        let is_unique = |[start, end]: &[usize; 2]| {
            let count = |middle: &[Digest]| {
                occurrences(
                    &file,
                    &[&all_new[*start..come.start], middle, &digests[gone.end..*end]].concat(),
                )
                .len()
            };
            count(&digests[gone.clone()]) == 1 && count(&all_new[come.clone()]) == 0
        };
        let [start, end] = (1..=MAX_CONTEXT).map(context).find(is_unique)?;
        body += if body.is_empty() { "" } else { "@@\n" };
        for (sign, lines) in [
            (' ', &after[start..come.start]),
            ('-', &before[gone.clone()]),
            ('+', &after[come.clone()]),
            (' ', &before[gone.end..end]),
        ] {
            lines.iter().for_each(|line| _ = writeln!(body, "{sign}{line}"));
        }
    }
    (!body.is_empty() && !before.is_empty())
        .then(|| format!("\nChange `{path}` so.\n{}", block(&format!("patch to:{path}"), &body)))
}
