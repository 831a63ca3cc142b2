//! Commands that are killed, or whose disk fills or fails, at every step that they take.

mod kill;
mod order;
mod recovery;
mod rig;
mod scenario;
mod sweep;
mod windows_rules;
