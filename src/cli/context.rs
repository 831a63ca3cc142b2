//! Defines what every command is given: the output, the global flags, and ways to open the home.

use std::path::PathBuf;
use std::sync::Arc;

use etcetera::BaseStrategy as _;

use super::global_args::GlobalArgs;
use super::progress::Bars;
use super::ui::Ui;
use crate::home::recovery::recover_home;
use crate::home::{Home, Options};
use crate::plan::consent::ConsentFlags;
use crate::plan::request::SyncOptions;
use crate::platform::conventions::local_data_folder;
use crate::util::environment::Environment;
use crate::util::error::{Error, ErrorKind, Result};

/// What a command needs besides its own arguments.
///
/// A command opens the home with one of the `home…` methods, and prints through `ui`. If it makes a
/// plan, it hands that to [`Context::carry_out`], which shows, confirms and applies it.
pub(super) struct Context<'a> {
    pub(super) ui: &'a Ui,
    pub(super) global: &'a GlobalArgs,
}

/// Whether an open home may be written to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    ReadOnly,
    ReadWrite,
}

impl Context<'_> {
    /// Opens the home for a command that changes neither the catalog nor any copy.
    pub(super) fn home(&self) -> Result<Home> {
        self.open(self.access())
    }

    /// Opens the home so that nothing in it is written, not even a cache.
    pub(super) fn home_read_only(&self) -> Result<Home> {
        self.open(Access::ReadOnly)
    }

    /// Opens the home for a command that plans a change, and recovers from any interrupted one. If
    /// consent cannot be given, neither by a flag nor at a prompt, the home is read-only.
    pub(super) fn home_to_change(&self) -> Result<Home> {
        let may_consent = self.global.yes || self.global.plan.is_some() || self.ui.interactive;
        let access = if may_consent {
            self.access()
        } else {
            Access::ReadOnly
        };
        self.open_and_recover(access)
    }

    /// Opens the home for a change that needs no consent beyond the command itself, and recovers
    /// from any interrupted one.
    pub(super) fn home_to_write(&self) -> Result<Home> {
        self.open_and_recover(self.access())
    }

    /// Returns a function that opens the home as [`Self::home`] does. It is for a long-lived
    /// process, which opens the home afresh for each request.
    #[cfg(any(feature = "mcp", feature = "tui"))]
    pub(super) fn opener(&self) -> Result<impl Fn() -> Result<Home> + Send + Sync + use<>> {
        self.opener_with(self.access())
    }

    fn access(&self) -> Access {
        if self.global.dry_run {
            Access::ReadOnly
        } else {
            Access::ReadWrite
        }
    }

    fn open_and_recover(&self, access: Access) -> Result<Home> {
        let home = self.open(access)?;
        self.ui.warnings(&recover_home(&home)?);
        Ok(home)
    }

    pub(super) fn consent_flags(&self) -> ConsentFlags<'_> {
        let GlobalArgs {
            yes, plan, dry_run, ..
        } = self.global;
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

    /// Returns the sync that goes with a change when a person is asked about it, so that they see one
    /// plan with all that will happen.
    pub(super) fn implied_sync(&self) -> Option<SyncOptions> {
        self.may_ask().then(|| SyncOptions {
            is_implied: true,
            ..SyncOptions::default()
        })
    }

    fn open(&self, access: Access) -> Result<Home> {
        let open = self.opener_with(access)?;
        open()
    }

    fn opener_with(
        &self,
        access: Access,
    ) -> Result<impl Fn() -> Result<Home> + Send + Sync + use<>> {
        let current_folder = std::env::current_dir().map_err(|error| {
            Error::new(
                ErrorKind::Io,
                format!("the current folder cannot be read: {error}"),
                "change to a folder that exists",
            )
            .with_source(error)
        })?;
        let environment = Environment::new(current_folder, std::env::vars_os());
        let options = Options {
            dry_run: access == Access::ReadOnly,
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

    /// Returns the home that `--home` or `SKILLSTOW_HOME` names, if either does.
    pub(super) fn chosen_home(&self) -> Option<PathBuf> {
        if let Some(home) = &self.global.home {
            return Some(home.clone());
        }
        std::env::var_os("SKILLSTOW_HOME")
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    }

    fn home_path(&self) -> Result<PathBuf> {
        if let Some(home) = self.chosen_home() {
            return Ok(home);
        }
        if let Some(data) = local_data_folder() {
            return Ok(data.join("skillstow"));
        }
        match etcetera::choose_base_strategy() {
            Ok(platform) => Ok(platform.data_dir().join("skillstow")),
            Err(_) => Err(Error::invalid(
                "the user's home folder is unknown",
                "set `HOME`, or name a folder with `--home`",
            )),
        }
    }
}
