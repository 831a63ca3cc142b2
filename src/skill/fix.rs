//! Mending a `SKILL.md` in ways that cannot change what it says.

use serde::de::IgnoredAny;

use super::frontmatter::read_yaml;
use super::{Frontmatter, key_span};
use crate::util::encoding::Text;
use crate::util::name::is_slug;

/// The text that a new skill starts from.
pub(crate) fn scaffold(name: &super::SkillId, description: &str) -> String {
    frontmatter(name, description)
        + "\n## Steps\n\n1. Tell the agent what to do, one step at a time.\n"
}

pub(crate) fn frontmatter(name: &super::SkillId, description: &str) -> String {
    let (name, description) = (quoted(name.as_str()), quoted(description.trim()));
    format!("---\nname: {name}\ndescription: {description}\n---\n")
}

/// JSON's strings are YAML's too.
fn quoted(text: &str) -> String {
    let is_plain = is_slug(text)
        && text.starts_with(char::is_alphabetic)
        && !["true", "false", "null"].contains(&text);
    if is_plain { text.into() } else { serde_json::Value::from(text).to_string() }
}

/// The mended file, if there is anything to mend.
pub(crate) fn mend(bytes: &[u8], folder: &str) -> Option<String> {
    let decoded = Text::decode(bytes);
    let is_utf16 =
        matches!(bytes, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) && !decoded.text.contains('\u{fffd}');
    // Which single-byte encoding it has can only be guessed.
    if !is_utf16 && std::str::from_utf8(bytes).is_err() {
        return None;
    }
    let read = |text: &str| Frontmatter::parse(&Text::decode(text.as_bytes()));
    let mut text = decoded.text.into_owned();
    if text.trim_start().starts_with("---") && read(text.trim_start()).span.is_some() {
        text = text.trim_start().into();
    }
    let before = read(&text);
    if let Some(span) = before.span {
        let is_valid = |yaml: &str| read_yaml::<Option<IgnoredAny>>(yaml).is_ok();
        let mut yaml = text[span.clone()].to_owned();
        if let (false, Some(key), Some(description)) =
            (is_valid(&yaml), key_span(&yaml, "description"), &before.description)
        {
            let mended =
                [&yaml[..key.start], "description: ", &quoted(description), &yaml[key.end..]]
                    .concat();
            yaml = if is_valid(&mended) { mended } else { yaml };
        }
        if key_span(&yaml, "name").is_none()
            && is_slug(folder)
            && is_valid(&yaml)
            && before.description.is_some()
        {
            let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
            let named = format!("name: {}{line_end}{yaml}", quoted(folder));
            yaml = if is_valid(&named) { named } else { yaml };
        }
        text.replace_range(span, &yaml);
    }
    (text.as_bytes() != bytes && read(&text).description == before.description).then_some(text)
}
