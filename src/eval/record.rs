//! An evaluation as this machine keeps it (`format/evidence.md`).

use std::path::PathBuf;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::catalog::EvaluationId;
use crate::object::TreeId;
use crate::platform::conventions::PathText as _;
use crate::skill::SkillId;
use crate::store::{Layout, durable};
use crate::util::document::{Versioned, read_json, write_json_to};
use crate::util::error::{Error, Result, if_found};
use crate::util::ratio::Ratio;

const RESULT: &str = "result.json";

/// All runs of one suite under one set of conditions.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Evaluation {
    pub(crate) version: u32,
    pub(crate) id: EvaluationId,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub(crate) time: Timestamp,
    pub(crate) skill: SkillId,
    pub(crate) tree: TreeId,
    /// The control's tree. It is null if the control has no skill.
    pub(crate) against: Option<TreeId>,
    #[serde(flatten)]
    pub(crate) conditions: Conditions,
    /// Whether a sandbox confined its processes.
    pub(crate) confined: bool,
    pub(crate) runs: Vec<Run>,
}

/// What must be the same for two scores to be compared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Conditions {
    /// A digest of the cases and their files.
    pub(crate) suite: String,
    /// `command`, `claude-code`, `codex` or `endpoint`.
    pub(crate) runner: String,
    /// A digest of the runner's command line or address.
    pub(crate) runner_digest: String,
    pub(crate) model: Option<String>,
    pub(crate) grader: Option<String>,
}

/// Which side of a comparison a run is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Arm {
    Treatment,
    Control,
}

/// How a run ended. Only the first two bear a score.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum RunState {
    Passed,
    Failed,
    TimedOut,
    Errored,
    Cancelled,
}

/// One case, answered once.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Run {
    pub(crate) case: String,
    /// Whether the case is only about the skill being used.
    pub(crate) trigger: bool,
    /// Which repeat of the case this is, counted from 1.
    pub(crate) repeat: usize,
    pub(crate) arm: Arm,
    pub(crate) state: RunState,
    /// The share of its checks that passed.
    pub(crate) score: Option<Ratio>,
    pub(crate) checks: Vec<CheckResult>,
    /// Why it has no score.
    pub(crate) detail: Option<String>,
    pub(crate) used_skill: Option<bool>,
    /// The model that the runner says it ran on.
    pub(crate) model: Option<String>,
    pub(crate) milliseconds: u64,
    #[serde(flatten)]
    pub(crate) usage: Usage,
    /// The file with all that it printed.
    pub(crate) trace: Option<String>,
}

/// One check of one run.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub(crate) struct CheckResult {
    /// The check, in words.
    pub(crate) check: String,
    pub(crate) passed: bool,
}

/// What a run took, as far as its runner tells.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Usage {
    pub(crate) input_tokens: Option<u64>,
    pub(crate) output_tokens: Option<u64>,
    pub(crate) cost_usd: Option<f64>,
}

impl Versioned for Evaluation {
    fn version(&self) -> u32 {
        self.version
    }
}

impl Run {
    pub(crate) fn new(case: &str, trigger: bool, repeat: usize, arm: Arm) -> Self {
        Self {
            case: case.into(),
            trigger,
            repeat,
            arm,
            state: RunState::Cancelled,
            score: None,
            checks: Vec::new(),
            detail: None,
            used_skill: None,
            model: None,
            milliseconds: 0,
            usage: Usage::default(),
            trace: None,
        }
    }

    pub(crate) fn stopped(self, state: RunState, detail: String) -> Self {
        Self {
            state,
            detail: Some(detail),
            ..self
        }
    }

    pub(crate) fn scored(self, checks: Vec<CheckResult>) -> Self {
        let passed = checks.iter().filter(|check| check.passed).count();
        let state = if passed == checks.len() {
            RunState::Passed
        } else {
            RunState::Failed
        };
        Self {
            state,
            score: Some((passed as f64 / checks.len() as f64).into()),
            checks,
            ..self
        }
    }
}

/// A home's evaluations, each in a folder with its traces.
pub(crate) struct Evaluations<'a>(pub(crate) &'a Layout);

impl Evaluations<'_> {
    fn folder(&self, id: &EvaluationId) -> PathBuf {
        self.0.evaluations().join(id.as_str())
    }

    pub(crate) fn save(&self, evaluation: &Evaluation) -> Result<()> {
        let folder = self.folder(&evaluation.id);
        self.0.create_private(&folder)?;
        durable::write_shared(&folder.join(RESULT), |out| {
            Ok(write_json_to(out, evaluation)?)
        })
    }

    pub(crate) fn save_trace(
        &self,
        id: &EvaluationId,
        number: usize,
        text: &str,
    ) -> Result<String> {
        let path = self.folder(id).join(format!("run-{number}.txt"));
        fs_err::write(&path, text)?;
        Ok(path.with_slashes())
    }

    pub(crate) fn ids(&self) -> Result<Vec<EvaluationId>> {
        let folders = if_found(fs_err::read_dir(self.0.evaluations()))?
            .into_iter()
            .flatten()
            .flatten();
        let whole = folders.filter(|folder| folder.path().join(RESULT).exists());
        Ok(whole
            .filter_map(|folder| folder.file_name().to_str()?.parse().ok())
            .collect())
    }

    pub(crate) fn load(&self, id: &EvaluationId) -> Result<Evaluation> {
        let path = self.folder(id).join(RESULT);
        read_json(
            format_args!("`{}`", path.with_slashes()),
            &fs_err::read(&path)?,
        )
        .map_err(|error| error.if_damaged("delete its folder, and run the evaluation again"))
    }

    /// Loads the evaluation whose id begins with `typed`.
    pub(crate) fn find(&self, typed: &str) -> Result<Evaluation> {
        let mut ids = self.ids()?;
        ids.retain(|id| !typed.is_empty() && id.as_str().starts_with(&typed.to_lowercase()));
        match &ids[..] {
            [id] => self.load(id),
            _ => Err(Error::not_found(
                format!("`{typed}` is not the start of one evaluation's id"),
                "`skillstow eval report` lists them",
            )),
        }
    }
}
