//! Reading one key out of frontmatter that is not valid YAML as a whole.

use std::ops::Range;

/// Each line with its offset and its line end.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |next, line| {
        let offset = std::mem::replace(next, *next + line.len());
        Some((offset, line))
    })
}

/// The first top-level `key` with its value's further lines, without the last line end.
pub(crate) fn key_span(yaml: &str, key: &str) -> Option<Range<usize>> {
    let mut lines = lines(yaml);
    let (start, first) = lines.find(|(_, line)| {
        line.split_once(':').is_some_and(|(found, _)| found.trim_end().eq_ignore_ascii_case(key))
    })?;
    let further = lines.take_while(|(_, line)| line.starts_with([' ', '\t', '\r', '\n']));
    let (offset, last) =
        further.filter(|(_, line)| !line.trim().is_empty()).last().unwrap_or((start, first));
    Some(start..offset + last.trim_end_matches(['\r', '\n']).len())
}

/// The value of `key`: as YAML if that much is valid, or else as the words that stand there.
pub(super) fn value(yaml: &str, key: &str) -> Option<String> {
    let (_, raw) = yaml[key_span(yaml, key)?].split_once(':')?;
    let is_quoted_or_block = raw.trim_start().starts_with(['"', '\'', '|', '>']);
    let parsed =
        is_quoted_or_block.then(|| super::frontmatter::read_yaml::<String>(raw.trim_start()).ok());
    parsed.flatten().or_else(|| Some(raw.split_whitespace().collect::<Vec<_>>().join(" ")))
}
