//! Takes the terminal over, and gives it back however the program ends.

use std::io;
use std::io::{BufWriter, Stdout};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use ratatui::backend::CrosstermBackend;
use ratatui::crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use ratatui::crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use ratatui::crossterm::{cursor, event, execute};
use ratatui::{Frame, Terminal};

use super::work::Message;
use crate::platform::signals;

/// The terminal in raw mode, on its alternate screen. Dropping this restores it.
pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    is_told_to_stop: Arc<AtomicBool>,
}

impl Screen {
    /// Takes the terminal over, and starts a thread that sends its events to `inputs`.
    pub(super) fn open<S: 'static>(inputs: Sender<Message<S>>) -> io::Result<Self> {
        let is_told_to_stop = Arc::default();
        signals::catch_termination_and_quit(&is_told_to_stop)?;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // After a worker's panic, the drawing thread would go on drawing on the restored
            // terminal.
            std::process::exit(101);
        }));
        let terminal = Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
            64 << 10,
            io::stdout(),
        )))?;
        let screen = Self {
            terminal,
            is_told_to_stop,
        };
        enable_raw_mode()?;
        // Without bracketed paste, pasted text would be taken for keys.
        execute!(
            io::stdout(),
            EnterAlternateScreen,
            EnableMouseCapture,
            EnableBracketedPaste
        )?;
        std::thread::Builder::new().spawn(move || {
            while let Ok(event) = event::read() {
                if inputs.send(Message::Input(event)).is_err() {
                    return;
                }
            }
            let _ = inputs.send(Message::HungUp);
        })?;
        Ok(screen)
    }

    /// Whether a signal has asked the program to end.
    pub(super) fn is_told_to_stop(&self) -> bool {
        self.is_told_to_stop.load(Ordering::Relaxed)
    }

    pub(super) fn draw(&mut self, render: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        self.terminal.draw(render).map(drop)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        // ratatui would do this later, and print an error if the terminal has gone.
        let _ = self.terminal.show_cursor();
        restore();
    }
}

/// Gives the terminal back. Errors are ignored, since there is nowhere to report them.
fn restore() {
    let _ = disable_raw_mode();
    let _ = execute!(
        io::stdout(),
        DisableBracketedPaste,
        DisableMouseCapture,
        LeaveAlternateScreen,
        cursor::Show
    );
}
