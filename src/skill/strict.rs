//! Checks a `SKILL.md` against the Agent Skills specification, where that asks for more than agents
//! do.

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, StructureStyle};

use super::fields::Fields;
use super::rules::RuleId;
use super::{Finding, Frontmatter, read_yaml};
use crate::object::TreePath;
use crate::util::encoding::Text;

const KEYS: [&str; 6] = [
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
];
const MAX_COMPATIBILITY: usize = 500;

/// Warnings of ordinary lint that break the specification.
pub(crate) const FAILING: [RuleId; 4] = [
    RuleId::Encoding,
    RuleId::ManifestCase,
    RuleId::NameMismatch,
    RuleId::LongDescription,
];

/// Returns the violations of the specification that ordinary lint does not report.
pub(crate) fn check(file: &TreePath, manifest: &[u8]) -> Vec<Finding> {
    let text = Text::decode(manifest);
    let fields = Fields::new(&text.text, Frontmatter::parse(&text).span);
    // Ordinary lint reports invalid YAML too, but not beneath a key that it does not read.
    let Ok(map) = read_yaml::<Option<Map<String, Value>>>(fields.yaml()) else {
        let message = "the frontmatter is not valid YAML";
        return vec![Finding::error(RuleId::InvalidYaml, file, message).on_line(2)];
    };

    let mut findings = Vec::new();
    for (key, value) in &map.unwrap_or_default() {
        if let Some(finding) = check_field(file, key, value) {
            findings.push(finding.on_line(fields.line(key)));
        }
    }
    findings.extend(check_yaml_features(file, fields.yaml()));
    findings
}

fn check_field(file: &TreePath, key: &str, value: &Value) -> Option<Finding> {
    if !KEYS.contains(&key) {
        let message = format!("the specification has no key `{key}`");
        return Some(Finding::error(RuleId::UnknownKey, file, message));
    }
    match key {
        "compatibility" if !is_valid_compatibility(value) => {
            let message = "`compatibility` must be text of 1 to 500 characters";
            Some(Finding::error(RuleId::InvalidField, file, message))
        }
        "name" | "description" if is_nested(value) => Some(Finding::error(
            RuleId::InvalidField,
            file,
            format!("`{key}` must be text"),
        )),
        // The reference validator accepts the next two, so they are only warnings.
        "license" | "allowed-tools" if is_nested(value) => {
            let message = format!("`{key}` should be one line of text");
            Some(Finding::warning(RuleId::InvalidField, file, message))
        }
        "metadata"
            if value
                .as_object()
                .is_none_or(|map| map.values().any(is_nested)) =>
        {
            Some(Finding::warning(
                RuleId::InvalidField,
                file,
                "`metadata` should map names to text",
            ))
        }
        _ => None,
    }
}

fn is_nested(value: &Value) -> bool {
    value.is_array() || value.is_object()
}

fn is_valid_compatibility(value: &Value) -> bool {
    match value {
        Value::String(text) => (1..=MAX_COMPATIBILITY).contains(&text.chars().count()),
        Value::Bool(_) | Value::Number(_) => true,
        Value::Null | Value::Array(_) | Value::Object(_) => false,
    }
}

/// Reports the first feature of YAML that the reference validator refuses.
fn check_yaml_features(file: &TreePath, yaml: &str) -> Option<Finding> {
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        let feature = match event {
            Event::SequenceStart {
                style: StructureStyle::Flow,
                ..
            }
            | Event::MappingStart {
                style: StructureStyle::Flow,
                ..
            } => "flow style",
            Event::Scalar { anchor_id, tag, .. }
            | Event::SequenceStart { anchor_id, tag, .. }
            | Event::MappingStart { anchor_id, tag, .. }
                if anchor_id != 0 || tag.is_some() =>
            {
                "an anchor or a tag"
            }
            _ => continue,
        };
        let message = format!("the reference validator refuses {feature}");
        return Some(
            Finding::error(RuleId::YamlFeature, file, message).on_line(1 + span.start.line()),
        );
    }
    None
}
