//! Failpoints are named steps at which a test can stop the process or make a call fail.
//!
//! Without the `failpoints` feature they do nothing.

use std::fmt::Display;
use std::io;

#[cfg(feature = "failpoints")]
pub(crate) use armed::arm_failpoints;

/// Marks a step. The call fails, or never returns, if a test has asked for that.
pub(crate) fn failpoint(name: impl Display) -> io::Result<()> {
    #[cfg(feature = "failpoints")]
    armed::trigger(&name)?;
    let _ = name;
    Ok(())
}

#[cfg(feature = "failpoints")]
mod armed {
    use std::cell::Cell;
    use std::io::{self, BufRead as _, Write as _};

    use parking_lot::Mutex;

    use crate::platform::faults;

    /// What a test wants to happen at the step `name`.
    struct Trap {
        name: String,
        action: String,
        /// How many more times the step succeeds first.
        passes_left: usize,
    }

    static TRAPS: Mutex<Vec<Trap>> = Mutex::new(Vec::new());

    /// Arms steps from `NAME=ACTION[@PASSES],…`. A step lets `PASSES` calls through first.
    ///
    /// The actions are `kill`, `pause` (until a line arrives on standard input), and the errors
    /// `full`, `busy`, `unsupported` and `io`. `flaky` is `busy` twice, and then lets one call
    /// through. `*=trace` names every step on standard error.
    #[doc(hidden)]
    pub(crate) fn arm_failpoints(spec: &str) {
        *TRAPS.lock() = spec.split(',').filter_map(parse_trap).collect();
    }

    fn parse_trap(text: &str) -> Option<Trap> {
        let (name, action) = text.split_once('=')?;
        let (action, passes) = action.split_once('@').unwrap_or((action, "0"));
        Some(Trap {
            name: name.into(),
            action: action.into(),
            passes_left: passes.parse().ok()?,
        })
    }

    #[allow(
        clippy::missing_const_for_thread_local,
        reason = "it is `const`, which clippy misses on Windows"
    )]
    fn fail_twice_in_three() -> io::Result<()> {
        thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
        CALLS.set(CALLS.get() + 1);
        if CALLS.get().is_multiple_of(3) {
            Ok(())
        } else {
            Err(faults::busy())
        }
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
        let Some(trap) = traps.iter_mut().find(|trap| trap.name == name) else {
            return Ok(());
        };
        if trap.passes_left > 0 {
            trap.passes_left -= 1;
            return Ok(());
        }
        match trap.action.as_str() {
            "kill" => faults::kill_self(),
            "pause" => {
                writeln!(io::stderr(), "paused at {name}")?;
                io::stdin().lock().read_line(&mut String::new())?;
                Ok(())
            }
            "full" => Err(faults::disk_full()),
            "busy" => Err(faults::busy()),
            "flaky" => fail_twice_in_three(),
            "unsupported" => Err(faults::unsupported()),
            _ => Err(faults::device_failure()),
        }
    }
}
