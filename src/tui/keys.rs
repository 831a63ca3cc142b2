//! Decides what each key, and the mouse wheel, does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use ratatui::layout::Position;
use ratatui::style::Stylize as _;
use ratatui::text::Line;

use super::app::App;
use super::dialog::{Dialog, Page, Picker};
use super::rows::View;
use super::text::Lines;
use super::work::Lane;
use super::{actions, details};

/// How many rows one notch of the wheel scrolls.
const WHEEL: isize = 3;

/// A distance that reaches either end of any list.
const FAR: isize = isize::MAX / 2;

const HELP: [(&str, &str); 13] = [
    ("1-5, Tab", "change the view"),
    ("j k, ↓ ↑", "move in the list; also PgDn, PgUp, g and G"),
    ("h l, ← →", "change the page on the right"),
    ("J K", "scroll that page; also Ctrl-D and Ctrl-U"),
    ("/", "narrow the list; Enter keeps that"),
    ("f", "filter the skills"),
    ("Space, *", "mark a skill, or all that are listed"),
    ("Esc", "drop the marks, the narrowing, and then the filters"),
    ("Enter", "choose from all that can be done here"),
    ("r", "read everything again"),
    ("q", "quit"),
    ("", ""),
    ("", "Each of these shows its plan, and waits for y:"),
];

/// An event that can do something.
enum Input {
    Key(KeyCode),
    /// A letter with Ctrl held.
    Control(char),
    /// Pasted text.
    Text(String),
    Wheel {
        rows: isize,
        at: Position,
    },
}

/// Acts on `event`. Returns whether the screen may have to change.
pub(super) fn handle(app: &mut App, event: &Event) -> bool {
    let input = match event {
        Event::Key(key) if key.kind == KeyEventKind::Release => return false,
        Event::Key(key) => match key.code {
            KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => Input::Control(c),
            code => Input::Key(code),
        },
        Event::Paste(text) => Input::Text(text.replace(char::is_control, " ")),
        Event::Mouse(mouse) => {
            let rows = match mouse.kind {
                MouseEventKind::ScrollDown => WHEEL,
                MouseEventKind::ScrollUp => -WHEEL,
                _ => return false,
            };
            Input::Wheel {
                rows,
                at: Position::new(mouse.column, mouse.row),
            }
        }
        _ => return true,
    };
    if matches!(input, Input::Control('c')) {
        app.is_quitting = true;
        return true;
    }

    // The dialog closes unless its handler puts it back.
    match app.dialog.take() {
        Some(Dialog::Loading) if matches!(input, Input::Key(KeyCode::Esc)) => {
            app.workers.forget(Lane::Dialog);
            app.typed_ahead.clear();
        }
        Some(waiting @ (Dialog::Loading | Dialog::Applying)) => {
            app.dialog = Some(waiting);
            app.typed_ahead.push_back(event.clone());
        }
        Some(Dialog::Page(page)) => in_page(app, page, &input),
        Some(Dialog::Picker(picker)) => in_picker(app, picker, input),
        None if app.is_typing => while_typing(app, input),
        None if must_wait_for_rows(app, &input) => app.typed_ahead.push_back(event.clone()),
        None => in_view(app, &input),
    }
    true
}

/// Handles the input that was held back, if what it may have waited for has just arrived.
pub(super) fn replay_typed_ahead(app: &mut App) {
    if !app.should_replay {
        return;
    }
    app.should_replay = false;
    for event in std::mem::take(&mut app.typed_ahead) {
        handle(app, &event);
    }
}

/// Whether `input` is a key that is meant for rows that are still being read or narrowed.
fn must_wait_for_rows(app: &App, input: &Input) -> bool {
    let Input::Key(code) = input else {
        return false;
    };
    if app.workers.awaits(Lane::Narrowing) {
        return true;
    }
    // One can leave a view that is still being read, unless earlier keys wait for it.
    let leaves_view = matches!(
        code,
        KeyCode::Char('q' | '1'..='5') | KeyCode::Tab | KeyCode::BackTab
    );
    let may_leave = leaves_view && app.typed_ahead.is_empty();
    app.list().listing.is_none() && !may_leave
}

/// Returns how many rows `input` moves by, where letters are commands. `page` is the height of a
/// page.
fn motion(input: &Input, page: usize) -> Option<isize> {
    match input {
        Input::Key(KeyCode::Char('j')) => Some(1),
        Input::Key(KeyCode::Char('k')) => Some(-1),
        Input::Key(KeyCode::Char('g') | KeyCode::Home) => Some(-FAR),
        Input::Key(KeyCode::Char('G') | KeyCode::End) => Some(FAR),
        _ => arrow(input, page),
    }
}

/// Returns how many rows `input` moves by, where letters are text.
fn arrow(input: &Input, page: usize) -> Option<isize> {
    match input {
        Input::Key(KeyCode::Down) | Input::Control('n') => Some(1),
        Input::Key(KeyCode::Up) | Input::Control('p') => Some(-1),
        Input::Key(KeyCode::PageDown) => Some(page as isize),
        Input::Key(KeyCode::PageUp) => Some(-(page as isize)),
        Input::Wheel { rows, .. } => Some(*rows),
        _ => None,
    }
}

