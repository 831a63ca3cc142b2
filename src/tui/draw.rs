//! Draws one frame. It reads only what is in memory, and only the rows that it shows.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use ratatui::style::{Color, Style, Stylize as _};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph, Wrap};

use super::app::App;
use super::dialog::{Dialog, Page, Picker, Scrolled};
use super::rows::{Row, View};
use super::text::{fitted, span};
use super::{actions, details, markdown, text};

/// The width of a row's label, in a list that is wide enough to say what each row is about too.
const LABEL_WIDTH: usize = 36;

pub(super) fn all(frame: &mut Frame<'_>, app: &mut App, has_colour: bool) {
    let [top, middle, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());
    let [left, right] = Layout::horizontal([
        Constraint::Percentage(if middle.width < 110 { 50 } else { 44 }),
        Constraint::Fill(1),
    ])
    .areas(middle);
    tabs(frame, top, app);
    list(frame, left, app);
    details_pane(frame, right, app);
    frame.render_widget(key_bar(app, bottom.width.into()), bottom);
    match &mut app.dialog {
        Some(Dialog::Picker(shown)) => picker(frame, middle, shown),
        Some(Dialog::Page(shown)) => dialog_page(frame, middle, shown),
        Some(Dialog::Loading | Dialog::Applying) | None => {}
    }
    if !has_colour {
        for cell in &mut frame.buffer_mut().content {
            cell.fg = Color::Reset;
        }
    }
}

fn pane<'a>(title: impl Into<Line<'a>>) -> Block<'a> {
    Block::bordered()
        .border_type(BorderType::Rounded)
        .border_style(Style::new().dim())
        .title_style(Style::new().not_dim())
        .title(title)
}

fn tabs(frame: &mut Frame<'_>, area: Rect, app: &App) {
    let tab = |view: View| {
        let label = Span::raw(format!(" {} {} ", view as usize + 1, view.title()));
        if view == app.view {
            label.bold().reversed()
        } else {
            label
        }
    };
    let tabs = Line::from_iter(View::ALL.map(tab));
    let [left, right] =
        Layout::horizontal([Constraint::Length(tabs.width() as u16), Constraint::Fill(1)])
            .areas(area);
    frame.render_widget(tabs, left);
    frame.render_widget(
        Line::from(span(app.workers.progress().unwrap_or_default()).cyan()).right_aligned(),
        right,
    );
}

fn list(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let inner = list_border(frame, area, app);
    app.list_mut().scroll_to_cursor(inner.height.into());
    let list = app.list();
    for (position, line) in list.shown.clone().zip(inner.rows()) {
        let Some(row) = app.row(position) else { break };
        frame.render_widget(row_line(app, &row, line.width.into()), line);
        if position == list.cursor {
            // One bar in the terminal's own colours, which is legible in any theme.
            frame
                .buffer_mut()
                .set_style(line, Style::new().fg(Color::Reset).not_dim().reversed());
        }
    }
}

/// Draws the list's border, with its filters, query and counts. Returns the area inside it.
fn list_border(frame: &mut Frame<'_>, area: Rect, app: &App) -> Rect {
    let list = app.list();
    let mut title = Line::from(format!(" {} ", app.view.title()).bold());
    if app.view == View::Skills {
        for condition in &app.conditions {
            title.push_span(span(format_args!("[{}] ", condition.label())).cyan());
        }
    }
    let marked = if list.marked.is_empty() {
        String::new()
    } else {
        format!(" {} marked,", list.marked.len())
    };
    let count = format!(
        "{marked} {} of {} ",
        (list.cursor + 1).min(list.len()),
        list.len()
    );
    let mut block = pane(title).title_bottom(Line::from(count).right_aligned());

    if app.is_typing || !list.query.is_empty() {
        let query = span(format_args!(" /{} ", list.query)).cyan();
        if app.is_typing {
            let x = area
                .x
                .saturating_add(query.width() as u16)
                .min(area.right());
            frame.set_cursor_position(Position::new(x, area.bottom().saturating_sub(1)));
        }
        block = block.title_bottom(query);
    }
    let inner = block.inner(area);
    frame.render_widget(block, area);
    inner
}

