//! What must be true after a run.

use std::fmt;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization as _;

use super::suite::{HINT, inner_path};
use crate::object::TreePath;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

/// As a suite has it: one test, and for some the `file` that it is about.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WrittenCheck {
    file: Option<String>,
    contains: Option<String>,
    lacks: Option<String>,
    equals: Option<String>,
    matches: Option<String>,
    exists: Option<bool>,
    command: Option<String>,
    graded: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Check {
    /// Without one, it is about the answer.
    pub(crate) file: Option<TreePath>,
    test: Test,
}

#[derive(Serialize)]
enum Test {
    Contains(String),
    Lacks(String),
    Equals(String),
    Matches(#[serde(serialize_with = "pattern")] Regex),
    Exists(bool),
    /// It passes with exit status 0.
    Command(String),
    /// A statement that only a model can decide.
    Graded(String),
}

fn pattern<S: serde::Serializer>(regex: &Regex, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(regex.as_str())
}

impl TryFrom<WrittenCheck> for Check {
    type Error = Error;

    fn try_from(written: WrittenCheck) -> Result<Self> {
        let compile = |pattern: String| {
            let regex = RegexBuilder::new(&pattern)
                .multi_line(true)
                .crlf(true)
                .build();
            regex.map_err(|error| Error::invalid(one_line(&error.to_string(), 300), HINT))
        };
        let tests = [
            written.contains.map(Test::Contains),
            written.lacks.map(Test::Lacks),
            written.equals.map(Test::Equals),
            written.matches.map(compile).transpose()?.map(Test::Matches),
            written.exists.map(Test::Exists),
            written.command.map(Test::Command),
            written.graded.map(Test::Graded),
        ];
        let file = written.file.as_deref().map(inner_path).transpose()?;
        let fault = match (
            <[Test; 1]>::try_from(Vec::from_iter(tests.into_iter().flatten())),
            &file,
        ) {
            (Err(_), _) => {
                "a check has exactly one of `contains`, `lacks`, `equals`, `matches`, `exists`, `command` and `graded`"
            }
            (Ok([Test::Exists(_)]), None) => "`exists` needs a `file`",
            (Ok([Test::Command(_) | Test::Graded(_)]), Some(_)) => {
                "`command` and `graded` take no `file`"
            }
            (Ok([test]), _) => return Ok(Self { file, test }),
        };
        Err(Error::invalid(fault, HINT))
    }
}

impl Check {
    pub(crate) fn graded(statement: &str) -> Self {
        Self {
            file: None,
            test: Test::Graded(statement.into()),
        }
    }

    pub(crate) fn command(&self) -> Option<&str> {
        if let Test::Command(command) = &self.test {
            Some(command)
        } else {
            None
        }
    }

    pub(crate) fn statement(&self) -> Option<&str> {
        if let Test::Graded(statement) = &self.test {
            Some(statement)
        } else {
            None
        }
    }

    /// Whether it holds of the answer or its file, which may be missing. Unset if text cannot tell.
    pub(crate) fn holds_of(&self, text: Option<&str>) -> Option<bool> {
        let plain = |text: &str| text.replace("\r\n", "\n").nfc().collect::<String>();
        Some(match (&self.test, text.map(plain)) {
            (Test::Command(_) | Test::Graded(_), _) => return None,
            (Test::Exists(should), text) => text.is_some() == *should,
            (_, None) => false,
            (Test::Contains(part), Some(text)) => text.contains(&plain(part)),
            (Test::Lacks(part), Some(text)) => !text.contains(&plain(part)),
            (Test::Equals(whole), Some(text)) => text.trim() == plain(whole).trim(),
            (Test::Matches(regex), Some(text)) => regex.is_match(&text),
        })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self
            .file
            .as_ref()
            .map_or_else(|| "the answer".into(), |file| format!("`{file}`"));
        match &self.test {
            Test::Contains(part) => write!(f, "{subject} contains `{part}`"),
            Test::Lacks(part) => write!(f, "{subject} lacks `{part}`"),
            Test::Equals(whole) => write!(f, "{subject} is `{whole}`"),
            Test::Matches(regex) => write!(f, "{subject} matches `{regex}`"),
            Test::Exists(true) => write!(f, "{subject} exists"),
            Test::Exists(false) => write!(f, "{subject} does not exist"),
            Test::Command(command) => write!(f, "`{command}` succeeds"),
            Test::Graded(statement) => f.write_str(statement),
        }
    }
}
