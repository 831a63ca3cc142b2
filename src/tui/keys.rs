//! What each key, and the mouse wheel, does.

use ratatui::crossterm::event::{Event, KeyCode, KeyEventKind, KeyModifiers, MouseEventKind};
use ratatui::layout::Position;
use ratatui::style::Stylize as _;
use ratatui::text::Line;

use super::app::App;
use super::dialog::{Dialog, Page};
use super::rows::View;
use super::text::Lines;
use super::work::Lane;
use super::{actions, details};

const WHEEL: isize = 3;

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

/// An event, in the terms that matter here.
enum Input {
    Key(KeyCode),
    Control(char),
    Text(String),
    Wheel(isize, Position),
}

/// Returns whether the screen may have to change.
pub(super) fn handle(app: &mut App, event: &Event) -> bool {
    let input = match event {
        Event::Key(key) if key.kind == KeyEventKind::Release => return false,
        Event::Key(key) => match key.code {
            KeyCode::Char(c) if key.modifiers.contains(KeyModifiers::CONTROL) => Input::Control(c),
            code => Input::Key(code),
        },
        Event::Paste(text) => Input::Text(text.replace(char::is_control, " ")),
        Event::Mouse(mouse) => match mouse.kind {
            MouseEventKind::ScrollDown => {
                Input::Wheel(WHEEL, Position::new(mouse.column, mouse.row))
            }
            MouseEventKind::ScrollUp => {
                Input::Wheel(-WHEEL, Position::new(mouse.column, mouse.row))
            }
            _ => return false,
        },
        _ => return true,
    };
    match (app.dialog.take(), input) {
        (dialog, Input::Control('c')) => (app.dialog, app.is_quitting) = (dialog, true),
        (Some(Dialog::Waiting { is_writing: false }), Input::Key(KeyCode::Esc)) => {
            app.workers.forget(Lane::Dialog);
            app.typed_ahead.clear();
        }
        (Some(waiting @ Dialog::Waiting { .. }), _) => {
            app.dialog = Some(waiting);
            app.typed_ahead.push_back(event.clone());
        }
        (Some(dialog), input) => in_dialog(app, dialog, input),
        (None, input) if app.is_typing => while_typing(app, input),
        // It is meant for the row that narrowing is about to put under the cursor.
        (None, Input::Key(_)) if app.workers.awaits(Lane::Narrowing) => {
            app.typed_ahead.push_back(event.clone())
        }
        // Likewise for rows that are being read. One can always leave.
        (None, Input::Key(code))
            if app.list().listing.is_none()
                && !(app.typed_ahead.is_empty()
                    && matches!(
                        code,
                        KeyCode::Char('q' | '1'..='5') | KeyCode::Tab | KeyCode::BackTab
                    )) =>
        {
            app.typed_ahead.push_back(event.clone())
        }
        (None, input) => in_view(app, &input),
    }
    true
}

/// How far `input` moves, where letters are not typed.
fn motion(input: &Input, page: usize) -> Option<isize> {
    match input {
        Input::Key(KeyCode::Char('j')) => Some(1),
        Input::Key(KeyCode::Char('k')) => Some(-1),
        Input::Key(KeyCode::Char('g') | KeyCode::Home) => Some(-FAR),
        Input::Key(KeyCode::Char('G') | KeyCode::End) => Some(FAR),
        _ => arrow(input, page),
    }
}

fn arrow(input: &Input, page: usize) -> Option<isize> {
    match input {
        Input::Key(KeyCode::Down) | Input::Control('n') => Some(1),
        Input::Key(KeyCode::Up) | Input::Control('p') => Some(-1),
        Input::Key(KeyCode::PageDown) => Some(page as isize),
        Input::Key(KeyCode::PageUp) => Some(-(page as isize)),
        Input::Wheel(by, _) => Some(*by),
        _ => None,
    }
}

fn edit(typed: &mut String, input: Input) {
    match input {
        Input::Key(KeyCode::Char(c)) => typed.push(c),
        Input::Text(text) => typed.push_str(&text),
        Input::Key(KeyCode::Backspace) | Input::Control('h') => _ = typed.pop(),
        Input::Control('u') => typed.clear(),
        _ => {}
    }
}

