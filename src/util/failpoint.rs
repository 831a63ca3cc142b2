//! Named steps at which a test can stop the process or make a call fail.
//!
//! Without the `failpoints` feature every function here is empty.

use std::fmt::Display;
use std::io;

#[cfg(feature = "failpoints")]
pub(crate) use armed::arm_failpoints;

/// Marks a step. It fails or never returns if a test asked for that.
pub(crate) fn failpoint(name: impl Display) -> io::Result<()> {
    #[cfg(feature = "failpoints")]
    armed::trigger(&name)?;
    let _ = name;
    Ok(())
}

#[cfg(feature = "failpoints")]
mod armed {
    use std::io::{self, BufRead as _, Write as _};

    use parking_lot::Mutex;
    use rustix::io::Errno;
    use rustix::process::{Signal, getpid, kill_process};

    struct Trap {
        name: String,
        action: String,
        passes_left: usize,
    }

    static TRAPS: Mutex<Vec<Trap>> = Mutex::new(Vec::new());

    /// Arms steps from `NAME=ACTION[@PASSES],…`. A step lets `PASSES` calls through first.
    ///
    /// The actions are `kill`, `pause` (until a line arrives on standard input), and the errors
    /// `full`, `busy`, `unsupported` and `io`. `*=trace` names every step on standard error.
    #[doc(hidden)]
    pub(crate) fn arm_failpoints(spec: &str) {
        let traps = spec.split(',').filter_map(|trap| {
            let (name, action) = trap.split_once('=')?;
            let (action, passes) = action.split_once('@').unwrap_or((action, "0"));
            Some(Trap {
                name: name.into(),
                action: action.into(),
                passes_left: passes.parse().ok()?,
            })
        });
        *TRAPS.lock() = traps.collect();
    }

    pub(super) fn trigger(name: &dyn std::fmt::Display) -> io::Result<()> {
        let mut traps = TRAPS.lock();
        if traps.is_empty() {
            return Ok(());
        }
        let name = name.to_string();
        if traps.iter().any(|trap| trap.action == "trace") {
            // One write, so that a system-call trace shows it whole.
            io::stderr().write_all(format!("step {name}\n").as_bytes())?;
        }
        let Some(trap) = traps.iter_mut().find(|trap| trap.name == name) else { return Ok(()) };
        if trap.passes_left > 0 {
            trap.passes_left -= 1;
            return Ok(());
        }
        match trap.action.as_str() {
            "kill" => Ok(kill_process(getpid(), Signal::KILL)?),
            "pause" => {
                writeln!(io::stderr(), "paused at {name}")?;
                io::stdin().lock().read_line(&mut String::new()).map(drop)
            }
            "full" => Err(Errno::NOSPC.into()),
            "busy" => Err(Errno::BUSY.into()),
            "unsupported" => Err(Errno::INVAL.into()),
            _ => Err(Errno::IO.into()),
        }
    }
}
