//! Taking the terminal over, and giving it back however the program ends.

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

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<BufWriter<Stdout>>>,
    is_told_to_stop: Arc<AtomicBool>,
}

impl Screen {
    /// Keys and other events go to `inputs` from then on.
    pub(super) fn open(inputs: Sender<Message>) -> io::Result<Self> {
        let is_told_to_stop = Arc::default();
        signals::catch_termination(&is_told_to_stop)?;
        signals::catch_quit(&is_told_to_stop)?;
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            restore();
            report(panic);
            // If it was a worker's, the drawing thread would go on, on a terminal that is no longer ours.
            std::process::exit(101);
        }));
        let terminal =
            Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(64 << 10, io::stdout())))?;
        let screen = Self { terminal, is_told_to_stop };
        enable_raw_mode()?;
        // Otherwise pasted text would be taken for commands.
        execute!(io::stdout(), EnterAlternateScreen, EnableMouseCapture, EnableBracketedPaste)?;
        std::thread::Builder::new().spawn(move || {
            while event::read().is_ok_and(|event| inputs.send(Message::Input(event)).is_ok()) {}
            inputs.send(Message::HungUp).ok()
        })?;
        Ok(screen)
    }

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

/// There is nowhere to report this failing.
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
