//! Writes the start of a new `SKILL.md`, and repairs an existing one in ways that cannot change
//! what it says.

use serde::de::IgnoredAny;

use super::{Frontmatter, SkillId, key_span, read_yaml};
use crate::util::encoding::{Text, line_end_of};
use crate::util::name::is_slug;

/// Returns the text that a new skill starts from.
pub(crate) fn scaffold(name: &SkillId, description: &str) -> String {
    frontmatter(name, description)
        + "\n## Steps\n\n1. Tell the agent what to do, one step at a time.\n"
}

/// Returns frontmatter with only these two keys, including its fences.
pub(crate) fn frontmatter(name: &SkillId, description: &str) -> String {
    let name = quoted(name.as_str());
    let description = quoted(description.trim());
    format!("---\nname: {name}\ndescription: {description}\n---\n")
}

/// Formats `text` as a YAML string. All but a plain word is quoted as in JSON, which YAML accepts.
fn quoted(text: &str) -> String {
    let is_plain = is_slug(text)
        && text.starts_with(char::is_alphabetic)
        && !["true", "false", "null"].contains(&text);
    if is_plain {
        text.into()
    } else {
        serde_json::Value::from(text).to_string()
    }
}

/// Returns the `SKILL.md` `bytes` as UTF-8 with its frontmatter repaired, or `None` if there is
/// nothing that can safely be repaired. `folder` is the name of the skill's folder.
pub(crate) fn mend(bytes: &[u8], folder: &str) -> Option<String> {
    let decoded = Text::decode(bytes);
    let is_utf16 =
        matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) && !decoded.text.contains('\u{fffd}');
    // Which single-byte encoding the file has can only be guessed.
    if !is_utf16 && str::from_utf8(bytes).is_err() {
        return None;
    }
    let parse = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes()));
    let mut text = decoded.text.into_owned();
    if text.trim_start().starts_with("---") && parse(text.trim_start()).span.is_some() {
        text = text.trim_start().into();
    }

    let before = parse(&text);
    if let Some(span) = before.span
        && let Some(description) = &before.description
    {
        let mut yaml = text[span.clone()].to_owned();
        if !is_valid(&yaml)
            && let Some(key) = key_span(&yaml, "description")
        {
            let mut requoted = yaml.clone();
            requoted.replace_range(key, &format!("description: {}", quoted(description)));
            if is_valid(&requoted) {
                yaml = requoted;
            }
        }
        if key_span(&yaml, "name").is_none() && is_slug(folder) && is_valid(&yaml) {
            let line_end = line_end_of(&text);
            let named = format!("name: {}{line_end}{yaml}", quoted(folder));
            if is_valid(&named) {
                yaml = named;
            }
        }
        text.replace_range(span, &yaml);
    }

    if text.as_bytes() == bytes || parse(&text).description != before.description {
        return None;
    }
    Some(text)
}

fn is_valid(yaml: &str) -> bool {
    read_yaml::<Option<IgnoredAny>>(yaml).is_ok()
}
