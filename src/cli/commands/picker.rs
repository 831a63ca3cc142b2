//! Asking which skills to add, and for which agents.

use dialoguer::MultiSelect;
use dialoguer::console::Term;
use skillstow::{AddOptions, FetchedSource, Home, Result, Standing};

use crate::cli::confirm::answer;
use crate::cli::line::{escape, shorten};
use crate::cli::ui::tilde;

const KEYS: &str = "space selects, `a` selects all, enter goes on";

/// Fills in what the flags left open. Returns false if the person backed out.
pub(super) fn complete(
    home: &Home,
    source: &FetchedSource,
    has_skills: bool,
    options: &mut AddOptions,
) -> Result<bool> {
    if !has_skills {
        let skills: Vec<_> =
            source.skills().iter().filter(|found| found.standing == Standing::Primary).collect();
        let items =
            skills.iter().map(|found| (format!("{}: {}", found.id, found.description), false));
        let Some(chosen) = pick("Skills to add", items)?.filter(|chosen| !chosen.is_empty()) else {
            return Ok(false);
        };
        options.skills = chosen.into_iter().map(|index| skills[index].id.to_string()).collect();
    }
    let mut agents = home.agents();
    agents.retain(|agent| agent.detected && agent.user_folder.is_some());
    if options.targets.is_empty() && !agents.is_empty() {
        let folder = |agent: &skillstow::AgentInfo| {
            agent.user_folder.as_deref().map(tilde).unwrap_or_default()
        };
        let items = agents
            .iter()
            .map(|agent| (format!("{} ({})", agent.name, folder(agent)), agent.suggested));
        let Some(chosen) = pick("Agents to deploy to", items)? else { return Ok(false) };
        options.targets = chosen.into_iter().map(|index| agents[index].id.into()).collect();
    }
    Ok(true)
}

fn pick(prompt: &str, items: impl Iterator<Item = (String, bool)>) -> Result<Option<Vec<usize>>> {
    // A wrapped item would throw the redrawing off.
    let width = usize::from(Term::stderr().size().1).saturating_sub(8);
    let fit = |text: &str| {
        dialoguer::console::truncate_str(&escape(&shorten(text, width)), width, "…").into_owned()
    };
    let items = items.map(|(text, checked)| (fit(&text), checked));
    answer(
        MultiSelect::new()
            .with_prompt(format!("{prompt} ({KEYS})"))
            .items_checked(items)
            .report(false)
            .max_length(15)
            .interact_opt(),
    )
}
