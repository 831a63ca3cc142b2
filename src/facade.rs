//! All that `cli`, `tui` and `mcp` may name of the floors beneath: the public API, and what is
//! there for them alone and so may change.

pub(crate) use crate::agent::connection::ConnectMode;
pub(crate) use crate::agent::hook::HookEvent;
pub(crate) use crate::catalog::Settings as LocalSettings;
pub(crate) use crate::catalog::judgment::Judgment;
pub(crate) use crate::catalog::{
    Capability, Category, Membership, Mode, Predicate, ProfileName, RemoteName, Set, SetState,
    Subject,
};
pub(crate) use crate::catalog::{Comparison, EvaluationId, SuiteName, Verification};
pub(crate) use crate::curate::amend::{Amendment, Direction};
pub(crate) use crate::curate::effects::{Effect, Impact, MemberChange};
pub(crate) use crate::curate::overlap::Overlaps;
pub(crate) use crate::curate::overlay::merge::ConflictKind;
pub(crate) use crate::curate::profile::TargetEdit;
pub(crate) use crate::curate::record::RecordEdit;
pub(crate) use crate::curate::suggest::Suggestions;
pub(crate) use crate::evidence::duplicates::DuplicatePair;
pub(crate) use crate::evidence::duplicates::PairState;
pub(crate) use crate::evidence::eval::comparison::Contrast;
pub(crate) use crate::evidence::eval::page::EvaluationReport;
pub(crate) use crate::evidence::eval::record::{Arm, Run};
pub(crate) use crate::evidence::eval::runner::Runner;
pub(crate) use crate::evidence::funnel::Funnel;
pub(crate) use crate::evidence::panel::Estimate;
pub(crate) use crate::home::*;
pub(crate) use crate::platform::files::allow_many_open_files;
pub(crate) use crate::platform::process::Cancellation;
pub(crate) use crate::project::project_file_schema;
pub(crate) use crate::recipe::inputs::Question;
pub(crate) use crate::recipe::remove::PointState;
pub(crate) use crate::recipe::session::StepState;
pub(crate) use crate::recipe::session::{RecipeCommand, RecipeStep, RecipeTest};
pub(crate) use crate::skill::{Requests, Rule, SkillRole};
pub(crate) use crate::source::Found;
pub(crate) use crate::source::{DiscoveryRank, without_credentials};
pub(crate) use crate::trust::Signer;
#[cfg(feature = "failpoints")]
pub(crate) use crate::util::failpoint::arm_failpoints;
pub(crate) use crate::util::name::word;
pub(crate) use crate::util::notice::pluralize;
pub(crate) use crate::util::ratio::Ratio;
pub(crate) use crate::util::text::{backticks, code, encoded};
pub(crate) use crate::*;