fn row_line(app: &App, row: &Row, width: usize) -> Line<'static> {
    // A snapshot's message needs the room more than its id does.
    let is_cramped = app.view == View::History && width < 60;
    let tag_width = if is_cramped { 0 } else { 11 };
    let note_width = if is_cramped { 7 } else { 9 };
    let room = width.saturating_sub(2 + tag_width + note_width);
    let about_width = if room > LABEL_WIDTH + 12 {
        room - LABEL_WIDTH
    } else {
        0
    };
    let is_marked = app.list().marked.contains(&(row.kind, row.key.clone()));
    Line::from_iter([
        if is_marked {
            "●".magenta()
        } else {
            " ".into()
        },
        fitted(&span(&row.label), room - about_width),
        " ".into(),
        fitted(&row.tag, tag_width),
        fitted(&row.note, note_width),
        fitted(&span(format_args!(" {}", row.about)).dim(), about_width),
    ])
}

/// Draws the current row's page, or says why there is no row.
fn details_pane(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let pages = app
        .current_row()
        .map(|row| details::pages(row.kind))
        .unwrap_or_default();
    let mut tabs = Line::default();
    for (index, page) in pages.iter().enumerate() {
        let label = Span::raw(format!(" {} ", page.title()));
        let is_current = index == app.list().page % pages.len();
        tabs.push_span(if is_current {
            label.bold().underlined()
        } else {
            label.dim()
        });
    }
    let block = pane(tabs).padding(Padding::horizontal(1));
    app.details_area = area;

    let is_narrowed =
        app.list().total() > 0 || (app.view == View::Skills && !app.conditions.is_empty());
    let placeholder = match &app.list().listing {
        Some(Ok(_)) if !pages.is_empty() => return scrolled(frame, area, block, &mut app.details),
        Some(Ok(_)) if is_narrowed => vec!["Nothing matches. Esc widens the list again.".into()],
        Some(Ok(_)) => markdown::render(app.view.when_empty()),
        Some(Err(error)) => text::of_error(error),
        None => vec!["Reading…".dim().into()],
    };
    scrolled(frame, area, block, &mut Scrolled::new(placeholder));
}

/// Draws `text` from its offset, which this limits to the end of the text. Wrapping is slow, so
/// only
/// the lines up to the last one shown are wrapped.
fn scrolled(frame: &mut Frame<'_>, area: Rect, block: Block<'_>, text: &mut Scrolled) {
    let inner = block.inner(area);
    let height = usize::from(inner.height);
    let wrapped =
        |lines: &[Line<'static>]| Paragraph::new(lines.to_vec()).wrap(Wrap { trim: false });

    // For each line, the number of screen rows up to its end.
    let mut ends = Vec::new();
    let mut rows = 0;
    for line in &text.lines {
        if rows > text.offset.saturating_add(height) {
            break;
        }
        rows += if line.width() <= inner.width.into() {
            1
        } else {
            wrapped(std::slice::from_ref(line)).line_count(inner.width)
        };
        ends.push(rows);
    }

    text.offset = text.offset.min(rows.saturating_sub(height));
    let first = ends.partition_point(|end| *end <= text.offset);
    let rows_before_first = ends[..first].last().copied().unwrap_or(0);
    // ratatui counts rows in 16 bits.
    let hidden_rows = (text.offset - rows_before_first).min(60_000) as u16;
    let more = if rows > text.offset + height {
        " ↓ more "
    } else {
        ""
    };
    let block = block.title_bottom(Line::from(more.dim()).right_aligned());
    let paragraph = wrapped(&text.lines[first..ends.len()]).scroll((hidden_rows, 0));
    frame.render_widget(paragraph.block(block), area);
}

/// Returns the bottom line, which lists the keys that work now.
fn key_bar(app: &App, width: usize) -> Line<'static> {
    match &app.dialog {
        Some(Dialog::Page(Page {
            on_consent: Some(_),
            ..
        })) => key_hints(&[("y", "apply"), ("n", "cancel"), ("j k", "scroll")]),
        Some(Dialog::Page(_)) => key_hints(&[("Esc", "close"), ("j k", "scroll")]),
        Some(Dialog::Picker(_)) => {
            key_hints(&[("Enter", "choose"), ("↓ ↑", "move"), ("Esc", "cancel")])
        }
        Some(Dialog::Applying) => key_hints(&[("Ctrl-C", "stop and quit")]),
        Some(Dialog::Loading) => key_hints(&[("Esc", "cancel")]),
        None if app.is_typing => key_hints(&[("Enter", "keep"), ("Esc", "clear")]),
        None => view_key_bar(app, width),
    }
}

