//! One frame. It reads only what is in memory, and only the rows that it shows.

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

/// A wider list has room for what each row is about.
const LABEL: usize = 36;

pub(super) fn all(frame: &mut Frame<'_>, app: &mut App, has_colour: bool) {
    let [top, middle, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)])
            .areas(frame.area());
    let [left, right] = Layout::horizontal([
        Constraint::Percentage(if middle.width < 110 { 50 } else { 44 }),
        Constraint::Fill(1),
    ])
    .areas(middle);
    tabs(frame, top, app);
    list(frame, left, app);
    page(frame, right, app);
    frame.render_widget(key_bar(app, bottom.width.into()), bottom);
    match &mut app.dialog {
        Some(Dialog::Picker(shown)) => picker(frame, middle, shown),
        Some(Dialog::Page(shown)) => dialog_page(frame, middle, shown),
        Some(Dialog::Waiting { .. }) | None => {}
    }
    if !has_colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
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
        if view == app.view { label.bold().reversed() } else { label }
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
    let list = app.list();
    let conditions = app
        .conditions
        .iter()
        .filter(|_| app.view == View::Skills)
        .map(|condition| span(format_args!("[{}] ", condition.label())).cyan());
    let title =
        Line::from_iter([format!(" {} ", app.view.title()).bold()].into_iter().chain(conditions));
    let marked = if list.marked.is_empty() {
        String::new()
    } else {
        format!(" {} marked,", list.marked.len())
    };
    let count = format!("{marked} {} of {} ", (list.cursor + 1).min(list.len()), list.len());
    let mut block = pane(title).title_bottom(Line::from(count).right_aligned());
    if app.is_typing || !list.query.is_empty() {
        let query = span(format_args!(" /{} ", list.query)).cyan();
        if app.is_typing {
            frame.set_cursor_position(Position::new(
                area.x.saturating_add(query.width() as u16).min(area.right()),
                area.bottom().saturating_sub(1),
            ));
        }
        block = block.title_bottom(query);
    }
    let inner = block.inner(area);
    frame.render_widget(block, area);

    let (height, list) = (usize::from(inner.height), app.list_mut());
    let start = list
        .shown
        .start
        .min(list.cursor)
        .max((list.cursor + 1).saturating_sub(height))
        .min(list.len().saturating_sub(height));
    list.shown = start..start + height;
    let list = app.list();
    for (at, line) in list.shown.clone().zip(inner.rows()) {
        let Some(row) = app.row(at) else { break };
        let text = row_line(
            app.view,
            &row,
            list.marked.contains(&(row.kind, row.key.clone())),
            line.width.into(),
        );
        frame.render_widget(text, line);
        if at == list.cursor {
            // One bar in the terminal's own colours, which is legible in any theme.
            frame.buffer_mut().set_style(line, Style::new().fg(Color::Reset).not_dim().reversed());
        }
    }
}

fn row_line(view: View, row: &Row, is_marked: bool, width: usize) -> Line<'static> {
    // A snapshot's message needs the room more than its id does.
    let notes = if view == View::History && width < 60 { [0, 7] } else { [11, 9] };
    let room = width.saturating_sub(2 + notes[0] + notes[1]);
    let about = if room > LABEL + 12 { room - LABEL } else { 0 };
    Line::from_iter([
        if is_marked { "●".magenta() } else { " ".into() },
        fitted(&span(&row.label), room - about),
        " ".into(),
        fitted(&row.notes[0], notes[0]),
        fitted(&row.notes[1], notes[1]),
        fitted(&span(format_args!(" {}", row.about)).dim(), about),
    ])
}

fn page(frame: &mut Frame<'_>, area: Rect, app: &mut App) {
    let pages = app.current_row().map_or(&[][..], |row| details::pages(row.kind));
    let tab = |(at, name): (usize, &&str)| {
        let label = Span::raw(format!(" {name} "));
        if at == app.list().page % pages.len() { label.bold().underlined() } else { label.dim() }
    };
    let block =
        pane(Line::from_iter(pages.iter().enumerate().map(tab))).padding(Padding::horizontal(1));
    app.details_area = area;
    let is_narrowed =
        app.list().total() > 0 || (app.view == View::Skills && !app.conditions.is_empty());
    let instead = match &app.list().listing {
        None => vec!["Reading…".dim().into()],
        Some(Err(error)) => text::of_error(error),
        Some(Ok(_)) if !pages.is_empty() => return scrolled(frame, area, block, &mut app.details),
        Some(Ok(_)) if is_narrowed => vec!["Nothing matches. Esc widens the list again.".into()],
        Some(Ok(_)) => markdown::render(app.view.when_empty()),
    };
    scrolled(frame, area, block, &mut Scrolled::new(instead));
}

