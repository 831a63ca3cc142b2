//! Reads single keys out of frontmatter that is not valid YAML as a whole.

use std::ops::Range;

use itertools::Itertools as _;

use super::read_yaml;

/// Iterates over the lines of `text`, each with its offset and including its line end.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').map(move |line| {
        let start = end;
        end += line.len();
        (start, line)
    })
}

/// Returns the range of the first top-level `key`, in any letter case, with all lines of its value
/// but without the last line end.
pub(crate) fn key_span(yaml: &str, key: &str) -> Option<Range<usize>> {
    let mut lines = lines(yaml);
    let (start, first) = lines.find(|(_, line)| {
        line.split_once(':')
            .is_some_and(|(found, _)| found.trim_end().eq_ignore_ascii_case(key))
    })?;
    let further = lines.take_while(|(_, line)| line.starts_with([' ', '\t', '\r', '\n']));
    let (offset, last) = further
        .filter(|(_, line)| !line.trim().is_empty())
        .last()
        .unwrap_or((start, first));
    Some(start..offset + last.trim_end_matches(['\r', '\n']).len())
}

/// Returns the value of `key`. A quoted or block value is parsed if it is valid YAML. Any other is
/// taken word by word.
pub(super) fn value(yaml: &str, key: &str) -> Option<String> {
    let (_, raw) = yaml[key_span(yaml, key)?].split_once(':')?;
    let raw = raw.trim_start();
    if raw.starts_with(['"', '\'', '|', '>'])
        && let Ok(parsed) = read_yaml(raw)
    {
        return Some(parsed);
    }
    Some(raw.split_whitespace().join(" "))
}
