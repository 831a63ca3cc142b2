//! Commands for those who write skills.

pub(crate) mod fix;
pub(crate) mod lint;
pub(crate) mod scaffold;
pub(crate) mod stale;
