//! Works out which bytes an edit of JSON changes. New text is laid out like its neighbours, and
//! removing a member that was appended gives back the text from before.

use std::ops::Range;

use itertools::Itertools as _;
use jsonc_parser::ast;
use jsonc_parser::common::Ranged as _;
use jsonc_parser::tokens::{Token, TokenAndRange};
use serde_json::Value;

use crate::util::encoding::line_end_of;

const BLANKS: [char; 2] = [' ', '\t'];

/// Puts `text` in place of the bytes in `range`.
pub(super) struct Splice {
    pub(super) range: Range<usize>,
    pub(super) text: String,
}

impl Splice {
    fn insert(at: usize, text: impl Into<String>) -> Self {
        Self {
            range: at..at,
            text: text.into(),
        }
    }

    fn delete(range: Range<usize>) -> Self {
        Self {
            range,
            text: String::new(),
        }
    }
}

/// A document's text, with its tokens and comments.
pub(super) struct Layout<'a> {
    text: &'a str,
    tokens: Vec<TokenAndRange<'a>>,
    line_end: &'static str,
    /// One level of indentation.
    level: &'a str,
    /// What follows a comma or a colon within a line. It is empty in a minified document.
    space: &'static str,
}

impl<'a> Layout<'a> {
    pub(super) fn new(text: &'a str, tokens: Vec<TokenAndRange<'a>>) -> Self {
        let level = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('*'))
            .map(indent_of)
            .find(|indent| !indent.is_empty());
        let is_minified = text.contains("\":") && !text.contains("\": ");
        Self {
            text,
            tokens,
            line_end: line_end_of(text),
            level: level.unwrap_or("  "),
            space: if is_minified { "" } else { " " },
        }
    }

    /// Gives a value to a document that has only comments, or nothing.
    pub(super) fn add_root(&self, value: &Value) -> Vec<Splice> {
        let is_line_open = !self.text.is_empty() && !self.text.ends_with('\n');
        let before = if is_line_open { self.line_end } else { "" };
        let value = self.write(value, Some(""));
        let text = format!("{before}{value}{}", self.line_end);
        vec![Splice::insert(self.text.len(), text)]
    }

    pub(super) fn replace(&self, old: &ast::Value<'_>, value: &Value) -> Vec<Splice> {
        let range = old.start()..old.end();
        let has_lines = self.text[range.clone()].contains('\n');
        let indent = has_lines.then(|| indent_of(self.line_before(range.start)));
        let text = self.write(value, indent);
        vec![Splice { range, text }]
    }

    /// Adds a last member to an object, which needs a `key`, or to a list.
    pub(super) fn append(
        &self,
        container: &ast::Value<'_>,
        key: Option<&str>,
        value: &Value,
    ) -> Vec<Splice> {
        let Some(last) = members_of(container).pop() else {
            return self.add_first(container, key, value);
        };
        let Some(indent) = self.indent_if_first_on_line(last.start) else {
            let member = self.write_member(key, value, None);
            return vec![Splice::insert(last.end, format!(",{}{member}", self.space))];
        };
        let member = self.write_member(key, value, Some(indent));
        let line = format!("{}{indent}{member}", self.line_end);
        match self.comma_after(last.end) {
            Some(comma) => vec![Splice::insert(self.past_comments(comma.end), line + ",")],
            None => vec![
                Splice::insert(last.end, ","),
                Splice::insert(self.past_comments(last.end), line),
            ],
        }
    }

    fn add_first(
        &self,
        container: &ast::Value<'_>,
        key: Option<&str>,
        value: &Value,
    ) -> Vec<Splice> {
        let inside = inside_of(container);
        let has_lines = self.text[inside.clone()].contains('\n');
        let line = self.line_before(container.start());
        // It shares this line with its parent or a comment, and so is written without line breaks.
        let has_comment = !self.text[inside.clone()].trim().is_empty();
        if !has_lines && (has_comment || line.contains(['{', '['])) {
            let member = self.write_member(key, value, None);
            return vec![Splice::insert(inside.start, member)];
        }
        let outer = indent_of(line);
        let indent = format!("{outer}{}", self.level);
        let member = self.write_member(key, value, Some(&indent));
        let mut text = format!("{}{indent}{member}", self.line_end);
        if !has_lines {
            text = format!("{text}{}{outer}", self.line_end);
        }
        vec![Splice::insert(self.past_comments(inside.start), text)]
    }

    /// Removes the member at `index`, with one comma and the white space that came with it.
    pub(super) fn remove(&self, container: &ast::Value<'_>, index: usize) -> Vec<Splice> {
        let members = members_of(container);
        let member = members[index].clone();
        let inside = inside_of(container);
        let comma = self.comma_after(member.end);
        let end = comma.as_ref().map_or(member.end, |comma| comma.end);
        let is_blank = |range: Range<usize>| self.text[range].trim().is_empty();
        if members.len() == 1 && is_blank(inside.start..member.start) && is_blank(end..inside.end) {
            return vec![Splice::delete(inside)];
        }

        let mut splices = Vec::new();
        if comma.is_none()
            && let Some(previous) = members[..index].last()
            && let Some(comma) = self.comma_after(previous.end)
        {
            splices.push(Splice::delete(comma));
        }
        let rest = self.text[member.end..].lines().next().unwrap_or_default();
        let ends_line = matches!(rest.trim(), "" | ",");
        let before = self.text[..member.start].trim_end_matches(BLANKS);
        let start = match before.strip_suffix('\n') {
            // What follows on the line must not become part of a comment on the line above.
            Some(_) if !ends_line && self.follows_line_comment(member.start) => member.start,
            Some(above) => above.strip_suffix('\r').unwrap_or(above).len(),
            None => before.len(),
        };
        splices.push(Splice::delete(start..member.end));
        splices.extend(comma.map(Splice::delete));
        splices
    }

    fn write_member(&self, key: Option<&str>, value: &Value, indent: Option<&str>) -> String {
        let value = self.write(value, indent);
        match key {
            Some(key) => format!("{}:{}{value}", Value::from(key), self.space),
            None => value,
        }
    }

    /// Writes `value` for a line that has `indent`, or with `None` without any line break.
    fn write(&self, value: &Value, indent: Option<&str>) -> String {
        let (open, close, members): (char, char, Vec<_>) = match value {
            Value::Object(keys) => {
                let members = keys.iter().map(|(key, value)| (Some(key.as_str()), value));
                ('{', '}', members.collect())
            }
            Value::Array(items) => ('[', ']', items.iter().map(|item| (None, item)).collect()),
            _ => return value.to_string(),
        };
        let needs_lines = members
            .iter()
            .any(|(key, value)| key.is_some() || value.is_object() || value.is_array());
        let inside = match indent {
            Some(indent) if needs_lines => {
                let inner = format!("{indent}{}", self.level);
                let mut lines = members.iter().map(|(key, value)| {
                    let member = self.write_member(*key, value, Some(&inner));
                    format!("{}{inner}{member}", self.line_end)
                });
                format!("{}{}{indent}", lines.join(","), self.line_end)
            }
            _ => members
                .iter()
                .map(|(key, value)| self.write_member(*key, value, None))
                .join(&format!(",{}", self.space)),
        };
        format!("{open}{inside}{close}")
    }

    /// Returns the text from the start of its line up to `at`.
    fn line_before(&self, at: usize) -> &'a str {
        self.text[..at].rsplit('\n').next().unwrap_or_default()
    }

    fn indent_if_first_on_line(&self, at: usize) -> Option<&'a str> {
        let line = self.line_before(at);
        line.trim().is_empty().then_some(line)
    }

    fn tokens_from(&self, at: usize) -> &[TokenAndRange<'a>] {
        &self.tokens[self.tokens.partition_point(|token| token.range.start < at)..]
    }

    fn comma_after(&self, at: usize) -> Option<Range<usize>> {
        let next = self
            .tokens_from(at)
            .iter()
            .find(|token| !is_comment(token))?;
        (next.token == Token::Comma).then_some(next.range.start..next.range.end)
    }

    /// Returns the end of the comments that follow `at` on its line.
    fn past_comments(&self, mut at: usize) -> usize {
        for token in self.tokens_from(at) {
            if !is_comment(token) || self.text[at..token.range.start].contains('\n') {
                break;
            }
            at = token.range.end;
        }
        at
    }

    fn follows_line_comment(&self, at: usize) -> bool {
        let previous = self.tokens.iter().rfind(|token| token.range.end <= at);
        previous.is_some_and(|token| matches!(token.token, Token::CommentLine(_)))
    }
}

fn indent_of(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

fn is_comment(token: &TokenAndRange<'_>) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}

/// Returns the bytes between a container's brackets.
fn inside_of(container: &ast::Value<'_>) -> Range<usize> {
    container.start() + 1..container.end() - 1
}

/// Returns the bytes of each element, or of each key with its value.
fn members_of(container: &ast::Value<'_>) -> Vec<Range<usize>> {
    match container {
        ast::Value::Object(object) => {
            let properties = object.properties.iter();
            properties.map(|one| one.start()..one.end()).collect()
        }
        ast::Value::Array(list) => {
            let elements = list.elements.iter();
            elements.map(|one| one.start()..one.end()).collect()
        }
        _ => Vec::new(),
    }
}
