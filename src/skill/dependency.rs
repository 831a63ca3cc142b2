//! Reads the other skills that a skill's author says it needs.
//!
//! No specification has a key for that. Authors use the same keys for Python packages and for
//! sentences, so whatever cannot be a skill is passed over here.

use serde_json::Value;

use super::fields::{Fields, as_list};

/// The keys in use, at the top of the frontmatter or under `metadata`.
const KEYS: [&str; 5] = [
    "depends_on",
    "depends-on",
    "depends",
    "dependencies",
    "requires",
];
/// Under `metadata`, this has references to OCI images.
const TOOLHIVE_KEY: &str = "toolhive.requires";

/// A skill that another one needs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Dependency {
    /// A skill of the same source, or one that the user has. It may also be a program or a package.
    Named(String),
    /// A source as a user would type it, and the skill there if the source does not say.
    InSource {
        source: String,
        skill: Option<String>,
    },
}

pub(super) fn declared(fields: &Fields<'_>) -> Vec<Dependency> {
    // This saves parsing the frontmatter of nearly every skill.
    if !fields.yaml().contains("depend") && !fields.yaml().contains("requires") {
        return Vec::new();
    }
    let metadata = fields.get("metadata").unwrap_or_default();
    let mut found = Vec::new();
    for key in KEYS {
        read_value(&fields.get(key).unwrap_or_default(), &mut found);
        read_value(&metadata[key], &mut found);
    }
    for image in as_list(&metadata[TOOLHIVE_KEY])
        .iter()
        .filter_map(Value::as_str)
        .flat_map(str::split_whitespace)
    {
        let name = image
            .split('@')
            .next()
            .and_then(|name| name.rsplit('/').next());
        found.extend(name.and_then(|name| read_word(name.split(':').next()?)));
    }
    found
}

fn read_value(value: &Value, found: &mut Vec<Dependency>) {
    match value {
        Value::Array(items) => {
            for item in items {
                read_value(item, found);
            }
        }
        Value::String(text) => found.extend(read_text(text)),
        Value::Object(keys) => match keys.get("skills") {
            Some(Value::Object(ranges)) => {
                found.extend(ranges.keys().filter_map(|name| read_word(name)));
            }
            Some(skills) => read_value(skills, found),
            None => found.extend(read_mapping(value)),
        },
        _ => {}
    }
}

/// Reads `a, b` or `a-skill b-skill`. Several plain words are a sentence.
fn read_text(text: &str) -> Vec<Dependency> {
    let mut found = Vec::new();
    for item in text.split([',', '\n']) {
        let words: Vec<_> = item.split_whitespace().collect();
        let is_list = words.iter().all(|word| word.contains(['-', '/']));
        if words.len() == 1 || is_list {
            found.extend(words.into_iter().filter_map(read_word));
        }
    }
    found
}

fn read_word(word: &str) -> Option<Dependency> {
    let is_name = |name: &str| {
        !name.is_empty()
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    if word.starts_with("./") || word.starts_with("../") {
        let folder = word
            .trim_end_matches("/SKILL.md")
            .trim_end_matches('/')
            .rsplit('/')
            .next()?;
        return is_name(folder).then(|| Dependency::Named(folder.into()));
    }
    if word.starts_with("npm:") || (word.contains('/') && !word.starts_with(['@', '/', '~'])) {
        return Some(Dependency::InSource {
            source: word.into(),
            skill: None,
        });
    }
    // A skill of the same source comes in that source's version, so a range after an `@` says nothing.
    let name = word.split('@').next()?;
    let name = name.rsplit(':').next()?;
    is_name(name).then(|| Dependency::Named(name.into()))
}

/// Reads `{name, source, version}`.
fn read_mapping(mapping: &Value) -> Option<Dependency> {
    let text = |keys: &[&str]| keys.iter().find_map(|key| mapping[key].as_str());
    let skill = text(&["skill", "name"]);
    let Some(source) = text(&["source", "repo", "git"]) else {
        return read_word(skill?);
    };
    let separator = if source.starts_with("npm:") { '@' } else { '#' };
    let source = match text(&["version", "ref"]) {
        Some(version) => format!("{source}{separator}{version}"),
        None => source.into(),
    };
    Some(Dependency::InSource {
        source,
        skill: skill.map(String::from),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(yaml: &str) -> Vec<String> {
        let spell = |dependency| match dependency {
            Dependency::Named(name) => name,
            Dependency::InSource { source, skill } => {
                format!("{source} {}", skill.unwrap_or_default())
            }
        };
        declared(&Fields::new(yaml, Some(0..yaml.len())))
            .into_iter()
            .map(spell)
            .collect()
    }

    #[test]
    fn every_spelling_in_use_names_the_same_skills() {
        for yaml in [
            "depends_on: [a-b, c-d]",
            "depends: a-b, c-d",
            "dependencies:\n  - a-b@^1.2\n  - ../c-d/SKILL.md",
            "requires:\n  skills: [a-b, kit:c-d]\n  bins: [jq]",
            "requires:\n  - name: a-b\n  - skill: c-d",
            "metadata:\n  requires: a-b c-d",
            "metadata:\n  toolhive.requires: [\"ghcr.io/acme/a-b:v1\", \"ghcr.io/acme/c-d@sha256:00\"]",
        ] {
            assert_eq!(read(yaml), ["a-b", "c-d"], "{yaml}");
        }
        assert_eq!(
            read("depends: [{source: acme/kit, version: ^1, name: tea}]"),
            ["acme/kit#^1 tea"]
        );
    }

    #[test]
    fn packages_programs_and_sentences_are_no_skills() {
        for yaml in [
            "dependencies: python>=3.8, pandas>=1.5.0",
            "dependencies: [\"@acme/sdk\", node.js]",
            "requires: a GPU node with enough memory",
            "requires:\n  bins: [jq]\n  env: [TOKEN]",
        ] {
            assert_eq!(read(yaml), [""; 0], "{yaml}");
        }
    }
}
