use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::view::joined;
use crate::cli::{Context, Exit};
use crate::ops::curation::assignments::assignment_registry;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// List who gets which sets, or export that for other programs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  skillstow assignment list
  skillstow assignment export > assignments.json")]
pub(in crate::cli) struct AssignmentArgs {
    #[command(subcommand)]
    command: Option<AssignmentCommand>,
}

#[derive(clap::Subcommand)]
enum AssignmentCommand {
    /// List the assignments of roles, targets and known projects
    List,
    /// Print them as versioned JSON, with each one's skills and trees
    Export,
}

impl AssignmentArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, registry) = (context.ui, assignment_registry(&context.home()?)?);
        if ui.json || matches!(self.command, Some(AssignmentCommand::Export)) {
            ui.print_document(&registry)?;
        } else if registry.assignments.is_empty() {
            ui.hint(format_args!(
                "nothing is assigned yet; run `{}`",
                ui.suggest(&["assign", "SET", "--to", "TARGET"])
            ));
        } else {
            for assignment in &registry.assignments {
                let facts = [
                    Some(pluralize(assignment.skills.len(), "skill")),
                    assignment.role.as_ref().map(|role| format!("with the role {role}")),
                    assignment
                        .revision
                        .filter(|_| assignment.frozen)
                        .map(|at| format!("frozen at {at:.12}")),
                    assignment.writer.as_ref().map(|writer| format!("written by {writer}")),
                ];
                let line = Line::new()
                    .styled(BOLD, &assignment.subject)
                    .text(format_args!("  {}", joined(&assignment.sets)));
                ui.out(line.styled(DIM, format_args!(" ({})", joined(facts.iter().flatten()))));
            }
        }
        let mut is_sound = true;
        for assignment in &registry.assignments {
            assignment
                .problems
                .iter()
                .for_each(|problem| ui.warn(format_args!("{}: {problem}", assignment.subject)));
            is_sound &= assignment.problems.is_empty();
        }
        Ok(Exit::done_if(is_sound))
    }
}
