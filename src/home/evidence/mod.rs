//! Verdicts, duplicates, corpora and evaluations.

mod build;
mod duplicates;
mod evaluate;
mod export;
mod judge;
mod results;
mod source_list;

pub(crate) use build::SourceOutcome;
pub(crate) use evaluate::EvalOptions;
pub(crate) use export::CorpusExport;
pub(crate) use judge::{JudgeOptions, JudgedSkill};
pub(crate) use results::SuiteInfo;
pub(crate) use results::{AttachedEvaluation, AttachedVerification};
