use crate::cli::line::{BOLD, DIM, GREEN, Line, RED};
use crate::cli::ui::Ui;
use crate::cli::view;
use crate::cli::{Context, Exit};
use crate::facade::{Reasoning, Result, SkillId, Subject, word};

/// Explain why a skill is, or is not, at each target
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  skillstow why pdf")]
pub(in crate::cli) struct WhyArgs {
    /// The skill's id
    skill: SkillId,
}

impl WhyArgs {
    pub(super) fn run(self, context: &Context<'_>) -> Result<Exit> {
        let (ui, why) = (context.ui, context.home()?.why(&self.skill)?);
        ui.print_json(&why)?;
        let lifecycle = why
            .skill
            .as_ref()
            .map_or_else(|| "not in the catalog".into(), |skill| word(skill.lifecycle));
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
            view::target(ui, Some(path), [name].into_iter())
        }
        (_, Some(path)) => view::target(ui, Some(path), [].into_iter()),
        (subject, None) => Line::new().styled(BOLD, subject),
    };
    let verdict = if place.member {
        heading.text(": ").styled(GREEN, "yes")
    } else {
        heading.text(": ").styled(RED, "no")
    };
    ui.out(
        verdict.styled(
            DIM,
            place.state.map(|state| format!(" ({})", word(state))).unwrap_or_default(),
        ),
    );
    place.reasons.iter().for_each(|reason| ui.out(format!("  {reason}")));
}
