//! Decodes text files as editors save them, and encodes an edit the way its file was.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

use bstr::ByteSlice as _;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// The byte-order mark. As UTF-8 it is the bytes `EF BB BF`.
pub(crate) const BOM: &str = "\u{feff}";

/// The text of a file, without its byte-order mark. To write an edit back, use [`encode_like`].
pub(crate) struct Text<'a> {
    pub(crate) text: Cow<'a, str>,
    /// How the file differs from plain UTF-8, in words that follow "the file".
    pub(crate) oddity: Option<&'static str>,
}

impl<'a> Text<'a> {
    /// Decodes UTF-16 if a byte-order mark says so, and otherwise UTF-8. Invalid bytes become
    /// U+FFFD.
    ///
    /// If the text has no line feed at all, its carriage returns are read as line ends.
    pub(crate) fn decode(bytes: &'a [u8]) -> Self {
        let (text, encoding, is_malformed) = UTF_8.decode(bytes);
        if !text.contains('\n') && text.trim_end().contains('\r') {
            let text = text.replace('\r', "\n").into();
            return Self {
                text,
                oddity: Some("has carriage returns for line ends"),
            };
        }
        let oddity = if encoding != UTF_8 {
            Some("is UTF-16")
        } else if has_bom(bytes) {
            Some("begins with a byte-order mark")
        } else if is_malformed && !is_cut_inside_a_character(bytes) {
            Some("is not UTF-8")
        } else {
            None
        };
        Self { text, oddity }
    }
}

/// Whether `bytes` are valid UTF-8 but for an incomplete last character. That is no fault of the
/// file, since some callers read only the start of a long one.
fn is_cut_inside_a_character(bytes: &[u8]) -> bool {
    std::str::from_utf8(bytes).is_err_and(|error| error.error_len().is_none())
}

/// Whether `bytes` begin with the byte-order mark of UTF-8 or UTF-16.
pub(crate) fn has_bom(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some()
}

pub(crate) fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// Splits `text` into its byte-order mark, which may be empty, and the rest.
pub(crate) fn split_bom(text: &str) -> (&str, &str) {
    match text.strip_prefix(BOM) {
        Some(rest) => (BOM, rest),
        None => ("", text),
    }
}

/// Returns the line end for new lines in `text`: CRLF if it has any, and otherwise LF.
pub(crate) fn line_end_of(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Converts all line ends of `edited` to CRLF if `original` has any CRLF.
pub(crate) fn with_line_ends_of(original: &str, edited: &str) -> String {
    match line_end_of(original) {
        "\n" => edited.into(),
        line_end => edited.replace(line_end, "\n").replace('\n', line_end),
    }
}

/// Encodes `text`, which is an edit of the decoded `original`, as that file was encoded.
///
/// The byte-order mark stays. Each line that is still there keeps its bytes, even if they are not
/// valid UTF-8, and new lines are UTF-8.
pub(crate) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    let text = without_bom(text);
    let (encoding, bom_length) = Encoding::for_bom(original).unwrap_or((UTF_8, 0));
    let (bom, body) = original.split_at(bom_length);
    let mut bytes = bom.to_vec();
    // `encoding_rs` decodes UTF-16, but does not encode it.
    if encoding == UTF_16LE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        return bytes;
    }
    if encoding == UTF_16BE {
        bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        return bytes;
    }

    // Lines with different invalid bytes may decode alike, so each text has a queue of spellings.
    let decoded = Text::decode(original).text;
    let mut raw_lines = HashMap::<&str, VecDeque<&[u8]>>::new();
    let has_the_same_lines = body.contains(&b'\n') == decoded.contains('\n');
    if has_the_same_lines {
        for (line, raw) in decoded.split('\n').zip(body.split_str("\n")) {
            let raw = raw.strip_suffix(b"\r").unwrap_or(raw);
            raw_lines
                .entry(line.strip_suffix('\r').unwrap_or(line))
                .or_default()
                .push_back(raw);
        }
    }
    for line in text.split_inclusive('\n') {
        let content = line.strip_suffix('\n').unwrap_or(line);
        let content = content.strip_suffix('\r').unwrap_or(content);
        let raw = raw_lines.get_mut(content).and_then(VecDeque::pop_front);
        bytes.extend(raw.unwrap_or(content.as_bytes()));
        bytes.extend(&line.as_bytes()[content.len()..]);
    }
    bytes
}
