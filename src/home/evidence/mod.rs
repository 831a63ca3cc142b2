//! Verdicts, duplicates, corpora and evaluations.

mod build;
mod duplicates;
mod evaluate;
mod export;
mod judge;
mod results;
mod source_list;

pub use build::{CorpusBuild, SourceOutcome};
pub use duplicates::DuplicateReport;
pub use evaluate::{EvalOptions, PreparedEvaluation};
pub use export::CorpusExport;
pub use judge::{JudgeOptions, JudgedSkill, Judging};
pub use results::{AttachedEvaluation, AttachedVerification, SuiteInfo};
