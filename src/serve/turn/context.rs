//! What the stages of one turn share.

use std::time::Duration;

use super::types::TurnOptions;
use crate::home::{Home, HomeState};
use crate::net::Endpoint;
use crate::search::TimedTask;
use crate::serve::ranking::{open_endpoint, optional_stage};
use crate::util::error::Result;
use crate::util::notice::Notices;

/// The most skills that one turn serves.
pub(super) const MAX_SERVED: usize = 2;

// The seconds for each stage. Together they stay within the 30 that agents give a hook.
pub(super) const SECONDS_TO_REWRITE: u16 = 3;

pub(super) const SECONDS_TO_INDEX: u16 = 3;

pub(super) const SECONDS_TO_EMBED: u16 = 3;

pub(super) const SECONDS_TO_ASK_REGISTRY: u16 = 3;

pub(super) const SECONDS_TO_CHOOSE: u16 = 6;

pub(super) const SECONDS_TO_DOWNLOAD: u16 = 5;

/// A turn that is being served.
pub(super) struct TurnContext<'a> {
    pub(super) home: &'a Home,
    pub(super) current: &'a HomeState<'a>,
    pub(super) options: &'a TurnOptions,
    pub(super) notices: Notices,
}

impl TurnContext<'_> {
    /// Returns the time for a stage that usually gets `seconds`. The settings can stretch it.
    pub(super) fn time_for(&self, seconds: u16) -> Duration {
        self.current.settings.search.allowed(seconds)
    }

    /// Has `ask` put a question to the model endpoint. If that fails or takes too long, it warns
    /// that `stage` is left out, and returns `None`.
    pub(super) fn ask_model<T: Send + 'static>(
        &mut self,
        stage: &str,
        seconds: u16,
        ask: impl FnOnce(&Endpoint) -> Result<T> + Send + 'static,
    ) -> Option<T> {
        let allowed = self.time_for(seconds);
        let answer = open_endpoint(self.home, &self.current.settings, Some(allowed))
            .and_then(|endpoint| TimedTask::start(allowed, move || ask(&endpoint)).wait());
        optional_stage(&mut self.notices, stage, answer)
    }
}
