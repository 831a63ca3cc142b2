//! Prints what a plan changes in the home: the catalog, the settings, trust and the store.

use std::collections::BTreeMap;

use super::rows::{CHANGE, DANGER, GAIN, LISTED, LOSS, METADATA, Row, item, show_group};
use crate::catalog::layout::{CatalogDir, POLICY};
use crate::cli::line::{BOLD, DIM, Line};
use crate::cli::ui::{Ui, tilde_if_path};
use crate::cli::view::membership::describe_key;
use crate::cli::view::skill_change::{describe_skill, in_words, note_for_group, verb};
use crate::curate::{RecordChange, SkillAction, SkillChange};
use crate::plan::Plan;
use crate::plan::change::{Change, SettingChange, StoreAction};
use crate::plan::consent::Confirmable as _;
use crate::util::notice::pluralize;

pub(super) fn show_home_changes(ui: &Ui, plan: &Plan<'_>) {
    let mut skills = BTreeMap::<_, Vec<_>>::new();
    // These lines follow from what happens to skills, so they are hidden if any skill is listed.
    let mut implied = Vec::new();
    let mut curation = Vec::new();
    let mut others = Vec::new();
    let mut verdicts = 0;
    let mut takes_history = false;
    for change in plan.changes() {
        match change {
            Change::Skill(change) => {
                let group = (change.action, verb(change), note_for_group(change));
                skills.entry(group).or_default().push(&**change);
            }
            Change::Record(change) if is_verdict(change) && !ui.verbose => verdicts += 1,
            Change::Record(change) if !ui.verbose && removed_source(plan, change).is_some() => {
                let note = "its skills stay, and get no more updates";
                curation.extend(
                    removed_source(plan, change).map(|source| item(&LOSS, "forget", &source, note)),
                );
            }
            Change::Record(change) if is_implied(change) => {
                implied.extend(record_lines(ui, plan, change));
            }
            Change::Record(change) => curation.extend(record_lines(ui, plan, change)),
            Change::Setting(change) => {
                if let Some(folder) = newly_followed_folder(plan, change) {
                    others.push(item(
                        &GAIN,
                        "follow",
                        &folder,
                        "updates will take its changes into the catalog",
                    ));
                } else if change.key.starts_with("slots.")
                    || change.key.starts_with("editable.")
                    || change.key.starts_with("sources.")
                {
                    implied.push(setting_line(change));
                } else {
                    others.push(setting_line(change));
                }
            }
            Change::Trust(change) => {
                let verb = change.action.to_string().replace('-', " ");
                others.push(item(&DANGER, &verb, &change.subject, ""));
            }
            Change::Store(change)
                if !ui.verbose
                    && matches!(change.action, StoreAction::Advance | StoreAction::Merge) =>
            {
                takes_history = true;
            }
            Change::Store(change) => {
                others.push(item(
                    &CHANGE,
                    &change.action.to_string(),
                    &change.subject,
                    "",
                ));
            }
            Change::Copy(_) | Change::File(_) | Change::Pin(_) => {}
        }
    }
    if takes_history && skills.is_empty() {
        others.insert(0, item(&CHANGE, "take", "the incoming history", ""));
    }
    if verdicts > 0 {
        curation.push(item(&GAIN, "record", &pluralize(verdicts, "verdict"), ""));
    }

    let changes_catalog = !skills.is_empty() || !implied.is_empty() || !curation.is_empty();
    if !changes_catalog && others.is_empty() {
        return;
    }
    if changes_catalog && plan.needs_consent() {
        ui.out_styled(
            BOLD,
            if ui.verbose {
                "Catalog"
            } else {
                "Your library"
            },
        );
    } else {
        ui.out_styled(BOLD, "This machine");
    }
    for changes in skills.values() {
        show_skills(ui, plan, changes);
    }
    if !ui.verbose && !skills.is_empty() {
        implied.clear();
    }
    for line in implied.into_iter().chain(curation).chain(others) {
        ui.out(line);
    }
}

fn record_lines(ui: &Ui, plan: &Plan<'_>, change: &RecordChange) -> Vec<Line> {
    let subject = match record_in_words(plan, change) {
        Some(words) if !ui.verbose => words,
        _ => change.path.to_string(),
    };
    let mut lines = vec![item(&METADATA, &change.action.to_string(), &subject, "")];
    let keys: Vec<_> = change.keys.iter().filter(|key| key.after != "").collect();
    let (shown, hidden) = keys.split_at(ui.at_most(keys.len(), LISTED));
    for key in shown {
        lines.push(Line::new().styled(DIM, format_args!("      {}", describe_key(key))));
    }
    if !hidden.is_empty() {
        lines.push(Line::new().styled(DIM, format_args!("      … and {} more", hidden.len())));
    }
    lines
}

