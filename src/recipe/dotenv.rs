//! Spells values in an environment file such as `.env`.
//!
//! There is no one format. Shells source these files, and the dotenv libraries of Node and Python
//! each have their own escapes. So values are written only in the forms that all of those read
//! alike: bare, or within one pair of quotes with nothing escaped.

use super::values::{Values, is_name, references};
use crate::object::TreePath;
use crate::util::error::{Error, Result};

/// Whether `path` names a file such as `.env`, `.env.local` or `prod.env`, and no template for one.
pub(super) fn is_environment_file(path: &TreePath) -> bool {
    let path = path.to_string();
    let name = path.rsplit('/').next().unwrap_or(&path);
    let is_example = [".example", ".sample", ".template"]
        .iter()
        .any(|ending| name.ends_with(ending));
    (name.starts_with(".env.") || name.ends_with(".env")) && !is_example
}

/// Splits `KEY=text` or `export KEY=text` into the key and the text after `=`.
pub(super) fn assignment(line: &str) -> Option<(&str, &str)> {
    let (key, text) = line.trim().split_once('=')?;
    let key = key.strip_prefix("export ").unwrap_or(key).trim();
    is_name(key).then_some((key, text))
}

/// Returns the value that the text after `=` stands for, without its quotes or a comment.
pub(super) fn value_of(text: &str) -> &str {
    let trimmed = text.trim();
    for quote in ['"', '\''] {
        let Some(rest) = trimmed.strip_prefix(quote) else {
            continue;
        };
        for (end, _) in rest.match_indices(quote) {
            let after = rest[end + 1..].trim_start();
            if after.is_empty() || after.starts_with('#') {
                return &rest[..end];
            }
        }
    }
    text.split_once(" #")
        .map_or(text, |(value, _)| value)
        .trim()
}

/// Returns the text to write after `KEY=` for `template`, all of whose values must be known.
///
/// The skill's own text stays as it is written unless a value needs quotes.
pub(super) fn fill(key: &str, template: &str, values: &Values) -> Result<String> {
    let mut used = Vec::new();
    let mut own_text = value_of(template).to_owned();
    for (span, name) in references(template) {
        if let Some(value) = values.known.get(name) {
            used.push(value);
        }
        own_text = own_text.replace(&template[span], "");
    }
    let filled = |text: &str| values.fill(text).unwrap_or_default();
    if used.iter().all(|value| is_safe_without_quotes(value)) {
        return Ok(filled(template));
    }

    let whole = filled(value_of(template));
    // In `URL=${BASE}/{{path}}` the skill wants an expansion, which single quotes would prevent.
    let expands = own_text.contains('$') && !template.starts_with('\'');
    if !expands && fits_single_quotes(&whole) {
        return Ok(format!("'{whole}'"));
    }
    if expands {
        own_text = own_text.replace('$', "");
    }
    if used.iter().all(|value| fits_double_quotes(value)) && fits_double_quotes(&own_text) {
        return Ok(format!("\"{whole}\""));
    }
    Err(Error::invalid(
        format!("shells and dotenv libraries would each read the value for `{key}` differently"),
        format!(
            "write `{key}` into that file yourself, quoted for the program that reads it, and run \
             the command again"
        ),
    ))
}

/// Whether shells and dotenv libraries all read `value` literally when it has no quotes.
pub(super) fn is_safe_without_quotes(value: &str) -> bool {
    // A shell expands a tilde at the start of an assignment and after each colon.
    let has_home_folder = value.starts_with('~') || value.contains(":~");
    !has_home_folder
        && value
            .chars()
            .all(|c| c.is_alphanumeric() || "_@%+=:,./-~^".contains(c))
}

/// Whether all readers take `value` literally within single quotes. Even there, python-dotenv
/// expands `${NAME}` and unescapes `\\` and `\'`.
fn fits_single_quotes(value: &str) -> bool {
    let has_expansion = value
        .split_once("${")
        .is_some_and(|(_, rest)| rest.contains('}'));
    !has_expansion && !value.contains('\'') && !value.contains("\\\\") && !value.ends_with('\\')
}

fn fits_double_quotes(value: &str) -> bool {
    !value.contains(['"', '$', '`', '\\'])
}

/// Whether `line` is an assignment whose whole text, with `value` in it, is within one pair of
/// quotes that fit that text. A comment may follow.
pub(super) fn is_quoted_in(line: &str, value: &str) -> bool {
    let Some((_, text)) = assignment(line) else {
        return false;
    };
    let Some(quote @ ('\'' | '"')) = text.chars().next() else {
        return false;
    };
    let Some((quoted, rest)) = text[1..].split_once(quote) else {
        return false;
    };
    let fits = if quote == '"' {
        fits_double_quotes(quoted)
    } else {
        fits_single_quotes(quoted)
    };
    let is_comment = rest.starts_with(' ') && rest.trim_start().starts_with('#');
    let ends_there = rest.is_empty() || (is_comment && !rest.contains('\n'));
    fits && ends_there && quoted.contains(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(template: &str, value: &str) -> Option<String> {
        let known = [("v".to_owned(), value.to_owned())].into();
        fill(
            "KEY",
            template,
            &Values {
                known,
                private: Vec::new(),
            },
        )
        .ok()
    }

    #[test]
    fn a_value_is_quoted_only_where_it_must_be() {
        for (template, value, expected) in [
            ("{{v}}", "https://example.com/a", "https://example.com/a"),
            ("\"{{v}}\" # why", "plain", "\"plain\" # why"),
            ("{{v}}", "pa$sword #1", "'pa$sword #1'"),
            ("\"Bearer {{v}}\"", "a\"b", "'Bearer a\"b'"),
            ("'{{v}}'", "it's", "\"it's\""),
            ("{{v}}", "~/x", "'~/x'"),
            ("${BASE}/{{v}}", "a b", "\"${BASE}/a b\""),
        ] {
            assert_eq!(spell(template, value).as_deref(), Some(expected));
        }
    }

    #[test]
    fn a_value_that_readers_disagree_on_is_refused() {
        for value in ["it's $5", "${HOME}", "a\\\\b", "end\\"] {
            assert_eq!(spell("{{v}}", value), None, "{value}");
        }
        assert_eq!(spell("${BASE}/{{v}}", "$(id)"), None);
    }

    #[test]
    fn what_is_written_is_read_back() {
        for value in [
            "plain",
            " padded ",
            "\"quoted\"",
            "'quoted'",
            "a #b",
            "it' #s",
        ] {
            assert_eq!(value_of(&spell("{{v}}", value).unwrap()), value);
        }
        assert_eq!(value_of(" # fill this in"), "");
        assert_eq!(value_of("'a b' # note"), "a b");
    }
}
