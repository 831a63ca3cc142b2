//! A finding is one thing that lint, the scan or discovery reports about a skill's files.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::Rule;
use super::rules::RuleId;
use crate::object::TreePath;

/// How much a finding matters.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// The skill cannot be taken, or `lint` fails.
    Error,
    /// The skill is taken, and may not work as its author meant.
    Warning,
    /// Only `lint` tells of it.
    Note,
}

/// One oddity or fault, at a place in a source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Finding {
    /// A stable name for this kind of finding.
    pub(crate) rule: RuleId,
    /// How much it matters.
    pub severity: Severity,
    /// From the root of the source.
    pub file: TreePath,
    /// Counted from 1.
    pub line: Option<usize>,
    /// What was found.
    pub message: String,
    /// The text that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) context: Option<Box<str>>,
    /// How to mend it.
    pub(crate) fix: &'static str,
}

impl Finding {
    /// A stable name for this kind of finding.
    pub fn rule(&self) -> &str {
        self.rule.as_str()
    }

    /// The text that it is about.
    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// How to mend it.
    pub fn fix(&self) -> &str {
        self.fix
    }

    pub(crate) fn warning(rule: RuleId, file: &TreePath, message: impl Into<String>) -> Self {
        let known = Rule::find(&rule);
        debug_assert!(known.is_ok(), "`{rule}` is not in the table");
        Self {
            rule,
            context: None,
            fix: known.map_or("", |rule| rule.fix),
            severity: Severity::Warning,
            file: file.clone(),
            line: None,
            message: message.into(),
        }
    }

    pub(crate) fn error(rule: RuleId, file: &TreePath, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            ..Self::warning(rule, file, message)
        }
    }

    pub(crate) fn note(rule: RuleId, file: &TreePath, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Note,
            ..Self::warning(rule, file, message)
        }
    }

    /// Prefixes the finding's file with `root`, which is the path of the skill's folder.
    pub(crate) fn beneath(self, root: &TreePath) -> Self {
        Self {
            file: root.join_path(&self.file),
            ..self
        }
    }

    pub(crate) fn on_line(self, line: usize) -> Self {
        Self {
            line: Some(line),
            ..self
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)?;
        if let Some(context) = &self.context {
            write!(f, ": `{context}`")?;
        }
        Ok(())
    }
}
