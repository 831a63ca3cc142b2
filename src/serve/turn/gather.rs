//! Finds the candidates for a prompt, in the catalog and in whatever other sources the settings name.

use std::time::Instant;

use super::candidate::{Candidate, CheckedSkill, FROM_CATALOG};
use super::context::{
    MAX_SERVED, SECONDS_TO_EMBED, SECONDS_TO_INDEX, SECONDS_TO_REWRITE, TurnContext,
};
use super::outside::{ask_registries, search_folders};
use crate::home::HomeState;
use crate::search::fusion::fuse;
use crate::search::updater::IndexUpdater;
use crate::search::{Query, assistant};
use crate::serve::audience::AccessFilter;
use crate::serve::hidden;
use crate::serve::ranking::{Ranker, Wanted, optional_stage};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Notices;

/// How many skills each source on this machine offers, if a model chooses among them.
const SHOWN_TO_MODEL: usize = 6;

/// Returns the candidates of every source as one list, best first.
pub(super) fn gather_candidates(
    turn: &mut TurnContext<'_>,
    prompt: &str,
) -> Result<Vec<Candidate>> {
    let settings = &turn.current.settings;
    let keywords = rewrite_prompt(turn, prompt);
    // Nothing from outside the catalog is in a set.
    let takes_outsiders = !turn.options.audience.is_narrowed();
    // The registries answer while this machine is searched.
    let mut pending = Vec::new();
    if takes_outsiders {
        pending = ask_registries(turn, keywords.as_deref().unwrap_or(prompt));
    }

    // The prompt stays in the query, so that a poor rewrite cannot lose what it would have found.
    let query = Query::new(&format!("{prompt}\n{}", keywords.unwrap_or_default()));
    let ranker = Ranker::new(
        turn.home,
        settings,
        query,
        Some(turn.time_for(SECONDS_TO_EMBED)),
    );
    let wanted = match settings.search.gate {
        Some(_) => Wanted::Best(SHOWN_TO_MODEL),
        None => Wanted::Fitting(MAX_SERVED),
    };
    let own = search_catalog(turn, &ranker, wanted)?;

    // Each list has a weight for the fusion.
    let mut lists = Vec::new();
    if takes_outsiders && !settings.search.folders.is_empty() {
        lists.push((1.0, search_folders(turn, &ranker, wanted)));
    }
    for search in pending {
        lists.push((
            search.registry.weight(),
            search.into_candidates(&mut turn.notices),
        ));
    }
    // What the catalog has decided about an id holds for skills of that id elsewhere too.
    for (_, outsiders) in &mut lists {
        outsiders.retain(|other| {
            own.iter().any(|own| own.id == other.id) || is_unknown(turn.current, &other.id)
        });
    }
    lists.insert(0, (1.0, own));
    turn.notices.warnings.extend(ranker.into_warnings());
    Ok(fuse(lists, Candidate::is_same)
        .into_iter()
        .map(|(_, candidate)| candidate)
        .collect())
}

/// Has a model turn the prompt into keywords, if the settings name one.
fn rewrite_prompt(turn: &mut TurnContext<'_>, prompt: &str) -> Option<String> {
    let model = turn.current.settings.search.rewriter.clone()?;
    let prompt = prompt.to_owned();
    turn.ask_model("rewriting", SECONDS_TO_REWRITE, move |endpoint| {
        assistant::rewrite(endpoint, &model, &prompt)
    })?
}

/// Whether neither the catalog nor this machine's settings say anything of `id`.
fn is_unknown(current: &HomeState<'_>, id: &SkillId) -> bool {
    !current.settings.disabled.skills.contains(id) && matches!(current.catalog.skill(id), Ok(None))
}

fn search_catalog(
    turn: &mut TurnContext<'_>,
    ranker: &Ranker<'_>,
    wanted: Wanted,
) -> Result<Vec<Candidate>> {
    let TurnContext {
        home,
        current,
        options,
        ..
    } = *turn;
    let deadline = Some(Instant::now() + turn.time_for(SECONDS_TO_INDEX));
    let updater = IndexUpdater {
        catalog: &current.catalog,
        progress: &(),
        deadline,
    };
    // A damaged index is built anew and read again, so each reading has notices of its own.
    let (hits, notices) = updater.read(|mut index, is_whole| {
        let mut access = AccessFilter::new(home, current, &options.audience)?;
        let mut notices = Notices::default();
        if !is_whole {
            let message = "not every skill is indexed yet; later turns go on with that, and \
                           `skillstow search` finishes it";
            notices.warn(Code::Indexing, message);
        }
        if let Some(mask) = access.mask(&index)? {
            index.narrow(mask);
        }
        let hits = ranker.best(&index, wanted, |entry, earlier| {
            let checked = access
                .admit_files(&entry.id)
                .and_then(|admitted| match admitted {
                    Some((tree, summary)) => {
                        CheckedSkill::load(&home.store, tree, summary, earlier)
                    }
                    None => Ok(None),
                });
            Ok(optional_stage(&mut notices, &format!("`{}`", entry.id), checked).flatten())
        })?;
        if hits.is_empty()
            && let Some(id) = &access.first_hidden
        {
            notices.warnings.push(hidden::explain(current, id)?);
        }
        Ok((hits, notices))
    })?;
    turn.notices.append(notices);
    Ok(Candidate::of_hits(FROM_CATALOG, hits))
}
