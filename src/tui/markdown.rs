//! Renders Markdown as styled lines. Wrapping is left to the pane that shows them.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::{Style, Stylize as _};
use ratatui::text::{Line, Span};

use super::text::{Lines, span};

/// Indentation stops growing here.
const MAX_NESTING: usize = 8;

#[derive(Default)]
struct Writer {
    lines: Lines,
    /// The line that is being written.
    line: Vec<Span<'static>>,
    /// The style of each open tag, the innermost last.
    styles: Vec<Style>,
    /// For each open list, its next number if it has numbers.
    lists: Vec<Option<u64>>,
    /// How many block quotes are open.
    quotes: usize,
}

pub(super) fn render(text: &str) -> Lines {
    let mut writer = Writer::default();
    for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS) {
        writer.take(event);
    }
    writer.end_line();
    writer.lines
}

impl Writer {
    fn style(&self) -> Style {
        self.styles.last().copied().unwrap_or_default()
    }

    fn put(&mut self, text: Span<'static>) {
        if self.line.is_empty() && self.quotes > 0 {
            self.line
                .push("│ ".repeat(self.quotes.min(MAX_NESTING)).dim());
        }
        self.line.push(text);
    }

    fn end_line(&mut self) {
        if !self.line.is_empty() {
            self.lines.push(Line::from(std::mem::take(&mut self.line)));
        }
    }

    fn end_block(&mut self) {
        self.end_line();
        if self.lists.is_empty() && self.lines.last().is_some_and(|last| !last.spans.is_empty()) {
            self.lines.push(Line::default());
        }
    }

    fn take(&mut self, event: Event<'_>) {
        match event {
            Event::Start(tag) => self.open(&tag),
            Event::End(tag) => self.close(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                for piece in text.split_inclusive('\n') {
                    self.put(span(piece.trim_end_matches(['\r', '\n'])).style(self.style()));
                    if piece.ends_with('\n') {
                        self.end_line();
                    }
                }
            }
            Event::Code(code) => self.put(span(code).style(self.style().cyan())),
            Event::SoftBreak => self.put(" ".into()),
            Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => {
                self.put(if is_done { "[x] " } else { "[ ] " }.into());
            }
            Event::Rule => {
                self.put("────────".dim());
                self.end_block();
            }
            _ => {}
        }
    }

    fn open(&mut self, tag: &Tag<'_>) {
        let style = self.style();
        self.styles.push(match tag {
            Tag::Heading { .. } => style.bold().magenta(),
            Tag::Strong | Tag::TableHead => style.bold(),
            Tag::Emphasis => style.italic(),
            Tag::Link { .. } | Tag::Image { .. } => style.underlined(),
            Tag::CodeBlock(_) => style.cyan(),
            Tag::HtmlBlock => style.dim(),
            _ => style,
        });
        match tag {
            Tag::List(first) => {
                self.end_line();
                self.lists.push(*first);
            }
            Tag::Item => {
                let mut bullet = "•".to_owned();
                if let Some(Some(number)) = self.lists.last_mut() {
                    bullet = format!("{number}.");
                    *number = number.saturating_add(1);
                }
                let indent = "  ".repeat(self.lists.len().saturating_sub(1).min(MAX_NESTING));
                self.put(format!("{indent}{bullet} ").into());
            }
            Tag::CodeBlock(_) => self.end_line(),
            Tag::BlockQuote(_) => self.quotes += 1,
            Tag::TableCell if !self.line.is_empty() => self.put(" │ ".dim()),
            _ => {}
        }
    }

    fn close(&mut self, tag: TagEnd) {
        self.styles.pop();
        match tag {
            TagEnd::List(_) => {
                self.lists.pop();
                self.end_block();
            }
            TagEnd::BlockQuote(_) => self.quotes = self.quotes.saturating_sub(1),
            TagEnd::Paragraph
            | TagEnd::Heading(_)
            | TagEnd::CodeBlock
            | TagEnd::HtmlBlock
            | TagEnd::Table => self.end_block(),
            TagEnd::Item | TagEnd::TableHead | TagEnd::TableRow => self.end_line(),
            _ => {}
        }
    }
}
