//! Turns a skill into an overlay or a fork, and reads the trees that those involve.

use super::{Derivation, DerivationKind, Record, Repository, Skill};
use crate::object::TreeId;
use crate::skill::SkillId;
use crate::util::diff::Diff;
use crate::util::error::{Error, Result};
use crate::util::merge3::Merge3;

impl Skill {
    /// Makes a user's edit the accepted tree. A skill that has a source becomes an overlay.
    pub(crate) fn revise(&mut self, tree: TreeId) {
        let Some(before) = self.accepted.replace(tree) else {
            return;
        };
        if self.base.is_some() {
            return;
        }
        if !self.latest_origins().is_empty() {
            self.derive(DerivationKind::Overlay, self.id.clone(), before);
        } else if let Some(repository) = &mut self.record.repository
            && repository.tree == before
        {
            repository.tree = tree;
        }
    }

    /// Records that the accepted tree was made from `base`, a version of `skill`.
    pub(crate) fn derive(&mut self, kind: DerivationKind, skill: SkillId, base: TreeId) {
        self.base = Some(base);
        self.record.derived_from = Some(Derivation {
            kind,
            skill,
            base,
            tree: self.accepted.unwrap_or(base),
            source: None,
            path: None,
        });
    }

    /// Like [`Self::overlay`], but a skill without an overlay is an error.
    pub(crate) fn known_overlay(&self) -> Result<Diff<TreeId>> {
        if let Some(overlay) = self.overlay() {
            return Ok(overlay);
        }
        let id = &self.id;
        if self.is(DerivationKind::Fork) {
            return Err(Error::not_found(
                format!("`{id}` is a fork, and has no overlay"),
                format!(
                    "`skillstow diff {id} --upstream` shows its changes, and `skillstow remove \
                     {id}` takes it out"
                ),
            ));
        }
        Err(Error::not_found(
            format!("`{id}` has no overlay"),
            "`skillstow overlay list` shows the customized skills, and with `--project` the pins",
        ))
    }

    /// Returns the trees of the overlay's conflict, in which theirs is upstream. A skill without a
    /// conflict is an error.
    pub(crate) fn known_conflict(&self) -> Result<Merge3<TreeId>> {
        if self.is_conflicted()
            && let Some(overlay) = self.overlay()
            && let Some(upstream) = self.upstream
        {
            return Ok(Merge3::new(overlay.before, overlay.after, upstream));
        }
        Err(Error::not_found(
            format!("`{}` has no conflict", self.id),
            "`skillstow review` lists what waits, and `skillstow update` looks for more",
        ))
    }

    /// Returns this overlay as a fork with the same id and routes.
    pub(crate) fn forked_in_place(&self) -> Self {
        let mut fork = self.forked(self.id.clone());
        fork.record.routes = self.record.routes.clone();
        fork.record.alias = self.record.alias;
        fork
    }

    /// Returns a fork with this skill's content and labels under `id`, and no source or route.
    pub(crate) fn forked(&self, id: SkillId) -> Self {
        let mut fork = Self {
            accepted: self.accepted,
            record: Record {
                curation: self.record.curation.clone(),
                has_variants: self.record.has_variants,
                siblings: self.record.siblings.clone(),
                ..Record::default()
            },
            ..Self::new(id)
        };
        if let Some(base) = self.without_overlay().accepted {
            fork.derive(DerivationKind::Fork, self.id.clone(), base);
            fork.record.repository = self.repository_license(base).map(|license| Repository {
                tree: base,
                license: license.into(),
            });
        }
        if let Some(derived) = &mut fork.record.derived_from
            && let Some((source, origin)) = self.record.origins.first_key_value()
        {
            derived.source = Some(source.clone());
            derived.path = Some(origin.path.clone());
        }
        fork
    }
}
