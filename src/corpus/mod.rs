//! What models and trials say of skills. It informs a person, and changes nothing by itself.

pub(crate) mod build;
pub(crate) mod duplicates;
pub(crate) mod export;
pub(crate) mod features;
pub(crate) mod funnel;
pub(crate) mod judge;
pub(crate) mod plan_duplicates;
pub(crate) mod plan_judge;
pub(crate) mod prompt_text;
pub(crate) mod quality;
pub(crate) mod rubric;
pub(crate) mod select;
