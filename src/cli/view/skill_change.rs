//! Describes what a plan does to one skill: in a person's words, or exactly.

use itertools::Itertools as _;

use super::membership::describe_key;
use crate::catalog::{Lifecycle, Skill, TargetName};
use crate::cli::ui::tilde_if_path;
use crate::curate::{KeyChange, SkillAction, SkillChange, SkillSummary};
use crate::home::HomeState;
use crate::object::TreeId;
use crate::plan::Plan;

/// Returns the verb for `change` in a plan.
pub(super) fn verb(change: &SkillChange) -> &'static str {
    let had_version = change
        .before
        .as_ref()
        .is_some_and(|before| before.accepted.is_some());
    match change.action {
        SkillAction::Add => "add",
        SkillAction::Accept if !had_version => "accept",
        SkillAction::Update => "fetch",
        SkillAction::Reject => "reject",
        SkillAction::Remove => "remove",
        SkillAction::Accept | SkillAction::Route | SkillAction::Amend => "change",
    }
}

/// Returns what needs no look at the skill itself, and so can be said of a whole group of changes.
pub(super) fn note_for_group(change: &SkillChange) -> &'static str {
    let is_candidate = change
        .after
        .as_ref()
        .is_some_and(|after| after.lifecycle == Lifecycle::Candidate);
    if is_candidate && matches!(change.action, SkillAction::Add | SkillAction::Update) {
        "waiting for review"
    } else if change.action == SkillAction::Update {
        "new version, waiting for review"
    } else {
        ""
    }
}

/// Says what `change` means for the skill's version, its user's edits, its agents and its labels.
pub(super) fn in_words(plan: &Plan<'_>, change: &SkillChange) -> String {
    let read = |state: &HomeState<'_>| state.catalog.skill(&change.skill).ok().flatten();
    let (Some(old), Some(new)) = (read(plan.before()), read(plan.after())) else {
        return note_for_group(change).into();
    };
    let mut parts = Vec::new();
    if change.action == SkillAction::Update && new.is_conflicted() {
        parts.push("new version, which conflicts with your edits".into());
    } else if !note_for_group(change).is_empty() {
        parts.push(note_for_group(change).into());
    }
    if old.accepted.is_some() && old.accepted != new.accepted {
        parts.extend(version_and_edits(&old, &new));
    }

    let routes = |skill: &Skill| skill.routes().map(|(_, name)| name.clone()).collect_vec();
    let before = routes(&old);
    let after = routes(&new);
    parts.extend(only_in(&after, &before, plan.after()).map(|gained| format!("now for {gained}")));
    parts.extend(
        only_in(&before, &after, plan.before()).map(|lost| format!("no longer for {lost}")),
    );
    parts.extend(change.keys.iter().map(key_in_words).unique());
    if parts.is_empty() && change.action == SkillAction::Amend {
        parts.push("only what is known of its source".into());
    }
    parts.join("; ")
}

fn version_and_edits(old: &Skill, new: &Skill) -> Vec<String> {
    let mut parts = Vec::new();
    if old.without_overlay().accepted != new.without_overlay().accepted {
        parts.push(match (old.version(), new.version()) {
            (Some(from), Some(to)) if from != to => format!("{from} → {to}"),
            _ => "another version".into(),
        });
    }
    if new.overlay().is_some() {
        parts.push("with your edits".into());
    } else if old.overlay().is_some() && new.accepted.is_some() {
        parts.push("no edits of yours remain".into());
    }
    parts
}

/// Lists the targets that `these` have and `those` lack, if there are any.
fn only_in(these: &[TargetName], those: &[TargetName], state: &HomeState<'_>) -> Option<String> {
    let names = these.iter().filter(|name| !those.contains(name)).unique();
    let labels = names.map(|name| target_label(name, state)).join(", ");
    (!labels.is_empty()).then_some(labels)
}

/// Returns a target's agent or folder.
pub(super) fn target_label(name: &TargetName, state: &HomeState<'_>) -> String {
    let profile = state
        .catalog
        .profile(&state.settings.profile)
        .unwrap_or_default();
    tilde_if_path(&profile.label(name, &state.settings))
}

/// All keys of one evaluation, or of the verification, get the same words.
fn key_in_words(change: &KeyChange) -> String {
    match change.key.split('.').collect_vec()[..] {
        ["held"] if change.after == true => "held, so updates pass it over".into(),
        ["held"] => "no longer held".into(),
        ["evaluations", id, ..] if change.after.is_null() => {
            format!("without the result of evaluation {id}")
        }
        ["evaluations", id, ..] => format!("with the result of evaluation {id}"),
        ["verification", ..] => "the result of `recipe verify`".into(),
        _ => describe_key(change),
    }
}

/// Says what `change` alters in a skill, as a list of `old → new`.
pub(super) fn describe_skill(change: &SkillChange) -> String {
    let Some(after) = &change.after else {
        return String::new();
    };
    let Some(before) = &change.before else {
        return after.lifecycle.to_string();
    };
    let tree =
        |tree: Option<TreeId>| tree.map_or_else(|| "none".into(), |tree| format!("{tree:.8}"));
    let facts = |side: &SkillSummary| {
        [
            ("", side.lifecycle.to_string()),
            ("accepted ", tree(side.accepted)),
            (
                "pending ",
                tree(
                    side.pending
                        .filter(|pending| Some(*pending) != after.accepted),
                ),
            ),
            ("targets ", side.targets.len().to_string()),
            ("sources ", side.sources.len().to_string()),
        ]
    };
    let mut parts = Vec::new();
    for ((label, old), (_, new)) in facts(before).into_iter().zip(facts(after)) {
        if old != new {
            parts.push(format!("{label}{old} → {new}"));
        }
    }
    parts.extend(change.keys.iter().map(describe_key));
    parts.join(", ")
}
