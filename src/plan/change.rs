//! A plan as a flat list, and the id that names that list.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Chore, Plan};
use crate::catalog::Settings;
use crate::curate::{CatalogChanges, RecordChange, SkillChange, TrustAction, TrustChange};
use crate::deploy::CopyChange;
use crate::object::{TreeId, TreePath};
use crate::project::Project;
use crate::skill::SkillId;
use crate::source::without_credentials;
use crate::util::error::Result;
use crate::util::notice::pluralize;

/// One item of a plan.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Change {
    /// A skill's record in the catalog.
    Skill(Box<SkillChange>),
    /// Any other record of the catalog.
    Record(RecordChange),
    /// The signer list, or the revocations.
    Trust(TrustChange),
    /// This machine's settings.
    Setting(SettingChange),
    /// History, or the stored objects.
    Store(StoreChange),
    /// A project's lock.
    Pin(PinChange),
    /// A skill in a target.
    Copy(CopyChange),
    /// Anything else on disk, such as a lock or a part of the pool folder.
    File(CopyChange),
}

/// A key of the local settings.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SettingChange {
    /// With dots between its levels.
    pub key: String,
    /// Unset if the key is removed.
    pub value: Option<String>,
}

/// What happens to history or to stored objects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StoreAction {
    /// Head moves forward to a snapshot from elsewhere.
    Advance,
    /// A new snapshot joins histories.
    Merge,
    /// Objects are stored, and head stays.
    Keep,
    /// Damaged or missing objects are replaced.
    Repair,
    /// Snapshots are sent to a remote.
    Push,
    /// Something stored is given up.
    Drop,
}

/// A change that is not about one skill.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StoreChange {
    /// What happens to the subject.
    pub action: StoreAction,
    /// In words.
    pub subject: String,
}

impl Change {
    pub(crate) fn store(action: StoreAction, subject: impl Into<String>) -> Self {
        Self::Store(StoreChange { action, subject: subject.into() })
    }
}

/// One entry of a project's lock.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct PinChange {
    /// Whose entry changes.
    pub skill: SkillId,
    /// Unset if the entry is new.
    pub before: Option<TreeId>,
    /// Unset if the entry is dropped.
    pub after: Option<TreeId>,
    /// The folders that it goes to afterwards.
    pub targets: Vec<TreePath>,
}

impl Plan<'_> {
    pub(crate) fn list_changes(&mut self, edited: CatalogChanges) -> Result<()> {
        let needs: Vec<_> = self
            .sites
            .iter()
            .flat_map(|site| &site.skipped)
            .map(|skipped| self.need_for(skipped))
            .collect();
        self.notices.needs.extend(needs);
        if self.notices.stops {
            self.impact.clear();
            self.membership.clear();
        } else {
            self.changes
                .extend(edited.skills.into_iter().map(|change| Change::Skill(change.into())));
            self.changes.extend(edited.records.into_iter().map(Change::Record));
            self.changes.extend(edited.trust.into_iter().map(Change::Trust));
            self.list_store_changes()?;
            self.changes.extend(
                setting_changes(&self.before.settings, &self.after.settings)
                    .into_iter()
                    .map(Change::Setting),
            );
            self.changes.extend(self.project.iter().flat_map(pin_changes).map(Change::Pin));
            self.changes.reserve_exact(self.sites.iter().map(|site| site.changes().len()).sum());
            for site in &self.sites {
                self.changes.extend(site.changes().map(if site.is_target() {
                    Change::Copy
                } else {
                    Change::File
                }));
            }
        }
        let mut hasher =
            std::io::BufWriter::new(blake3::Hasher::new_derive_key("skillstow plan v1"));
        serde_json::to_writer(
            &mut hasher,
            &(self.before.head, &self.lineage, self.after.catalog.root(), &self.changes),
        )
        .map_err(std::io::Error::from)?;
        self.id = hasher.into_inner().map_err(std::io::Error::from)?.finalize().to_string();
        Ok(())
    }

    fn list_store_changes(&mut self) -> Result<()> {
        let incoming =
            self.lineage.parents.iter().filter(|parent| Some(**parent) != self.before.head);
        let action =
            if self.lineage.parents.len() > 1 { StoreAction::Merge } else { StoreAction::Advance };
        self.changes
            .extend(incoming.map(|parent| Change::store(action, format!("snapshot {parent:.12}"))));
        if self.lineage.rotates_key {
            self.changes.push(Change::Trust(TrustChange {
                action: TrustAction::RotateKey,
                subject: "this home".into(),
            }));
        }
        if !self.request.stored.is_empty() {
            self.changes.push(Change::store(
                StoreAction::Keep,
                pluralize(self.request.stored.len(), "tree"),
            ));
        }
        if !self.home_copies.is_empty() {
            let copies = pluralize(self.home_copies.len(), "copy");
            self.changes.push(Change::store(
                StoreAction::Keep,
                format!(
                    "{copies} in `{}`, for stubs to point at",
                    self.home.store.layout().copies().display()
                ),
            ));
        }
        if self.home.store.has_repairs() {
            self.changes
                .push(Change::store(StoreAction::Repair, "damaged objects, from intact copies"));
        }
        match &self.request.chore {
            Some(Chore::Push(push)) => self.changes.extend(push.changes()),
            Some(Chore::Collect(collection)) => self.changes.extend(
                collection
                    .losses(self.home)?
                    .into_iter()
                    .map(|loss| Change::store(StoreAction::Drop, loss)),
            ),
            Some(Chore::Purge(purge)) => self.changes.extend(
                purge
                    .survey(self.home)?
                    .losses
                    .into_iter()
                    .map(|loss| Change::store(StoreAction::Drop, loss)),
            ),
            None => {}
        }
        Ok(())
    }
}

fn setting_changes(before: &Settings, after: &Settings) -> Vec<SettingChange> {
    let (before, after) = (before.entries(), after.entries());
    let keys: BTreeSet<_> = before
        .keys()
        .chain(after.keys())
        .filter(|key| before.get(*key) != after.get(*key))
        .collect();
    keys.into_iter()
        .map(|key| SettingChange {
            key: key.clone(),
            value: after.get(key).map(|value| without_credentials(value)),
        })
        .collect()
}

fn pin_changes([before, after]: &[Project; 2]) -> Vec<PinChange> {
    let (before, after) = (&before.lock.pins, &after.lock.pins);
    let skills: BTreeSet<_> =
        before.keys().chain(after.keys()).filter(|id| before.get(*id) != after.get(*id)).collect();
    let change = |skill: &SkillId| PinChange {
        skill: skill.clone(),
        before: before.get(skill).map(|pin| pin.tree),
        after: after.get(skill).map(|pin| pin.tree),
        targets: after.get(skill).into_iter().flat_map(|pin| pin.targets.keys().cloned()).collect(),
    };
    skills.into_iter().map(change).collect()
}