/// Returns the notice, or else as many of the view's keys as fit, before those that always show.
fn view_key_bar(app: &App, width: usize) -> Line<'static> {
    let always = key_hints(&[("Enter", "more"), ("?", "help"), ("q", "quit")]);
    let mut bar = Line::default();
    if let Some(notice) = &app.notice {
        bar.push_span(" ");
        bar.extend(notice.spans.clone());
        bar.push_span(" ");
    } else {
        let mut hints = Vec::new();
        if app.view == View::Skills {
            hints.extend([
                key_hint("/", "find"),
                key_hint("f", "filter"),
                key_hint("Space", "mark"),
            ]);
        }
        for action in actions::offered(app.view, app.current_row().as_ref()) {
            hints.push(key_hint(&action.key.to_string(), action.label));
        }
        for hint in hints {
            if bar.width() + hint.width() + always.width() > width {
                break;
            }
            bar.extend(hint);
        }
    }
    bar.extend(always);
    bar
}

fn key_hint(key: &str, what: &str) -> Line<'static> {
    Line::from_iter([format!(" {key} ").bold().cyan(), format!("{what} ").into()])
}

fn key_hints(keys: &[(&str, &str)]) -> Line<'static> {
    keys.iter()
        .flat_map(|(key, what)| key_hint(key, what))
        .collect()
}

/// Clears an area of at most this size in the middle of `within`, and returns it.
fn clear_centre(frame: &mut Frame<'_>, within: Rect, width: u16, height: usize) -> Rect {
    let area = within.inner(Margin::new(2, 0)).centered(
        Constraint::Max(width),
        Constraint::Max(height.min(1000) as u16),
    );
    frame.render_widget(Clear, area);
    area
}

fn dialog<'a>(title: &str) -> Block<'a> {
    pane(span(format_args!(" {title} ")).bold())
        .border_style(Style::new().cyan())
        .padding(Padding::horizontal(1))
}

fn dialog_page(frame: &mut Frame<'_>, within: Rect, page: &mut Page) {
    const WIDTH: u16 = 110;
    let room = usize::from(within.width.saturating_sub(8).clamp(1, WIDTH - 4));
    // Wrapping at words may take a row more than the width alone says.
    let rows = page.text.lines.iter().take(1000).map(|line| {
        if line.width() > room {
            line.width() / room + 2
        } else {
            1
        }
    });
    let area = clear_centre(frame, within, WIDTH, 2 + rows.sum::<usize>());
    scrolled(frame, area, dialog(&page.title), &mut page.text);
}

fn picker(frame: &mut Frame<'_>, within: Rect, picker: &Picker) {
    const WIDTH: u16 = 64;
    const MAX_CHOICES: usize = 14;
    // A list keeps a row free for the typed text as a choice. The border and the input take three.
    let choice_rows = if picker.labels.is_empty() {
        0
    } else {
        picker.labels.len() + 1
    };
    let area = clear_centre(frame, within, WIDTH, 3 + choice_rows.min(MAX_CHOICES));
    let block = dialog(&picker.prompt);
    let inner = block.inner(area);
    frame.render_widget(block, area);

    // Input that is too long scrolls to the left.
    let typed = span(format_args!("> {}", picker.typed));
    let hidden = typed
        .width()
        .saturating_sub(usize::from(inner.width.saturating_sub(1))) as u16;
    let x = inner.x + (typed.width() as u16).saturating_sub(hidden);
    frame.set_cursor_position(Position::new(x, inner.y));
    frame.render_widget(Paragraph::new(typed).scroll((0, hidden)), inner);

    let start = (picker.cursor + 2).saturating_sub(inner.height.into());
    for (position, line) in (start..).zip(inner.rows().skip(1)) {
        let label = match picker.matches.get(position) {
            Some(index) => span(&picker.labels[*index]),
            None if position == picker.matches.len() && picker.offers_typed() => {
                span(format_args!("{} ({})", picker.typed, picker.typed_note()))
            }
            None => break,
        };
        let label = fitted(&label, line.width.into());
        frame.render_widget(
            if position == picker.cursor {
                label.reversed()
            } else {
                label
            },
            line,
        );
    }
}