/// Only the lines up to the last one shown are wrapped.
fn scrolled(frame: &mut Frame<'_>, area: Rect, block: Block<'_>, text: &mut Scrolled) {
    let inner = block.inner(area);
    let wrapped =
        |lines: &[Line<'static>]| Paragraph::new(lines.to_vec()).wrap(Wrap { trim: false });
    let (height, mut ends, mut rows) = (usize::from(inner.height), Vec::new(), 0);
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
    let within = text.offset - first.checked_sub(1).map_or(0, |before| ends[before]);
    let more = if rows > text.offset + height { " ↓ more " } else { "" };
    let paragraph = wrapped(&text.lines[first..ends.len()]).scroll((within.min(60_000) as u16, 0));
    frame.render_widget(
        paragraph.block(block.title_bottom(Line::from(more.dim()).right_aligned())),
        area,
    );
}

fn key_bar(app: &App, width: usize) -> Line<'static> {
    let key =
        |(key, what): (&str, &str)| [format!(" {key} ").bold().cyan(), format!("{what} ").into()];
    let fixed: &[_] = match &app.dialog {
        Some(Dialog::Page(Page { on_consent: Some(_), .. })) => {
            &[("y", "apply"), ("n", "cancel"), ("j k", "scroll")]
        }
        Some(Dialog::Page(_)) => &[("Esc", "close"), ("j k", "scroll")],
        Some(Dialog::Picker(_)) => &[("Enter", "choose"), ("↓ ↑", "move"), ("Esc", "cancel")],
        Some(Dialog::Waiting { is_writing: true }) => &[("Ctrl-C", "stop and quit")],
        Some(Dialog::Waiting { .. }) => &[("Esc", "cancel")],
        None if app.is_typing => &[("Enter", "keep"), ("Esc", "clear")],
        None => {
            let last = [("Enter", "more"), ("?", "help"), ("q", "quit")].map(key).concat();
            if let Some(notice) = &app.notice {
                let notice = [" ".into()].into_iter().chain(notice.spans.clone());
                return notice.chain([" ".into()]).chain(last).collect();
            }

            let first = [("/", "find"), ("f", "filter"), ("Space", "mark")]
                .into_iter()
                .take(if app.view == View::Skills { 3 } else { 0 })
                .map(key);
            let actions = actions::offered(app.view, app.current_row().as_ref())
                .map(|action| key((&action.key.to_string(), action.label)));
            let mut used: usize = last.iter().map(Span::width).sum();
            let fits = |pair: &[Span<'_>; 2]| {
                used += pair[0].width() + pair[1].width();
                used <= width
            };
            return first.chain(actions).take_while(fits).flatten().chain(last).collect();
        }
    };
    fixed.iter().copied().flat_map(key).collect()
}

fn over(frame: &mut Frame<'_>, within: Rect, width: u16, height: usize) -> Rect {
    let area = within
        .inner(Margin::new(2, 0))
        .centered(Constraint::Max(width), Constraint::Max(height.min(1000) as u16));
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
    let rows = page
        .text
        .lines
        .iter()
        .take(1000)
        .map(|line| if line.width() > room { line.width() / room + 2 } else { 1 });
    let area = over(frame, within, WIDTH, 2 + rows.sum::<usize>());
    scrolled(frame, area, dialog(&page.title), &mut page.text);
}

fn picker(frame: &mut Frame<'_>, within: Rect, picker: &Picker) {
    let area = over(
        frame,
        within,
        64,
        3 + (picker.labels.len() + usize::from(!picker.labels.is_empty())).min(14),
    );
    let (block, typed) = (dialog(&picker.prompt), span(format_args!("> {}", picker.typed)));
    let inner = block.inner(area);
    frame.render_widget(block, area);
    let hidden = typed.width().saturating_sub(usize::from(inner.width.saturating_sub(1))) as u16;
    frame.set_cursor_position(Position::new(
        inner.x + (typed.width() as u16).saturating_sub(hidden),
        inner.y,
    ));
    frame.render_widget(Paragraph::new(typed).scroll((0, hidden)), inner);
    let labels = picker.matches.iter().map(|at| span(&picker.labels[*at]));
    let labels = labels
        .chain(picker.offers_typed().then(|| span(format_args!("{} (as typed)", picker.typed))));
    let start = (picker.cursor + 2).saturating_sub(inner.height.into());
    for ((at, label), line) in labels.enumerate().skip(start).zip(inner.rows().skip(1)) {
        let label = fitted(&label, line.width.into());
        frame.render_widget(if at == picker.cursor { label.reversed() } else { label }, line);
    }
}
