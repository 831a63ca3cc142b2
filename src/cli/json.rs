//! Defines the objects that commands print under `--json`, besides the library's results that are
//! printed as they are. Fields may be added here, but never changed. The names of the types and
//! their doc comments appear in `skillstow schema output`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

use crate::catalog::TargetName;
use crate::corpus::build::SourceOutcome;
use crate::corpus::duplicates::DuplicatePair;
use crate::corpus::funnel::Funnel;
use crate::corpus::judge::Estimate;
use crate::corpus::plan_judge::JudgedSkill;
use crate::curate::effects::Effect;
use crate::curate::impact::Impact;
use crate::eval::page::EvaluationReport;
use crate::eval::results::SuiteInfo;
use crate::folder::compare::FileChange;
use crate::intake::closure::Brought;
use crate::ops::authoring::stale::EvidenceCheck;
use crate::ops::curation::categories::CategoryInfo;
use crate::ops::curation::gaps::Gaps;
use crate::ops::curation::profiles::ProfileInfo;
use crate::ops::curation::sets::SetInfo;
use crate::ops::inspect::agents::AgentInfo;
use crate::ops::inspect::budget::Budget;
use crate::ops::inspect::doctor::diagnosis::Diagnosis;
use crate::ops::inspect::history::{OperationInfo, SnapshotInfo};
use crate::ops::inspect::skill_diff::SkillDiff;
use crate::ops::overlay::derived::DerivedSkill;
use crate::ops::overlay::diff::Divergence;
use crate::ops::project::review::PinReview;
use crate::ops::share::paperclip::PaperclipChanges;
use crate::ops::share::remote::RemoteInfo;
use crate::ops::skills::adopt::survey::AdoptedSkill;
use crate::ops::skills::review::Waiting;
use crate::ops::skills::sources::SourceInfo;
use crate::ops::skills::update::report::SourceCheck;
use crate::plan::change::Change;
use crate::recipe::commands::outcome::VerifiedSkill;
use crate::recipe::transcript::{RecipeCommand, RecipeStep, RecipeTest};
use crate::serve::connect::FileEdit;
use crate::serve::offers::ServedCount;
use crate::skill::{Abilities, Finding, Rule, Severity, SkillId};
use crate::source::Found;
use crate::store::OperationId;
use crate::util::notice::Warning;

/// Declares structs that serialise as JSON objects. Their fields borrow from a command's results.
macro_rules! documents {
    ($($(#[$meta:meta])* $name:ident $(<$lifetime:lifetime $(, $more:ident)?>)? {
        $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)?
    })*) => {$(
        #[derive(Serialize, JsonSchema)]
        $(#[$meta])*
        pub(super) struct $name $(<$lifetime $(, $more)?>)? {
            $($(#[$field_meta])* pub(super) $field: $type),*
        }
    )*};
}

// What any command may print.
documents! {
    /// An error, with exit status 2.
    Failure<'a> { error: Cause<'a> }
    Cause<'a> {
        code: &'a str,
        message: &'a str,
        /// The next step.
        hint: &'a str,
    }
    /// A command that needs a decision before it can even plan, with exit status 1.
    #[schemars(rename = "Refusal{More}")]
    Refusal<'a, More> {
        plan: NoPlan,
        applied: bool,
        operation: (),
        needs: Vec<NextStep<'a>>,
        warnings: &'a [Warning],
        #[serde(flatten)]
        more: More,
    }
    NoPlan { id: (), changes: [(); 0] }
    /// Something that stays undone until a person decides or acts.
    NextStep<'a> {
        code: &'a str,
        message: &'a str,
        /// The command to run next. If the message names something to fix first, it is the same
        /// command again.
        command: String,
    }
    Alone {}
}

// A change, and what some commands add to its fields.
documents! {
    /// A plan, and what came of it.
    #[schemars(rename = "Changed{More}")]
    Changed<'a, More> {
        plan: PlanFields<'a>,
        applied: bool,
        /// The operation's number, which `undo` takes.
        operation: Option<OperationId>,
        needs: Vec<NextStep<'a>>,
        warnings: &'a [Warning],
        #[serde(flatten)]
        more: More,
    }
    PlanFields<'a> {
        /// The plan's id, which `--plan` takes.
        id: &'a str,
        changes: &'a [Change],
        membership: &'a [Effect],
        /// What the next `sync` would do at each target.
        impact: &'a BTreeMap<TargetName, Impact>,
        /// What the skills can do that a target gets for the first time.
        abilities: &'a Abilities,
    }
    Added<'a> {
        /// The skills that come because the chosen ones need them or link to them.
        dependencies: &'a [Brought],
        findings: &'a [Finding],
        diffs: &'a [SkillDiff],
        /// The project's files that belong under version control.
        to_commit: &'a [String],
    }
    Choices<'a> { skills: &'a [Found] }
    Adopted<'a> { skills: &'a [AdoptedSkill], findings: &'a [Finding] }
    Updated<'a> { skills: &'a [SourceCheck], findings: &'a [Finding], diffs: &'a [SkillDiff] }
    Captured<'a> { diffs: &'a [SkillDiff], findings: &'a [Finding] }
    Connected<'a> { edits: &'a [FileEdit] }
    Judged<'a> { estimate: &'a Estimate, skills: &'a [JudgedSkill] }
    Paired<'a> { estimate: Option<&'a Estimate>, pairs: &'a [DuplicatePair] }
    Built<'a> {
        #[serde(flatten)]
        funnel: &'a Funnel,
        sources: &'a [SourceOutcome],
        estimate: Option<&'a Estimate>,
    }
    Published<'a> { skills: &'a [SkillId] }
    Verified<'a> { verified: &'a [VerifiedSkill] }
}