fn in_dialog(app: &mut App, mut dialog: Dialog, input: Input) {
    let page = usize::from(app.details_area.height);
    match (&mut dialog, input) {
        (_, Input::Key(KeyCode::Esc))
        | (Dialog::Page(_), Input::Key(KeyCode::Char('n' | 'q' | '?'))) => return,
        // Enter leads here from the pickers, so a repeated one must not consent.
        (Dialog::Page(Page { on_consent: None, .. }), Input::Key(KeyCode::Enter)) => return,
        (Dialog::Page(page), Input::Key(KeyCode::Char('y'))) => {
            return page.on_consent.take().into_iter().for_each(|words| app.apply(words));
        }
        (Dialog::Page(shown), input) => shown.text.scroll(motion(&input, page).unwrap_or(0)),
        (Dialog::Picker(_), Input::Key(KeyCode::Enter)) => {
            return if let Dialog::Picker(picker) = dialog {
                picker.answer(app)
            };
        }
        (Dialog::Picker(picker), input) => match arrow(&input, page) {
            Some(by) => picker.step(by),
            None => picker.retype(|typed| edit(typed, input)),
        },
        (Dialog::Waiting { .. }, _) => {}
    }
    app.dialog = Some(dialog);
}

fn while_typing(app: &mut App, input: Input) {
    match (arrow(&input, app.list().shown.len()), input) {
        (Some(by), _) => app.list_mut().step(by),
        (_, Input::Key(KeyCode::Enter)) => app.is_typing = false,
        (_, Input::Key(KeyCode::Esc)) => {
            app.is_typing = false;
            app.narrow(String::clear);
        }
        (_, input) => app.narrow(|query| edit(query, input)),
    }
}

fn in_view(app: &mut App, input: &Input) {
    app.notice = None;
    let (cursor, half) = (app.list().cursor, (app.details_area.height / 2) as isize);
    let pages = app.current_row().map_or(1, |row| details::pages(row.kind).len());
    let view = |by: usize| View::ALL[(app.view as usize + by) % View::ALL.len()];
    match (motion(input, app.list().shown.len()), input) {
        (_, Input::Wheel(by, at)) if app.details_area.contains(*at) => app.details.scroll(*by),
        (Some(by), _) => app.list_mut().step(by),
        (_, Input::Control('d')) => app.details.scroll(half),
        (_, Input::Control('u')) => app.details.scroll(-half),
        (_, Input::Key(code)) => match code {
            KeyCode::Char('J') => app.details.scroll(WHEEL),
            KeyCode::Char('K') => app.details.scroll(-WHEEL),
            KeyCode::Char('l') | KeyCode::Right => {
                app.list_mut().page = (app.list().page + 1) % pages
            }
            KeyCode::Char('h') | KeyCode::Left => {
                app.list_mut().page = (app.list().page + pages - 1) % pages
            }
            KeyCode::Tab => app.switch_to(view(1)),
            KeyCode::BackTab => app.switch_to(view(View::ALL.len() - 1)),
            KeyCode::Char(digit @ '1'..='5') => {
                app.switch_to(View::ALL[*digit as usize - '1' as usize])
            }
            KeyCode::Char('/') => app.is_typing = true,
            KeyCode::Char('f') if app.view == View::Skills => app.offer_filters(),
            KeyCode::Char(' ') => {
                app.toggle_marks(cursor..cursor + 1);
                app.list_mut().step(1);
            }
            KeyCode::Char('*') => app.toggle_marks(0..app.list().len()),
            KeyCode::Esc if !app.list().marked.is_empty() => app.list_mut().marked.clear(),
            KeyCode::Esc if !app.list().query.is_empty() => app.narrow(String::clear),
            KeyCode::Esc if app.view == View::Skills => {
                app.conditions.last().cloned().iter().for_each(|last| app.toggle_condition(last))
            }
            KeyCode::Enter => app.offer_actions(),
            KeyCode::Char('r') => app.reload(),
            KeyCode::Char('?') => app.show("Keys", help(app)),
            KeyCode::Char('q') => app.is_quitting = true,
            KeyCode::Char(key) => actions::offered(app.view, app.current_row().as_ref())
                .filter(|action| action.key == *key)
                .take(1)
                .for_each(|action| app.begin(action)),
            _ => {}
        },
        _ => {}
    }
}

fn help(app: &App) -> Lines {
    let line = |keys: &str, what: &'static str| {
        Line::from_iter([format!("{keys:10}").bold(), what.into()])
    };
    let actions = actions::offered(app.view, app.current_row().as_ref())
        .map(|action| line(&action.key.to_string(), action.label));
    HELP.iter().map(|(keys, what)| line(keys, what)).chain(actions).collect()
}
