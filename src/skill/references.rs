//! Finds the places where a `SKILL.md` refers to something outside its folder.

/// A relative path that begins with `../`.
pub(crate) struct Reference<'a> {
    pub(crate) line: usize,
    pub(crate) path: &'a str,
    /// Whether it is the target of a Markdown link, and not only mentioned.
    pub(crate) is_link: bool,
}

/// Returns the paths in `text` that begin with `../`. Skills name files in prose and in code spans
/// as often as in links, so this looks at every word.
pub(crate) fn leaving_the_folder(text: &str) -> Vec<Reference<'_>> {
    if !text.contains("../") {
        return Vec::new();
    }
    let ends_path = |c: char| c.is_whitespace() || "()[]<>`'\"*,;#".contains(c);
    let mut references = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let mut offset = 0;
        for word in line.split_inclusive(ends_path) {
            if word.starts_with("../") {
                let path = word
                    .trim_end_matches(ends_path)
                    .trim_end_matches(['.', ':']);
                references.push(Reference {
                    line: index + 1,
                    path,
                    is_link: line[..offset].ends_with("]("),
                });
            }
            offset += word.len();
        }
    }
    references
}
