//! Text as editors save it.

use std::borrow::Cow;
use std::collections::{HashMap, VecDeque};

/// The text of a file in any encoding that editors save.
pub(crate) struct Text<'a> {
    pub(crate) text: Cow<'a, str>,
    /// How the file differs from plain UTF-8.
    pub(crate) oddity: Option<&'static str>,
}

impl<'a> Text<'a> {
    pub(crate) fn decode(bytes: &'a [u8]) -> Self {
        let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
            let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
            (String::from_utf16_lossy(&units).into(), Some("is UTF-16"))
        };
        let (text, oddity) = match bytes {
            [0xEF, 0xBB, 0xBF, rest @ ..] => {
                (String::from_utf8_lossy(rest), Some("begins with a byte-order mark"))
            }
            [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
            _ => match std::str::from_utf8(bytes) {
                Ok(text) => (text.into(), None),
                // Cut inside a character, as the start of a long file may be.
                Err(error) if error.error_len().is_none() => (String::from_utf8_lossy(bytes), None),
                Err(_) => (with_latin1(bytes).into(), Some("is not UTF-8")),
            },
        };
        if !text.contains('\n') && text.trim_end().contains('\r') {
            return Self {
                text: text.replace('\r', "\n").into(),
                oddity: Some("has carriage returns for line ends"),
            };
        }
        Self { text, oddity }
    }
}

/// Encodes `text`, which is an edit of the decoded `original`, as that file was encoded.
///
/// The byte-order mark stays. Which single-byte encoding a file has cannot be told, so each line
/// that is still there keeps its bytes, and new lines are UTF-8.
pub(crate) fn encode_like(original: &[u8], text: &str) -> Vec<u8> {
    const BOM: &str = "\u{feff}";
    let text = text.trim_start_matches(BOM);
    let units = || BOM.encode_utf16().chain(text.encode_utf16());
    match original {
        [0xFF, 0xFE, ..] => return units().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => return units().flat_map(u16::to_be_bytes).collect(),
        _ => {}
    }
    let body = original.strip_prefix(BOM.as_bytes()).unwrap_or(original);
    let mut bytes = original[..original.len() - body.len()].to_vec();

    let decoded = Text::decode(original).text;
    let mut raw_lines = HashMap::<&str, VecDeque<&[u8]>>::new();
    if body.contains(&b'\n') == decoded.contains('\n') {
        for (line, raw) in decoded.split('\n').zip(body.split(|byte| *byte == b'\n')) {
            let raw = raw.strip_suffix(b"\r").unwrap_or(raw);
            raw_lines.entry(line.strip_suffix('\r').unwrap_or(line)).or_default().push_back(raw);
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

/// Reads each byte that is not part of a UTF-8 character as Latin-1.
fn with_latin1(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| char::from(*byte)));
    }
    text
}