/// Says what the record of `change` is about, if that is something that people know by name.
fn record_in_words(plan: &Plan<'_>, change: &RecordChange) -> Option<String> {
    if change.path.to_string() == POLICY {
        return Some("the policy".into());
    }
    let (folder, name) = CatalogDir::locate(&change.path)?;
    Some(match folder {
        CatalogDir::Sources => {
            let label = plan.after().catalog.source_label(&name.parse().ok()?);
            format!("the source {label}")
        }
        CatalogDir::Profiles => format!("the profile {name}"),
        CatalogDir::Categories => format!("the category {name}"),
        CatalogDir::Sets => format!("the set {name}"),
        CatalogDir::Roles => format!("the role {name}"),
        _ => return None,
    })
}

/// Returns the source that `change` removes, if it removes one.
fn removed_source(plan: &Plan<'_>, change: &RecordChange) -> Option<String> {
    let (CatalogDir::Sources, name) = CatalogDir::locate(&change.path)? else {
        return None;
    };
    let name = name.parse().ok()?;
    if plan.after().catalog.source(&name).ok()?.is_some() {
        return None;
    }
    Some(format!(
        "the source {}",
        plan.before().catalog.source_label(&name)
    ))
}

/// Returns the folder that `change` gives to a source which another machine has added.
fn newly_followed_folder(plan: &Plan<'_>, change: &SettingChange) -> Option<String> {
    let name = change.key.strip_prefix("sources.")?.parse().ok()?;
    let takes_history = plan
        .changes()
        .iter()
        .any(|change| matches!(change, Change::Store(_)));
    let is_known = plan.before().catalog.source(&name).ok()?.is_some();
    let is_located = plan.before().settings.source_path(&name).is_some();
    if is_located || !(takes_history || is_known) {
        return None;
    }
    Some(tilde_if_path(change.value.as_deref()?))
}

fn setting_line(change: &SettingChange) -> Line {
    if let Some(value) = &change.value {
        match change.key.split_once('.') {
            Some(("trusted", key)) => return item(&GAIN, "trust", key, ""),
            Some(("remotes", name)) => {
                return item(&GAIN, "add", &format!("the remote {name}"), value);
            }
            _ => {}
        }
    }
    match &change.value {
        Some(value) => item(&GAIN, "set", &format!("{} = {value}", change.key), ""),
        None => item(&LOSS, "unset", &change.key, ""),
    }
}

/// Whether `change` only follows from what happens to skills, as sources and decisions do.
fn is_implied(change: &RecordChange) -> bool {
    let path = change.path.to_string();
    let marks_duplicate = change
        .keys
        .iter()
        .any(|key| key.key.starts_with("duplicate"));
    path.starts_with("sources/")
        || (path.starts_with("decisions/") && !marks_duplicate)
        || is_plain_target(change)
}

/// Whether `change` only adds a model's verdicts on a skill or a pair of skills.
fn is_verdict(change: &RecordChange) -> bool {
    let path = change.path.to_string();
    (path.starts_with("verdicts/") || path.starts_with("pairs/"))
        && change.keys.iter().all(|key| key.before.is_null())
}

/// Whether `change` only adds targets that have nothing but an agent or a slot.
fn is_plain_target(change: &RecordChange) -> bool {
    change.keys.iter().all(|key| {
        key.before.is_null()
            && [".agent", ".slot", ".under-home"]
                .iter()
                .any(|end| key.key.ends_with(end))
    })
}

/// Prints changes that all have the same action.
fn show_skills(ui: &Ui, plan: &Plan<'_>, changes: &[&SkillChange]) {
    let Some(first) = changes.first() else { return };
    let mark = match first.action {
        SkillAction::Add => GAIN,
        SkillAction::Remove | SkillAction::Reject => LOSS,
        SkillAction::Amend => METADATA,
        _ => CHANGE,
    };
    let is_summed_up = ui.at_most(changes.len(), LISTED) < changes.len();
    let mut rows = Vec::new();
    for change in changes {
        let note = if ui.verbose {
            describe_skill(change)
        } else if is_summed_up {
            String::new()
        } else {
            in_words(plan, change)
        };
        let name = change.skill.to_string();
        rows.push(Row { name, note });
    }
    let verb = if ui.verbose {
        first.action.to_string()
    } else {
        verb(first).into()
    };
    show_group(ui, &mark, &verb, &rows, "skill", note_for_group(first));
}