// Recipes.
documents! {
    /// A recipe's plan, and what came of it.
    RecipeRun<'a> {
        plan: &'a RecipePlanFields,
        applied: bool,
        /// Whether the command failed, and the project has been put back as it was.
        restored: bool,
        operation: Option<OperationId>,
        steps: &'a [RecipeStep],
        /// The commands that were run.
        commands: &'a [RecipeCommand],
        tests: &'a [RecipeTest],
        verified: &'a [VerifiedSkill],
        needs: Vec<NextStep<'a>>,
        warnings: &'a [Warning],
    }
    #[derive(Clone)]
    RecipePlanFields {
        id: String,
        changes: Vec<FileChange>,
        steps: Vec<RecipeStep>,
        commands: Vec<RecipeCommand>,
    }
    Stamped<'a> {
        applied: bool,
        /// The migrations that were pending, and now count as done.
        migrations: &'a [String],
    }
}

// Results with no plan.
documents! {
    Checked<'a> { ok: bool, needs: Vec<NextStep<'a>> }
    Diagnosed<'a> {
        #[serde(flatten)]
        diagnosis: &'a Diagnosis,
        findings: Vec<Symptom<'a>>,
    }
    Symptom<'a> {
        code: &'a str,
        severity: Severity,
        message: &'a str,
        /// The command that fixes the problem, if there is one.
        command: Option<String>,
    }
    EvaluationPlan<'a> {
        cases: usize,
        planned_runs: usize,
        commands: &'a BTreeSet<String>,
        warnings: &'a [Warning],
    }
    Evaluated<'a> {
        #[serde(flatten)]
        report: &'a EvaluationReport,
        warnings: &'a [Warning],
    }
    Evaluations<'a> {
        evaluations: &'a [EvaluationReport],
        page: Option<&'a Path>,
        warnings: &'a [Warning],
    }
    Offer<'a> {
        /// The source's URL or folder.
        source: String,
        commit: Option<&'a str>,
        skills: &'a [Found],
        sets: &'a BTreeMap<String, BTreeSet<SkillId>>,
        findings: &'a [Finding],
    }
    Installed<'a> { plugins: &'a [String], applied: bool }
    Written<'a> { path: &'a Path, applied: bool }
    Patch<'a> { patch: &'a str }
    Script<'a> { script: &'a str }
    Policy {
        /// Null allows any licence.
        policy: BTreeMap<String, serde_json::Value>,
    }
    Settings<'a> { settings: &'a BTreeMap<String, String> }
    Agents<'a> { agents: &'a [AgentInfo] }
    Branch<'a> {
        /// The commit that was compared with.
        base: &'a str,
        skills: &'a [PinReview],
        changed_rules: &'a [&'static str],
        needs: Vec<NextStep<'a>>,
    }
    Budgets<'a> { targets: &'a [Budget] }
    Categories<'a> { categories: &'a [CategoryInfo] }
    DerivedSkills<'a> { skills: &'a [DerivedSkill] }
    Diffs<'a> { diffs: &'a [SkillDiff] }
    Divergences<'a> { divergences: &'a [Divergence] }
    EvidenceChecks<'a> { skills: &'a [EvidenceCheck] }
    GapList<'a> { gaps: &'a [Gaps] }
    Operations<'a> { operations: &'a [OperationInfo] }
    Profiles<'a> { profiles: &'a [ProfileInfo] }
    PushedAssignments<'a> { plan: &'a PaperclipChanges, applied: bool, needs: Vec<NextStep<'a>> }
    Remotes<'a> { remotes: &'a [RemoteInfo] }
    Rules<'a> { rules: &'a [Rule] }
    ServedCounts<'a> { skills: &'a [ServedCount] }
    Sets<'a> { sets: &'a [SetInfo] }
    SkillText<'a> { text: &'a str }
    Outdated<'a> { skills: &'a [SourceCheck], findings: &'a [Finding], needs: Vec<NextStep<'a>>, warnings: &'a [Warning] }
    Snapshots<'a> { snapshots: &'a [SnapshotInfo] }
    Sources<'a> { sources: &'a [SourceInfo] }
    Suites<'a> { suites: &'a [SuiteInfo] }
    WaitingSkills<'a> { waiting: &'a [Waiting] }
}
