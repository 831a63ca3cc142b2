//! The terminal interface. It reads through the library, and makes each change by running a
//! command:
//! first with `--dry-run` as a preview, and then with `--plan`. So it stores nothing, and has no
//! rules of its own.
//!
//! [`run`] is the event loop. `keys` turns input into changes to the `App`, `draw` renders that,
//! and
//! `work` does everything slow on other threads.

mod actions;
mod app;
mod backend;
mod choices;
mod details;
mod dialog;
mod draw;
mod flow;
mod keys;
mod list;
mod markdown;
mod rows;
mod terminal;
mod text;
mod work;

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use app::App;
pub(crate) use backend::{Backend, Transcript};
use terminal::Screen;
use work::{Activity, Message, Workers};

use crate::util::error::Result;
use crate::util::progress::Progress;

/// How often the spinner turns, and how soon a signal is noticed.
const TICK: Duration = Duration::from_millis(100);

/// Runs the interface until the person quits. `make_backend` is given the progress reporter that
/// feeds the spinner.
pub(crate) fn run(make_backend: impl FnOnce(Arc<dyn Progress>) -> Result<Backend>) -> Result<()> {
    let activity = Arc::new(Activity::default());
    let backend = Arc::new(make_backend(activity.clone())?);
    let (sender, messages) = channel();
    let mut screen = Screen::open(sender.clone())?;
    let mut app = App::new(Workers::start(&backend, &sender, activity)?);

    let mut needs_redraw = true;
    while !app.is_quitting && !screen.is_told_to_stop() {
        if needs_redraw {
            screen.draw(|frame| draw::all(frame, &mut app, backend.has_colour))?;
            app.fetch_what_is_shown();
        }
        needs_redraw = app.workers.is_busy();

        // Wait for one message, and take all others that have arrived before drawing again.
        let mut next = messages.recv_timeout(TICK).ok();
        while let Some(message) = next {
            match message {
                Message::Input(event) => needs_redraw |= keys::handle(&mut app, &event),
                Message::Finished(job) => {
                    needs_redraw |= app.finish_job(job);
                    keys::replay_typed_ahead(&mut app);
                }
                Message::HungUp => return Ok(()),
            }
            next = messages.try_recv().ok();
        }
        app.watch_home();
    }
    Ok(())
}
