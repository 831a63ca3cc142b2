use std::time::Duration;

use crate::cli::{Context, Exit};
use crate::ops::maintain::gc::plan_gc;
use crate::util::error::Result;

/// Reclaim the space of objects that nothing needs
///
/// All history, rescued files, and what receipts and known locks name are kept.
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow gc\n  skillstow gc --older-than 90d")]
pub(in crate::cli) struct GcArgs {
    /// Give up operations, with their rescued files, and the content of revisions of this age
    #[arg(long, value_name = "AGE", value_parser = parse_age)]
    older_than: Option<Duration>,
}

fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let age = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    age.ok().and_then(|age| age.try_into().ok()).ok_or("write an age such as `90d`, `2w` or `12h`")
}

impl GcArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        context.carry_out(&home, plan_gc(&home, self.older_than)?)
    }
}
