use crate::catalog::Subject;
use crate::cli::line::{BOLD, DIM, GREEN, Line, RED};
use crate::cli::ui::Ui;
use crate::cli::{Context, Exit, view};
use crate::ops::inspect::why::{Reasoning, explain_skill};
use crate::skill::SkillId;
use crate::util::error::Result;

/// Explain why a skill is, or is not, at each target
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow why pdf")]
pub(in crate::cli) struct WhyArgs {
    /// The skill's id
    skill: SkillId,
}

impl WhyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, why) = (context.ui, explain_skill(&context.home()?, &self.skill)?);
        ui.print_json(&why)?;
        let lifecycle = why
            .skill
            .as_ref()
            .map_or_else(|| "not in the catalog".into(), |skill| skill.lifecycle.to_string());
        ui.out(Line::new().styled(BOLD, &why.id).text(format_args!(" is {lifecycle}")));
        why.targets.iter().chain(&why.others).for_each(|place| show(ui, place));
        if why.targets.is_empty() {
            ui.hint(format_args!(
                "there is no target yet; run `{}`",
                ui.suggest(&["target", "add", "AGENT"])
            ));
        }
        Ok(Exit::Done)
    }
}

fn show(ui: &Ui, place: &Reasoning) {
    let heading = match (&place.subject, &place.path) {
        (Subject::Target { name, .. }, Some(path)) => {
            view::target_heading(ui, Some(path), [name].into_iter())
        }
        (_, Some(path)) => view::target_heading(ui, Some(path), [].into_iter()),
        (subject, None) => Line::new().styled(BOLD, subject),
    };
    let verdict = if place.member {
        heading.text(": ").styled(GREEN, "yes")
    } else {
        heading.text(": ").styled(RED, "no")
    };
    ui.out(
        verdict.styled(DIM, place.state.map(|state| format!(" ({})", state)).unwrap_or_default()),
    );
    place.reasons.iter().for_each(|reason| ui.out(format!("  {reason}")));
}