fn edit(typed: &mut String, input: Input) {
    match input {
        Input::Key(KeyCode::Char(c)) => typed.push(c),
        Input::Text(text) => typed.push_str(&text),
        Input::Key(KeyCode::Backspace) | Input::Control('h') => {
            typed.pop();
        }
        Input::Control('u') => typed.clear(),
        _ => {}
    }
}

fn in_page(app: &mut App, mut page: Page, input: &Input) {
    match input {
        Input::Key(KeyCode::Esc | KeyCode::Char('n' | 'q' | '?')) => {}
        // Enter only closes a page with no plan. It is also the key that leads here from a picker,
        // so a repeated one must not be consent.
        Input::Key(KeyCode::Enter) if page.on_consent.is_none() => {}
        Input::Key(KeyCode::Char('y')) => {
            if let Some(words) = page.on_consent {
                app.apply(words);
            }
        }
        _ => {
            if let Some(rows) = motion(input, app.details_area.height.into()) {
                page.text.scroll(rows);
            }
            app.dialog = Some(Dialog::Page(page));
        }
    }
}

fn in_picker(app: &mut App, mut picker: Box<Picker>, input: Input) {
    match input {
        Input::Key(KeyCode::Esc) => {}
        Input::Key(KeyCode::Enter) => app.answer(picker),
        _ => {
            if let Some(rows) = arrow(&input, app.details_area.height.into()) {
                picker.step(rows);
            } else {
                edit(&mut picker.typed, input);
                picker.narrow();
            }
            app.dialog = Some(Dialog::Picker(picker));
        }
    }
}

fn while_typing(app: &mut App, input: Input) {
    if let Some(rows) = arrow(&input, app.list().shown.len()) {
        app.list_mut().step(rows);
        return;
    }
    match input {
        Input::Key(KeyCode::Enter) => app.is_typing = false,
        Input::Key(KeyCode::Esc) => {
            app.is_typing = false;
            app.clear_query();
        }
        _ => {
            edit(&mut app.list_mut().query, input);
            app.narrow();
        }
    }
}

fn in_view(app: &mut App, input: &Input) {
    app.notice = None;
    if let Input::Wheel { rows, at } = input
        && app.details_area.contains(*at)
    {
        app.details.scroll(*rows);
        return;
    }
    if let Some(rows) = motion(input, app.list().shown.len()) {
        app.list_mut().step(rows);
        return;
    }
    let half_page = (app.details_area.height / 2) as isize;
    match input {
        Input::Control('d') => app.details.scroll(half_page),
        Input::Control('u') => app.details.scroll(-half_page),
        Input::Key(code) => key_in_view(app, *code),
        _ => {}
    }
}

fn key_in_view(app: &mut App, code: KeyCode) {
    let page = app.list().page;
    let pages = app
        .current_row()
        .map_or(1, |row| details::pages(row.kind).len());
    let view = app.view as usize;
    let views = View::ALL.len();
    match code {
        KeyCode::Char('J') => app.details.scroll(WHEEL),
        KeyCode::Char('K') => app.details.scroll(-WHEEL),
        KeyCode::Char('l') | KeyCode::Right => app.list_mut().page = (page + 1) % pages,
        KeyCode::Char('h') | KeyCode::Left => app.list_mut().page = (page + pages - 1) % pages,
        KeyCode::Tab => app.switch_to(View::ALL[(view + 1) % views]),
        KeyCode::BackTab => app.switch_to(View::ALL[(view + views - 1) % views]),
        KeyCode::Char(digit @ '1'..='5') => app.switch_to(View::ALL[digit as usize - '1' as usize]),
        KeyCode::Char('/') => app.is_typing = true,
        KeyCode::Char('f') if app.view == View::Skills => app.offer_filters(),
        KeyCode::Char(' ') => {
            let cursor = app.list().cursor;
            app.toggle_marks(cursor..cursor + 1);
            app.list_mut().step(1);
        }
        KeyCode::Char('*') => app.toggle_marks(0..app.list().len()),
        KeyCode::Esc if !app.list().marked.is_empty() => app.list_mut().marked.clear(),
        KeyCode::Esc if !app.list().query.is_empty() => app.clear_query(),
        KeyCode::Esc if app.view == View::Skills => {
            if let Some(last) = app.conditions.last().cloned() {
                app.toggle_condition(&last);
            }
        }
        KeyCode::Enter => app.offer_actions(),
        KeyCode::Char('r') => app.reload(),
        KeyCode::Char('?') => app.show("Keys", help(app)),
        KeyCode::Char('q') => app.is_quitting = true,
        KeyCode::Char(key) => {
            let mut offered = actions::offered(app.view, app.current_row().as_ref());
            if let Some(action) = offered.find(|action| action.key == key) {
                app.begin(action);
            }
        }
        _ => {}
    }
}

fn help(app: &App) -> Lines {
    let line = |keys: &str, what: &'static str| {
        Line::from_iter([format!("{keys:10}").bold(), what.into()])
    };
    let actions = actions::offered(app.view, app.current_row().as_ref())
        .map(|action| line(&action.key.to_string(), action.label));
    HELP.iter()
        .map(|(keys, what)| line(keys, what))
        .chain(actions)
        .collect()
}
