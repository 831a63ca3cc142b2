//! Turns requests to end this process into flags that the program checks.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

/// Makes Ctrl-C, a closed terminal and a request to terminate set `is_requested`, in place of
/// ending the process.
pub(crate) fn catch_termination(is_requested: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        flag::register(signal, Arc::clone(is_requested))?;
    }
    Ok(())
}

/// Makes a request to quit (`Ctrl-\`) set `is_requested`, in place of ending the process.
#[cfg(feature = "tui")]
pub(crate) fn catch_quit(is_requested: &Arc<AtomicBool>) -> io::Result<()> {
    flag::register(signal_hook::consts::SIGQUIT, Arc::clone(is_requested))?;
    Ok(())
}

/// Makes Ctrl-C end the process only while `condition` is true.
pub(crate) fn end_on_interrupt_while(condition: &Arc<AtomicBool>) -> io::Result<()> {
    flag::register_conditional_default(SIGINT, Arc::clone(condition))?;
    Ok(())
}
