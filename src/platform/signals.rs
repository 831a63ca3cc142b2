//! Turns requests to end this process into flags that the program checks.

use std::ffi::c_int;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::{consts, flag};

#[cfg(unix)]
const TERMINATION: &[c_int] = &[consts::SIGHUP, consts::SIGINT, consts::SIGTERM];
/// The C runtime raises `SIGBREAK` for Ctrl-Break and for a console that is being closed.
#[cfg(windows)]
const TERMINATION: &[c_int] = &[consts::SIGBREAK, consts::SIGINT, consts::SIGTERM];

/// Makes Ctrl-C, a closed terminal and a request to terminate set `is_requested`, in place of
/// ending the process.
pub(crate) fn catch_termination(is_requested: &Arc<AtomicBool>) -> io::Result<()> {
    for signal in TERMINATION {
        flag::register(*signal, Arc::clone(is_requested))?;
    }
    Ok(())
}

/// Like [`catch_termination`], except that the process still ends while `may_end` is true.
pub(crate) fn catch_termination_unless(
    may_end: &Arc<AtomicBool>,
    is_requested: &Arc<AtomicBool>,
) -> io::Result<()> {
    for signal in TERMINATION {
        flag::register_conditional_default(*signal, Arc::clone(may_end))?;
    }
    catch_termination(is_requested)
}

/// Like [`catch_termination`], and also for a request to quit (`Ctrl-\`) where there is one.
#[cfg(feature = "tui")]
pub(crate) fn catch_termination_and_quit(is_requested: &Arc<AtomicBool>) -> io::Result<()> {
    #[cfg(unix)]
    flag::register(consts::SIGQUIT, Arc::clone(is_requested))?;
    catch_termination(is_requested)
}

/// Makes Ctrl-C end the process only while `condition` is true.
pub(crate) fn end_on_interrupt_while(condition: &Arc<AtomicBool>) -> io::Result<()> {
    flag::register_conditional_default(consts::SIGINT, Arc::clone(condition))?;
    Ok(())
}
