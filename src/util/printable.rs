//! Makes text from skills and servers safe to print in a terminal.

use std::borrow::Cow;

/// Whether `c` is a control character, or an invisible one that reorders or hides text.
pub(crate) fn is_unsafe(c: char) -> bool {
    (c.is_control() && c != '\t')
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{e0000}'..='\u{e007f}')
}

/// Replaces each unsafe character with its Rust escape.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if is_unsafe(c) {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect::<String>()
        .into()
}
