//! Defines the flags of the commands that send requests to a model, and asks for consent to that.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use super::flags::seconds;
use crate::cli::context::Context;
use crate::cli::prompt;
use crate::corpus::judge::Estimate;
use crate::corpus::plan_judge::JudgeOptions;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::notice::pluralize;

#[derive(clap::Args)]
pub(super) struct ModelFlags {
    /// A chat model of the endpoint [default: the setting `judge`]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// A server with OpenAI's routes; its key is in SKILLSTOW_API_KEY [default: the setting
    /// `endpoint`]
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// Requests at once [default: 8]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// For each attempt at a request [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub(super) struct Rubric {
    /// Further instructions for the judge. They make it another rubric
    #[arg(long, value_name = "FILE")]
    guidance: Option<PathBuf>,
    /// How much of a skill the judge is shown. It makes another rubric too [default: 50000]
    #[arg(long, value_name = "N")]
    max_characters: Option<NonZeroUsize>,
}

impl ModelFlags {
    pub(super) fn options(self, rubric: Option<Rubric>) -> Result<JudgeOptions> {
        let mut options = JudgeOptions {
            model: self.model,
            endpoint: self.endpoint,
            jobs: self.jobs,
            timeout: self.timeout,
            ..JudgeOptions::default()
        };
        if let Some(rubric) = rubric {
            if let Some(path) = rubric.guidance {
                let bytes = fs_err::read(path)?;
                options.guidance = Some(Text::decode(&bytes).text.into_owned());
            }
            options.max_characters = rubric.max_characters;
        }
        Ok(options)
    }
}

impl Context<'_> {
    /// Shows what the requests would cost, and returns whether they may be sent. `--plan` is no
    /// consent to that, since the answers would change the plan.
    pub(super) fn may_send(&self, estimate: &Estimate) -> Result<bool> {
        let Estimate {
            model,
            endpoint,
            requests,
            input_tokens,
            output_tokens,
            ..
        } = estimate;
        let has_consent = self.global.yes || self.global.dry_run;
        if !self.ui.quiet || !self.global.yes {
            self.ui.out(format!(
                "{} to {model} at {endpoint}: about {input_tokens} tokens in and {output_tokens} \
                 out",
                pluralize(*requests, "request")
            ));
        }
        if self.global.dry_run {
            self.ui
                .hint("a dry run sends none, so its plan lacks what the answers would change");
        }
        if has_consent || !self.may_ask() {
            self.ui.flush();
            return Ok(has_consent);
        }
        self.ui.flush_for_prompt();
        prompt::confirm("Send them?")
    }
}
