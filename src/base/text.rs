//! Other people's text, where it must be short or lose its layout.

/// `text` with each run of white space and controls as one space.
pub(crate) fn flattened(text: &str) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// At most `limit` characters of `text`, on one line.
pub(crate) fn one_line(text: &str, limit: usize) -> String {
    let line = flattened(text);
    match start_of(&line, limit) {
        start if start.len() < line.len() => format!("{start}…"),
        _ => line,
    }
}

/// The first `count` characters of `text`.
pub(crate) fn start_of(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// A rough count that needs no tokenizer: four ASCII characters to a token, and any other one each.
pub(crate) fn estimated_tokens(text: &str) -> usize {
    text.chars().map(|c| if c.is_ascii() { 1 } else { 4 }).sum::<usize>().div_ceil(4)
}
