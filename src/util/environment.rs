//! The facts about a process that decide where agents' folders are.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::util::error::{Error, Result};
use crate::util::path::RealPath;

/// A working folder and variables, handed in because the library does not read its own.
#[derive(Clone)]
pub struct Environment {
    current_folder: PathBuf,
    variables: HashMap<OsString, OsString>,
}

impl Environment {
    /// `current_folder` must be absolute. `HOME` among the variables is what `~` means.
    pub fn new(
        current_folder: impl Into<PathBuf>,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        Self { current_folder: current_folder.into(), variables: variables.into_iter().collect() }
    }

    /// A variable's value, unless it is unset or empty.
    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(OsStr::new(name))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    pub(crate) fn variables_from(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        let texts =
            self.variables.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        texts.filter(move |(name, value)| name.starts_with(prefix) && !value.is_empty())
    }

    /// A variable that holds a number of seconds.
    pub(crate) fn seconds(&self, name: &str) -> Result<Option<Duration>> {
        let read = |value: &OsStr| {
            let seconds = value
                .to_str()
                .and_then(|text| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok());
            seconds.ok_or_else(|| {
                Error::invalid(
                    format!("`{name}` is `{}`, which is not a number of seconds", value.display()),
                    "set it to a number such as `30`, or unset it",
                )
            })
        };
        self.variable(name).map(read).transpose()
    }

    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        let folders =
            std::env::split_paths(self.variable("PATH")?).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    pub(crate) fn path_variable(&self, name: &str) -> Option<PathBuf> {
        self.absolute(self.variable(name)?.as_ref())
    }

    /// Expands `~`, which needs `HOME`, and resolves a relative path.
    pub(crate) fn absolute(&self, path: &Path) -> Option<PathBuf> {
        Some(match path.strip_prefix("~") {
            Ok(rest) => self.current_folder.join(self.variable("HOME")?).join(rest),
            Err(_) => self.current_folder.join(path),
        })
    }

    pub(crate) fn real_path(&self, path: &Path) -> Result<RealPath> {
        let absolute = self.absolute(path).ok_or_else(|| {
            Error::invalid(
                format!("cannot expand `{}`", path.display()),
                "set `HOME`, or write the path out",
            )
        })?;
        RealPath::resolve(&absolute)
    }
}
