//! What models and trials say of skills. It informs a person, and changes nothing by itself.

pub(crate) mod duplicates;
pub(crate) mod eval;
pub(crate) mod export;
pub(crate) mod funnel;
mod material;
pub(crate) mod panel;
pub(crate) mod quality;
pub(crate) mod rubric;
pub(crate) mod specimen;
