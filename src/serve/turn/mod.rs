//! One turn of an agent: from a prompt to at most two skills, or none.
//!
//! `gather` finds candidates, `choose` picks among them, and `present` writes the text. Rewriting the
//! prompt, asking registries and letting a model choose are optional stages. Each has a deadline, and
//! if one fails, the turn goes on without it.

mod candidate;
mod choose;
mod context;
mod gather;
mod outside;
mod present;
mod redundant;
pub(crate) mod run;
pub(crate) mod types;
