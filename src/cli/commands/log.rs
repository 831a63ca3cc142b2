use crate::cli::line::{DIM, Line, YELLOW};
use crate::cli::{Context, Exit, json};
use crate::ops::inspect::history::{LogOptions, list_operations, list_snapshots};
use crate::skill::SkillId;
use crate::util::error::Result;
use crate::util::notice::pluralize;

const TIME: &str = "%Y-%m-%d %H:%M UTC";

/// List the catalog's snapshots, or this home's operations
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  skillstow log --limit 5\n  skillstow log pdf\n  skillstow log --operations"
)]
pub(in crate::cli) struct LogArgs {
    /// Only the snapshots that changed these skills
    #[arg(value_name = "SKILL", conflicts_with = "operations")]
    skills: Vec<SkillId>,
    /// Only the newest N
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// List operations, which `undo` takes
    #[arg(long)]
    operations: bool,
    /// Verify each signature; with --json, include what `ssh-keygen -Y verify` needs
    #[arg(long, conflicts_with = "operations")]
    signatures: bool,
}

impl LogArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, home) = (context.ui, context.home()?);
        let row = |id: String, time: jiff::Timestamp, message: &str| {
            Line::new()
                .styled(YELLOW, id)
                .styled(DIM, format_args!("  {}  ", time.strftime(TIME)))
                .text(message)
        };
        if self.operations {
            let operations = list_operations(&home, self.limit)?;
            ui.print_json(&json::Operations { operations: &operations })?;
            for operation in operations {
                let head =
                    operation.head.map(|head| format!(", head {head:.12}")).unwrap_or_default();
                let line = row(format!("{:>4}", operation.id), operation.time, &operation.message);
                ui.out(
                    line.styled(
                        DIM,
                        format_args!(" ({}{head})", pluralize(operation.copies, "copy")),
                    ),
                );
            }
            return Ok(Exit::Done);
        }
        let options =
            LogOptions { skills: self.skills, limit: self.limit, signatures: self.signatures };
        let snapshots = list_snapshots(&home, &options)?;
        if snapshots.is_empty() && self.limit != Some(0) {
            ui.hint(if options.skills.is_empty() {
                "the catalog has no history yet"
            } else {
                "no revision has had such a skill"
            });
        }
        ui.print_json(&json::Snapshots { snapshots: &snapshots })?;
        for snapshot in snapshots {
            let signer = if ui.verbose || self.signatures {
                format!(" ({})", snapshot.signer)
            } else {
                format!(" ({:.15})", snapshot.signer)
            };
            ui.out(
                row(format!("{:.12}", snapshot.id), snapshot.time, &snapshot.message)
                    .styled(DIM, signer),
            );
        }
        Ok(Exit::Done)
    }
}
