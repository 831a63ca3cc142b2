//! The working folder and variables of a process, which decide where agents' folders are.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::platform::conventions::{
    self, HOME_VARIABLES, PathText as _, is_from_another_system, variable_key,
};
use crate::util::error::{Error, Result};
use crate::util::path::{RealPath, TypedPath};

/// A working folder and variables, handed in because the library does not read its own.
#[derive(Clone)]
pub struct Environment {
    current_folder: PathBuf,
    variables: HashMap<OsString, OsString>,
}

impl Environment {
    /// `current_folder` must be absolute. `HOME` among the variables is what `~` means, and on
    /// Windows `USERPROFILE`.
    pub fn new(
        current_folder: impl Into<PathBuf>,
        variables: impl IntoIterator<Item = (OsString, OsString)>,
    ) -> Self {
        Self {
            current_folder: current_folder.into(),
            variables: variables
                .into_iter()
                .map(|(name, value)| (variable_key(&name), value))
                .collect(),
        }
    }

    /// Returns a variable's value, or `None` if it is unset or empty.
    pub(crate) fn variable(&self, name: &str) -> Option<&OsStr> {
        self.variables
            .get(&variable_key(name.as_ref()))
            .map(OsString::as_os_str)
            .filter(|value| !value.is_empty())
    }

    /// Whether a variable is set, even if to nothing.
    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.variables.contains_key(&variable_key(name.as_ref()))
    }

    /// Iterates over the variables whose names begin with `prefix`, except empty and non-UTF-8
    /// ones.
    pub(crate) fn variables_from(&self, prefix: &str) -> impl Iterator<Item = (&str, &str)> {
        self.variables
            .iter()
            .filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)))
            .filter(move |(name, value)| name.starts_with(prefix) && !value.is_empty())
    }

    /// Reads a variable that holds a number of seconds.
    pub(crate) fn seconds(&self, name: &str) -> Result<Option<Duration>> {
        let Some(value) = self.variable(name) else {
            return Ok(None);
        };
        if let Some(text) = value.to_str()
            && let Ok(seconds) = text.trim().parse()
            && let Ok(duration) = Duration::try_from_secs_f64(seconds)
        {
            return Ok(Some(duration));
        }
        Err(Error::invalid(
            format!(
                "`{name}` is `{}`, which is not a number of seconds",
                value.display()
            ),
            "set it to a number such as `30`, or unset it",
        ))
    }

    /// Finds an executable in `PATH`. Relative entries are skipped, so that a checkout cannot
    /// supply the program.
    pub(crate) fn find_program(&self, name: &str) -> Option<PathBuf> {
        self.find_programs(name).next()
    }

    /// Like `find_program`, but goes on to those later on `PATH`.
    pub(crate) fn find_programs(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let folders = std::env::split_paths(self.variable("PATH").unwrap_or_default())
            .filter(|folder| folder.is_absolute());
        let path = std::env::join_paths(folders)
            .ok()
            .filter(|path| !path.is_empty());
        which::which_in_global(name, path).into_iter().flatten()
    }

    /// Finds the POSIX shell `name`, which is `sh` or `bash`.
    pub(crate) fn find_shell(&self, name: &str) -> Result<PathBuf> {
        conventions::find_shell(name, |program| self.find_program(program)).ok_or_else(|| {
            Error::not_found(
                "this needs the bash that comes with Git for Windows, which was not found",
                "run `winget install Git.Git`, and open a new terminal so that `git` is on `PATH`",
            )
        })
    }

    /// Returns the folder that `~` stands for.
    pub(crate) fn user_home(&self) -> Option<PathBuf> {
        let value = HOME_VARIABLES.iter().find_map(|name| self.variable(name))?;
        Some(self.current_folder.join(value))
    }

    /// Reads a variable that holds a path, and makes that [absolute](Self::absolute).
    pub(crate) fn path_variable(&self, name: &str) -> Option<PathBuf> {
        self.absolute(self.variable(name)?.as_ref())
    }

    /// Expands `~` and resolves a relative path. Returns `None` if `~` is used and the user's home is
    /// unknown.
    pub(crate) fn absolute(&self, path: &Path) -> Option<PathBuf> {
        Some(match path.strip_prefix("~") {
            Ok(rest) => self.user_home()?.join(rest),
            Err(_) => self.current_folder.join(path),
        })
    }

    /// Like [`Self::typed_path`], for a path in the settings, which another system may have written.
    pub(crate) fn stored_path(&self, path: &Path) -> Result<TypedPath> {
        if is_from_another_system(path) {
            return Err(Error::not_found(
                format!(
                    "`{}` is a path on another kind of system",
                    path.with_slashes()
                ),
                "give its path here with `skillstow target set NAME --path FOLDER`, \
                 or with `skillstow settings set`",
            ));
        }
        self.typed_path(path)
    }

    /// Like [`Self::absolute`], and also resolves links.
    pub(crate) fn real_path(&self, path: &Path) -> Result<RealPath> {
        RealPath::resolve(&self.expanded(path)?)
    }

    /// Like [`Self::real_path`], for a path that is to be remembered with its links.
    pub(crate) fn typed_path(&self, path: &Path) -> Result<TypedPath> {
        TypedPath::resolve(&self.expanded(path)?)
    }

    fn expanded(&self, path: &Path) -> Result<PathBuf> {
        self.absolute(path).ok_or_else(|| {
            Error::invalid(
                format!("cannot expand `{}`", path.with_slashes()),
                "set `HOME`, or write the path out",
            )
        })
    }
}
