use serde_json::Value;
use skillstow::Result;

use super::{SkillsOrAll, ThenSync};
use crate::cli::{Context, Exit};

/// Take skills out of the catalog, or off one target
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow remove pdf --sync\n  skillstow remove pdf --from codex --sync"
)]
pub(in crate::cli) struct RemoveArgs {
    #[command(flatten)]
    skills: SkillsOrAll,
    /// Only take them off this target: an agent's id, or a path with a `/`
    #[arg(long, value_name = "TARGET")]
    from: Option<String>,
    #[command(flatten)]
    then: ThenSync,
}

impl RemoveArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let home = context.home_to_change()?;
        let plan = home.plan_remove(self.skills.selection(), self.from, self.then.options())?;
        context.carry_out(&home, plan, Value::Null)
    }
}
