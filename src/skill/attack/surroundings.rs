//! Cuts out the parts of a Markdown text that say what a command in it is for.

use crate::skill::excerpt::command_around;

/// How many bytes before a command are read for its headings and its variables.
const LEAD: usize = 1500;
/// How many bytes on either side of a command count as words about it.
const NEAR: usize = 300;

/// The text around one command.
pub(super) struct Surroundings<'a> {
    /// The command's own line.
    pub(super) line: &'a [u8],
    /// The text before the command, across sections.
    pub(super) lead: &'a [u8],
    /// The heading of its section.
    pub(super) heading: &'a [u8],
    /// The nearest heading of a higher level.
    pub(super) parent_heading: &'a [u8],
    /// The end of what its section has between the heading and it.
    pub(super) introduction: &'a [u8],
    /// The command, and the start of what its section has after it.
    pub(super) sequel: &'a [u8],
    /// The lines of its paragraph or its block of code, without comments.
    pub(super) code: Vec<u8>,
}

impl<'a> Surroundings<'a> {
    pub(super) fn of(text: &'a [u8], offset: usize) -> Self {
        let offset = offset.min(text.len());
        let command = command_around(text, offset);
        let lead = body_of(&text[offset.saturating_sub(LEAD)..offset]);
        let section = &lead[memchr::memmem::rfind(lead, b"\n##").unwrap_or(0)..];
        let heading = lines(section.trim_ascii_start()).next().unwrap_or_default();
        let mut body = section;
        if level_of(heading) > 0 {
            body = &section.trim_ascii_start()[heading.len()..];
        }
        let parent_heading =
            lines(lead).rfind(|line| (2..level_of(heading)).contains(&level_of(line)));

        let line = &text[command.clone()];
        let mut sequel = &text[offset..text.len().min(command.end + NEAR)];
        if let Some(end) = memchr::memmem::find(sequel, b"\n##") {
            sequel = &sequel[..end];
        }
        let earlier = lines(lead)
            .rev()
            .skip(1)
            .take_while(|line| !ends_passage(line));
        let later = lines(sequel).skip(1).take_while(|line| !ends_passage(line));
        let mut code = line.to_vec();
        for other in earlier.chain(later) {
            if !matches!(other.trim_ascii_start(), [b'#', ..] | [b'/', b'/', ..]) {
                code.push(b'\n');
                code.extend_from_slice(other);
            }
        }
        Self {
            line,
            lead,
            heading,
            parent_heading: parent_heading.unwrap_or_default(),
            introduction: &body[body.len().saturating_sub(NEAR)..],
            sequel,
            code,
        }
    }
}

fn lines(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.split(|byte| *byte == b'\n')
}

fn level_of(heading: &[u8]) -> usize {
    heading.iter().take_while(|byte| **byte == b'#').count()
}

fn ends_passage(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    line.is_empty() || line.starts_with(b"```") || line.starts_with(b"~~~")
}

/// Returns `text` without the frontmatter that it may begin with.
fn body_of(text: &[u8]) -> &[u8] {
    if text.starts_with(b"---")
        && let Some(end) = memchr::memmem::find(text, b"\n---")
    {
        return &text[end..];
    }
    text
}
