//! The Agent Skills specification, where it asks for more than agents do.

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, StructureStyle};

use super::fields::Fields;
use super::frontmatter::read_yaml;
use super::{Finding, Frontmatter};
use crate::object::TreePath;
use crate::util::encoding::Text;

const KEYS: [&str; 6] =
    ["name", "description", "license", "compatibility", "metadata", "allowed-tools"];
const MAX_COMPATIBILITY: usize = 500;

/// Warnings of ordinary lint that break the specification.
pub(crate) const FAILING: [&str; 4] =
    ["encoding", "manifest-case", "name-mismatch", "long-description"];

pub(crate) fn check(file: &TreePath, manifest: &[u8]) -> Vec<Finding> {
    let text = Text::decode(manifest);
    let fields = Fields::new(&text.text, Frontmatter::parse(&text).span);
    // Ordinary lint fails on what cannot be read, but for a fault beneath a key that it passes over.
    let map = match read_yaml::<Option<Map<String, Value>>>(fields.yaml()) {
        Ok(map) => map.unwrap_or_default(),
        Err(_) => {
            return vec![
                Finding::error("invalid-yaml", file, "the frontmatter is not valid YAML")
                    .on_line(2),
            ];
        }
    };
    let mut findings = Vec::new();
    for (key, value) in &map {
        let is_nested = |value: &Value| value.is_array() || value.is_object();
        let length = value.as_str().map(|text| text.chars().count());
        let finding = match key.as_str() {
            _ if !KEYS.contains(&key.as_str()) => {
                Finding::error("unknown-key", file, format!("the specification has no key `{key}`"))
            }
            "compatibility"
                if is_nested(value)
                    || value.is_null()
                    || length.is_some_and(|length| !(1..=MAX_COMPATIBILITY).contains(&length)) =>
            {
                Finding::error(
                    "invalid-field",
                    file,
                    "`compatibility` must be text of 1 to 500 characters",
                )
            }
            "name" | "description" if is_nested(value) => {
                Finding::error("invalid-field", file, format!("`{key}` must be text"))
            }
            // The reference validator lets these pass, and so a skill that it has approved does.
            "license" | "allowed-tools" if is_nested(value) => Finding::warning(
                "invalid-field",
                file,
                format!("`{key}` should be one line of text"),
            ),
            "metadata" if value.as_object().is_none_or(|map| map.values().any(is_nested)) => {
                Finding::warning("invalid-field", file, "`metadata` should map names to text")
            }
            _ => continue,
        };
        findings.push(finding.on_line(fields.line(key)));
    }

    let refused =
        Parser::new_from_str(fields.yaml()).map_while(Result::ok).find_map(|(event, span)| {
            let what = match event {
                Event::SequenceStart { style: StructureStyle::Flow, .. }
                | Event::MappingStart { style: StructureStyle::Flow, .. } => "flow style",
                Event::Scalar { anchor_id, tag, .. }
                | Event::SequenceStart { anchor_id, tag, .. }
                | Event::MappingStart { anchor_id, tag, .. }
                    if anchor_id != 0 || tag.is_some() =>
                {
                    "an anchor or a tag"
                }
                _ => return None,
            };
            Some(
                Finding::error(
                    "yaml-feature",
                    file,
                    format!("the reference validator refuses {what}"),
                )
                .on_line(1 + span.start.line()),
            )
        });
    findings.extend(refused);
    findings
}
