//! The terminal interface. It reads through the library, and each change is a command, previewed
//! with `--dry-run` and then applied with `--plan`. So it has no state and no rule of its own.

mod actions;
mod app;
mod choices;
mod details;
mod dialog;
mod draw;
mod flow;
mod keys;
mod markdown;
mod rows;
mod terminal;
mod text;
mod work;

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use crate::home::Home;
use crate::util::error::Result;
use crate::util::progress::Progress;
use app::App;
use terminal::Screen;
use work::{Activity, Message, Workers};

/// How often a spinner turns, and a signal is noticed.
const TICK: Duration = Duration::from_millis(100);

type Runner = dyn Fn(&[String]) -> Transcript + Send + Sync;

/// What the command line lends to the interface.
pub(crate) struct Backend {
    /// The home is opened afresh for each piece of work, so nothing is held between them.
    pub(crate) open: Box<dyn Fn() -> Result<Home> + Send + Sync>,
    /// Runs `skillstow` with these arguments, and never prompts.
    pub(crate) run: Box<Runner>,
    pub(crate) has_colour: bool,
}

/// What a command has said and come to.
pub(crate) struct Transcript {
    /// With escape sequences for colour, and no others.
    pub(crate) text: String,
    /// Set if it has a plan that changes anything.
    pub(crate) plan: Option<String>,
    pub(crate) is_done: bool,
}

pub(crate) fn run(backend: impl FnOnce(Arc<dyn Progress>) -> Result<Backend>) -> Result<()> {
    let (activity, (sender, messages)) = (Arc::new(Activity::default()), channel());
    let backend = Arc::new(backend(Arc::clone(&activity) as _)?);
    let (mut screen, has_colour) = (Screen::open(sender.clone())?, backend.has_colour);
    let mut app = App::new(Workers::start(&backend, &sender, activity)?);
    let mut is_stale = true;
    while !app.is_quitting && !screen.is_told_to_stop() {
        if is_stale {
            screen.draw(|frame| draw::all(frame, &mut app, has_colour))?;
            app.fetch_what_is_shown();
        }
        is_stale = app.workers.is_busy();
        for message in messages.recv_timeout(TICK).into_iter().chain(messages.try_iter()) {
            is_stale |= match message {
                Message::Input(event) => keys::handle(&mut app, &event),
                Message::Done(done) => done.apply(&mut app),
                Message::HungUp => return Ok(()),
            };
        }
        app.watch_home();
    }
    Ok(())
}
