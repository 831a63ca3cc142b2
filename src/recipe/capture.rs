//! Turning a working tree's changes into the first draft of a skill.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use serde_json::{Map, Value};

use super::document::Format;
use super::dotenv;
use super::lines::{Digest, Lines, occurrences};
use super::questions::{self, Masked, Names};
use super::session::Interpreter;
use super::values::references;
use super::worktree::File;
use crate::object::TreePath;
use crate::skill::{MANIFEST, SkillId, secrets};
use crate::util::encoding::Text;
use crate::util::error::Result;

/// Whether a file of that name holds secrets, as opposed to examples of them.
pub(crate) fn is_environment_file(path: &TreePath) -> bool {
    dotenv::is_environment_file(&path.to_string())
}

impl Interpreter<'_> {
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

/// The first draft of a skill.
pub(crate) struct Draft {
    pub(crate) files: BTreeMap<TreePath, File>,
    /// The changed files that the draft does not make, each with the reason.
    pub(crate) left_out: Vec<(TreePath, &'static str)>,
}

/// How a draft makes one file's change.
enum Captured {
    /// By steps that edit the file.
    Blocks(String),
    Copy(File),
    Delete,
    LeftOut(&'static str),
}

/// Writes a skill that makes `changes`. It holds no secret: a token becomes a question, and a file
/// whose secret cannot become one is left out.
pub(crate) fn draft(id: &SkillId, changes: BTreeMap<TreePath, [Option<File>; 2]>) -> Result<Draft> {
    let mut files = BTreeMap::new();
    let mut left_out = Vec::new();
    let mut names = Names::default();
    let (mut copies, mut deletions, mut edits) = (String::new(), String::new(), String::new());
    for (path, [before, after]) in changes {
        match capture(&path, before.as_ref(), after, &mut names) {
            Captured::Blocks(blocks) => edits += &blocks,
            Captured::Copy(file) => {
                copies += &format!("files/{path} -> {path}\n");
                files.insert(TreePath::parse("files")?.join_path(&path), file);
            }
            Captured::Delete => deletions += &format!("{path}\n"),
            Captured::LeftOut(reason) => left_out.push((path, reason)),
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
    Ok(Draft { files, left_out })
}

fn capture(
    path: &TreePath,
    before: Option<&File>,
    after: Option<File>,
    names: &mut Names,
) -> Captured {
    const CREDENTIALS: &str = "it is a private key or a file of credentials";
    const SECRET: &str = "it holds a secret that cannot become a question; move that to `.env`";
    let name = path.to_string();
    let is_writable = name.as_bytes() == path.as_bytes()
        && name.trim() == name
        && !name.contains(['\n', '\r', '`'])
        && !name.contains("->")
        && !name.contains("{{");
    if !is_writable {
        return Captured::LeftOut("no step can spell its name");
    }
    let Some(after) = after else { return Captured::Delete };
    if after.mode.is_none() {
        return Captured::LeftOut("it is a link");
    }

    // A step that edits a file names it in an attribute, which cannot hold a space.
    let new = text_lines(&after).filter(|_| !name.contains(char::is_whitespace));
    if is_environment_file(path) {
        let Some(new) = new else { return Captured::LeftOut(CREDENTIALS) };
        return Captured::Blocks(variables(
            path,
            before.and_then(text_lines).as_ref(),
            &new,
            names,
        ));
    }
    if questions::must_stay_out(path, &after.bytes) {
        return Captured::LeftOut(CREDENTIALS);
    }

    let old_text = Text::decode(before.map_or(&[], |file| &file.bytes)).text;
    let new_text = Text::decode(&after.bytes).text;
    let masked = questions::mask(path, &old_text, &new_text, names);
    if new.is_some()
        && let Some(blocks) = edit_blocks(path, before, &after, &masked)
    {
        // A patch also quotes lines that it removes or leaves, and those are not masked.
        let old_secrets = questions::secrets_in(path, &old_text);
        if old_secrets.iter().any(|secret| blocks.contains(secret)) {
            return Captured::LeftOut(SECRET);
        }
        let mut prompts = String::new();
        for (name, question) in &masked.questions {
            prompts += &block(&format!("prompt {name} secret"), &format!("{question}\n"));
        }
        return Captured::Blocks(prompts + &blocks);
    }
    if secrets::is_credentials_file(path) {
        return Captured::LeftOut(CREDENTIALS);
    }
    let has_secret = !masked.questions.is_empty()
        || !questions::secrets_in(path, &new_text).is_empty()
        || !secrets::find(&after.bytes).is_empty();
    if has_secret { Captured::LeftOut(SECRET) } else { Captured::Copy(after) }
}

fn text_lines(file: &File) -> Option<Lines> {
    std::str::from_utf8(&file.bytes).ok().and_then(|_| Lines::read(&file.bytes))
}

/// Returns steps that turn `before` into the masked text, or `None` if the file must be copied whole.
fn edit_blocks(
    path: &TreePath,
    before: Option<&File>,
    after: &File,
    masked: &Masked,
) -> Option<String> {
    let new = Lines::read(masked.text.as_bytes())?;
    let is_executable = after.node().is_executable();
    match before {
        Some(before) if before.node().is_executable() == is_executable => {
            let old = text_lines(before)?;
            values(path, &old, &new, masked).or_else(|| changed_lines(path, &old, &new, masked))
        }
        // A copy takes no values, so a new file with a question in it is written line by line.
        None if !masked.questions.is_empty() => {
            let mut blocks = changed_lines(path, &Lines::read(b"")?, &new, masked)?;
            if is_executable {
                let quoted = shlex::try_quote(&path.to_string()).ok()?.into_owned();
                blocks += &block("run", &format!("chmod u+x ./{quoted}\n"));
            }
            Some(blocks)
        }
        _ => None,
    }
}

/// Whether each `{{name}}` in `text` is a question, and none is the file's own text.
fn has_only_questions(text: &str, masked: &Masked) -> bool {
    references(text).all(|(_, name)| masked.questions.contains_key(name))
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
fn variables(path: &TreePath, old: Option<&Lines>, new: &Lines, names: &mut Names) -> String {
    let mut blocks = String::new();
    let mut asked = BTreeSet::new();
    for line in texts(new) {
        let Some((key, _)) = dotenv::assignment(&line) else { continue };
        let was_set = old.and_then(|old| old.variable(key)).is_some_and(|(_, old)| !old.is_empty());
        if was_set || !asked.insert(key.to_owned()) {
            continue;
        }
        let name = names.fresh(key);
        blocks += &format!("\nSet `{key}` in `{path}`.\n");
        blocks += &block(&format!("prompt {name} secret"), &format!("What is {key}?\n"));
        blocks += &block(&format!("env-set to:{path}"), &format!("{key}={{{{{name}}}}}\n"));
    }
    blocks
}

/// A merge, if it is JSON that has only gained and changed values.
fn values(path: &TreePath, old: &Lines, new: &Lines, masked: &Masked) -> Option<String> {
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
    has_only_questions(&body, masked).then(|| {
        format!("\nMerge this into `{path}`.\n{}", block(&format!("json-merge into:{path}"), &body))
    })
}

/// An addition at the end, or else a patch. Unset if a hunk cannot be told from other places.
fn changed_lines(path: &TreePath, old: &Lines, new: &Lines, masked: &Masked) -> Option<String> {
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
        .filter(|added| has_only_questions(added, masked))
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
    let takes_values = !masked.questions.is_empty();
    if body.is_empty() || before.is_empty() || (takes_values && !has_only_questions(&body, masked))
    {
        return None;
    }
    let info = format!("patch to:{path}{}", if takes_values { " values" } else { "" });
    Some(format!("\nChange `{path}` so.\n{}", block(&info, &body)))
}
