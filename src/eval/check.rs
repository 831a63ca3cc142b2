//! The checks of a case: what must be true of the answer or of a file after a run.

use std::fmt;

use itertools::Itertools as _;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization as _;

use crate::object::TreePath;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

/// The next step for any mistake in a suite.
pub(super) const HINT: &str = "correct the suite; `skillstow eval run --help` shows its format";

/// A check as a suite's file has it: one test, and for some tests the `file` that it is about.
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
    /// The file that is checked. Without one, the answer is.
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
    /// A shell command that must exit with status 0.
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
            regex.map_err(|error| {
                Error::invalid(one_line(&error.to_string(), 300), HINT).with_source(error)
            })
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
        let Ok(test) = tests.into_iter().flatten().exactly_one() else {
            let message = "a check has exactly one of `contains`, `lacks`, `equals`, `matches`, \
        `exists`, `command` and `graded`";
            return Err(Error::invalid(message, HINT));
        };
        match (&test, &file) {
            (Test::Exists(_), None) => Err(Error::invalid("`exists` needs a `file`", HINT)),
            (Test::Command(_) | Test::Graded(_), Some(_)) => Err(Error::invalid(
                "`command` and `graded` take no `file`",
                HINT,
            )),
            _ => Ok(Self { file, test }),
        }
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

    /// Tests the text of the answer or of the file, which is `None` if that is missing. Returns `None`
    /// for a command or a statement, which a text alone cannot decide.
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

/// Parses a path that a suite names, and refuses one that leads out of its folder.
pub(super) fn inner_path(typed: &str) -> Result<TreePath> {
    let typed = typed.trim().replace('\\', "/");
    let is_rooted = typed.starts_with(['/', '~']) || typed.get(1..3) == Some(":/");
    TreePath::parse(&typed)
        .ok()
        .filter(|path| !is_rooted && !path.is_root())
        .ok_or_else(|| {
            Error::invalid(
                format!("it names `{typed}`, which is outside it"),
                "use a relative path without `..`",
            )
        })
}
