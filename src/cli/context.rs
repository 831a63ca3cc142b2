//! What every command is given: the output, the global flags, and a way to open the home.

use std::path::PathBuf;
use std::sync::Arc;

use etcetera::BaseStrategy as _;

use super::GlobalArgs;
use super::progress::Bars;
use super::ui::Ui;
use crate::home::recovery::recover_home;
use crate::home::{Home, Options};
use crate::plan::consent::ConsentFlags;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};

pub(super) struct Context<'a> {
    pub(super) ui: &'a Ui,
    pub(super) global: &'a GlobalArgs,
}

impl Context<'_> {
    /// The home, for a command that changes nothing but caches.
    pub(super) fn home(&self) -> Result<Home> {
        self.open(self.global.dry_run)
    }

    /// The home, for a command that plans a change. Where no consent can come, it is not touched.
    pub(super) fn home_to_change(&self) -> Result<Home> {
        let may_consent = self.global.yes || self.global.plan.is_some() || self.ui.interactive;
        self.recovered(self.open(self.global.dry_run || !may_consent)?)
    }

    /// The home, for a change that needs no consent beyond the command itself.
    pub(super) fn home_to_write(&self) -> Result<Home> {
        self.recovered(self.home()?)
    }

    fn recovered(&self, home: Home) -> Result<Home> {
        recover_home(&home)?.iter().for_each(|warning| self.ui.warn(&warning.message));
        Ok(home)
    }

    pub(super) fn consent_flags(&self) -> ConsentFlags<'_> {
        let GlobalArgs { yes, plan, dry_run, .. } = self.global;
        ConsentFlags {
            yes: *yes,
            plan: plan.as_deref(),
            dry_run: *dry_run,
            can_ask: self.ui.interactive,
        }
    }

    /// Whether to ask about what the flags leave open.
    pub(super) fn may_ask(&self) -> bool {
        self.ui.interactive && !self.global.yes && self.global.plan.is_none()
    }

    pub(super) fn open(&self, dry_run: bool) -> Result<Home> {
        self.opener(dry_run)?()
    }

    /// For a process that lives long, and opens the home afresh for each request.
    pub(super) fn opener(
        &self,
        dry_run: bool,
    ) -> Result<impl Fn() -> Result<Home> + Send + Sync + use<>> {
        let current_folder = std::env::current_dir().map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("the current folder cannot be read: {error}"),
                "change to a folder that exists",
            )
        })?;
        let environment = Environment::new(current_folder, std::env::vars_os());
        let options = Options {
            dry_run,
            offline: self.global.offline,
            may_prompt: self.ui.interactive,
            progress: match &self.ui.recording {
                Some(recording) => Arc::clone(&recording.progress),
                None => Arc::new(Bars::new(
                    self.ui.quiet,
                    environment.seconds("SKILLSTOW_LOCK_TIMEOUT")?,
                )),
            },
            ..Options::default()
        };
        let path = self.home_path()?;
        Ok(move || Home::open(&path, environment.clone(), options.clone()))
    }

    /// The home, unless it is the platform's usual one.
    pub(super) fn chosen_home(&self) -> Option<PathBuf> {
        let from_variable = || {
            std::env::var_os("SKILLSTOW_HOME").filter(|value| !value.is_empty()).map(PathBuf::from)
        };
        self.global.home.clone().or_else(from_variable)
    }

    fn home_path(&self) -> Result<PathBuf> {
        let by_default =
            || Some(etcetera::choose_base_strategy().ok()?.data_dir().join("skillstow"));
        self.chosen_home().or_else(by_default).ok_or_else(|| {
            Error::new(
                ErrorKind::InvalidInput,
                "the user's home folder is unknown",
                "set `HOME`, or name a folder with `--home`",
            )
        })
    }
}
