//! Draws progress bars on standard error.

use std::io;
use std::io::{IsTerminal as _, Write as _};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::RwLock;

use super::line::escape;
use crate::platform::conventions::PathText as _;
use crate::util::progress::Progress;

/// Shows the library's current task as a progress bar, if standard error is a terminal.
pub(super) struct Bars {
    enabled: bool,
    /// How long to wait for a lock, if not the default time.
    patience: Option<Duration>,
    current: RwLock<Option<ProgressBar>>,
}

impl Bars {
    pub(super) fn new(quiet: bool, patience: Option<Duration>) -> Self {
        Self {
            patience,
            enabled: !quiet && io::stderr().is_terminal(),
            current: RwLock::default(),
        }
    }
}

impl Progress for Bars {
    fn begin(&self, task: &str, total: Option<usize>) {
        if !self.enabled {
            return;
        }
        let (bar, template) = match total {
            Some(total) => (
                ProgressBar::new(total as u64),
                "{msg} [{bar:30}] {pos}/{len}",
            ),
            None => (ProgressBar::no_length(), "{msg}…"),
        };
        if let Ok(style) = ProgressStyle::with_template(template) {
            bar.set_style(style.progress_chars("=> "));
        }
        bar.set_message(escape(task).into_owned());
        if let Some(earlier) = self.current.write().replace(bar) {
            earlier.finish_and_clear();
        }
    }

    fn advance(&self) {
        if self.enabled
            && let Some(bar) = &*self.current.read()
        {
            bar.inc(1);
        }
    }

    fn end(&self) {
        if let Some(bar) = self.current.write().take() {
            bar.finish_and_clear();
        }
    }

    fn pause(&self) {
        if let Some(bar) = &*self.current.read() {
            bar.set_draw_target(ProgressDrawTarget::hidden());
            // A hidden bar leaves its last line behind, which this erases.
            let _ = write!(anstream::AutoStream::always(io::stderr()), "\r\x1b[2K");
        }
    }

    fn resume(&self) {
        if let Some(bar) = &*self.current.read() {
            bar.set_draw_target(ProgressDrawTarget::stderr());
            bar.tick();
        }
    }

    fn patience(&self) -> Duration {
        self.patience.unwrap_or_else(|| ().patience())
    }

    fn waiting(&self, path: &Path) {
        self.end();
        let _ = writeln!(
            io::stderr(),
            "Waiting for another skillstow to release `{}`",
            escape(&path.with_slashes())
        );
    }
}
