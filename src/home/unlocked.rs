//! Reads a home and its targets while another command may be writing them.

use super::Home;
use crate::util::error::Result;

/// How often a result is read again before it is taken as it is.
const REREADS: usize = 8;

/// Calls `read` without locking the home.
///
/// A writer's new copies can look like edits to a reader that has loaded the old head. A result
/// that fails `is_settled` is therefore read again if head has moved meanwhile.
pub(crate) fn read_without_lock<T>(
    home: &Home,
    read: impl Fn() -> Result<T>,
    is_settled: impl Fn(&T) -> bool,
) -> Result<T> {
    for _ in 0..REREADS {
        let head = home.store.load_head()?;
        let result = read()?;
        if is_settled(&result) || home.store.load_head()? == head {
            return Ok(result);
        }
    }
    read()
}
