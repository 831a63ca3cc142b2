//! Text as editors save it.

use std::borrow::Cow;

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

/// Reads each byte that is not part of a UTF-8 character as Latin-1.
fn with_latin1(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| char::from(*byte)));
    }
    text
}
