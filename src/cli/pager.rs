//! Shows long text in the user's pager.

use std::io::{self, Write as _};
use std::process::{Command, Stdio};

use super::ui::Ui;
use crate::util::environment::Environment;

/// Shows what `print` prints in `PAGER`, or else in `less`. Without either, it is simply printed.
pub(super) fn page(ui: &Ui, environment: &Environment, print: impl FnOnce()) {
    let text = ui.capture(print);
    if run_pager(environment, &text).is_none() {
        ui.print_verbatim(&text);
        ui.flush_for_prompt();
    }
}

/// Returns `None` if no pager could be started.
fn run_pager(environment: &Environment, text: &str) -> Option<()> {
    let line = environment.variable("PAGER").and_then(|line| line.to_str());
    let words = shlex::split(line.unwrap_or("less"))?;
    let (program, arguments) = words.split_first()?;
    let mut command = Command::new(environment.find_program(program)?);
    if environment.variable("LESS").is_none() {
        // These are git's options: show colours, and end at once if the text fits the screen.
        command.env("LESS", "FRX");
    }
    let mut pager = command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(io::stderr())
        .spawn()
        .ok()?;
    // The person may quit before the pager has read everything.
    let _ = pager.stdin.take()?.write_all(text.as_bytes());
    let _ = pager.wait();
    Some(())
}
