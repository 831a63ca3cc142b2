//! Compiles the pattern of a `validate:` attribute, which is written in JavaScript's syntax.

use std::fmt;

use fancy_regex::{Regex, RegexBuilder};

use super::error::invalid_skill;
use crate::util::error::Result;
use crate::util::text::one_line;

/// A compiled `validate:` pattern. It may look around and refer back to groups.
pub(super) struct Pattern {
    written: String,
    regex: Regex,
}

impl Pattern {
    /// Compiles a pattern with JavaScript's `flags`, of which `i`, `m` and `s` have an effect.
    pub(super) fn new(written: &str, flags: &str) -> Result<Self> {
        let mut enabled: String = "ims".chars().filter(|flag| flags.contains(*flag)).collect();
        if !enabled.is_empty() {
            enabled = format!("(?{enabled})");
        }
        let regex = RegexBuilder::new(&(enabled + &with_ascii_classes(written)))
            .build()
            .map_err(|error| invalid_skill(one_line(&error.to_string(), 200)))?;
        Ok(Self {
            written: written.into(),
            regex,
        })
    }

    /// Whether the pattern matches. A search that backtracks beyond the limit counts as no match.
    pub(super) fn accepts(&self, value: &str) -> bool {
        self.regex.is_match(value).unwrap_or(false)
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// Spells out `\d` and `\w`, which match only ASCII in JavaScript and all of Unicode in Rust.
fn with_ascii_classes(pattern: &str) -> String {
    let mut translated = String::new();
    let mut chars = pattern.chars();
    while let Some(next) = chars.next() {
        if next != '\\' {
            translated.push(next);
            continue;
        }
        match chars.next() {
            Some('d') => translated.push_str("[0-9]"),
            Some('D') => translated.push_str("[^0-9]"),
            Some('w') => translated.push_str("[0-9A-Za-z_]"),
            Some('W') => translated.push_str("[^0-9A-Za-z_]"),
            escaped => {
                translated.push('\\');
                translated.extend(escaped);
            }
        }
    }
    translated
}

#[cfg(test)]
mod tests {
    use super::Pattern;

    #[test]
    fn patterns_decide_as_in_javascript() {
        for (pattern, flags, accepted, refused) in [
            (r"^(?!0)[0-9]+$", "", "80", "080"),
            (r"^(?=.*\d).{8,}$", "", "password1", "password"),
            (r"^.+(?<!\.git)$", "i", "repo", "repo.GIT"),
            (r"(?<=@)example\.com$", "", "a@example.com", "example.com"),
            (r"^(a|b)\1$", "", "aa", "ab"),
            (r"^\d+$", "", "12", "١٢"),
            (r"^[\w.-]+\/x$", "", "a.b-c/x", "é/x"),
        ] {
            let compiled = Pattern::new(pattern, flags).unwrap();
            assert!(
                compiled.accepts(accepted) && !compiled.accepts(refused),
                "{pattern}"
            );
        }
        assert!(Pattern::new("(?=", "").is_err());
    }
}
