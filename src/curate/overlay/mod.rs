//! Local changes on top of what a source has: keeping them, and carrying them onto its next version.
//!
//! The catalog has the base and the result as whole trees. The overlay is only their difference.

pub(crate) mod edits;
pub(crate) mod merge;
pub(crate) mod patch;
mod renames;
#[cfg(test)]
mod tests;
pub(crate) mod text;

use edits::warn_of_signature;
use merge::merge_trees;
use patch::{Binaries, patch, preamble};

use crate::catalog::layout::CatalogDir;
use crate::catalog::{Carried, Catalog, DerivationKind, Difference, Draft, Skill};
use crate::object::{Node, TreeId};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::error::Result;
use crate::util::notice::{Need, Notices, Warning};

impl Skill {
    /// Puts this skill's overlay, if any, back over what has become of [`Self::without_overlay`].
    pub(super) fn with_overlay(
        &self,
        beneath: Self,
        store: &Store,
        notices: &mut Notices,
    ) -> Result<Self> {
        if self.overlay().is_none() {
            return Ok(beneath);
        }
        let is_the_same = beneath.pending == self.upstream;
        let mut skill = Self {
            accepted: self.accepted,
            pending: self.pending.filter(|_| is_the_same),
            upstream: beneath.pending,
            ..beneath
        };
        skill.carry(store, notices)?;
        notices.needs.extend(skill.conflict_need(store)?);
        Ok(skill)
    }

    /// Makes the derived parts agree with the accepted, base and upstream trees, whatever has changed those.
    pub(super) fn carry(&mut self, store: &Store, notices: &mut Notices) -> Result<()> {
        if self.base.is_some() && self.base == self.accepted && self.is(DerivationKind::Overlay) {
            if !notices.warnings.contains(&absorbed(&self.id)) {
                let message = format!(
                    "`{}` is now exactly what upstream has, so it is no longer customized",
                    self.id
                );
                notices.warn("overlay-gone", message);
            }
            self.base = None;
        }
        self.record.derived_from.take_if(|_| self.base.is_none());
        if let (Some(derived), Some(base), Some(tree)) =
            (&mut self.record.derived_from, self.base, self.accepted)
        {
            (derived.base, derived.tree) = (base, tree);
        }
        let Some([base, result]) = self.overlay() else {
            self.pending = self.upstream.take().or(self.pending);
            self.record.carried = None;
            return Ok(());
        };
        // An update may have come from someone who did not have the overlay yet.
        self.upstream = self.upstream.or(self.pending.filter(|pending| self.is_offered(*pending)));
        let sides = self.upstream.map(|upstream| Carried { tree: result, upstream });
        if std::mem::replace(&mut self.record.carried, sides) == sides {
            return Ok(());
        }
        self.pending = self
            .upstream
            .map(|upstream| merge_trees(store, [base, result, upstream], None))
            .transpose()?
            .and_then(|merged| merged.clean());
        match self.upstream.zip(self.pending) {
            Some((upstream, merged)) => {
                report_carried(store, &self.id, [upstream, merged], notices)
            }
            None => Ok(()),
        }
    }

    pub(crate) fn conflict_need(&self, store: &Store) -> Result<Option<Need>> {
        let Ok(sides) = self.known_conflict() else { return Ok(None) };
        let message = format!(
            "`{}` stays as it is, since its local changes conflict with upstream's: {}",
            self.id,
            merge_trees(store, sides, None)?.told()
        );
        Ok(Some(Need::run("conflict", message, &["resolve", self.id.as_str()])))
    }
}

fn absorbed(id: &SkillId) -> Warning {
    let message = format!(
        "upstream now has every local change to `{id}`, so its overlay goes with this version"
    );
    Warning { code: "absorbed", message }
}

/// Says what is worth knowing of an overlay that has merged cleanly with `upstream`.
pub(crate) fn report_carried(
    store: &Store,
    id: &SkillId,
    [upstream, merged]: [TreeId; 2],
    notices: &mut Notices,
) -> Result<()> {
    notices.warnings.extend((merged == upstream).then(|| absorbed(id)));
    warn_of_signature(store, id, [upstream, merged], notices)
}

/// An overlay that went with its revoked base is not carried, since it may hold what was revoked.
fn warn_of_stranded(before: &Catalog<'_>, now: &Skill, notices: &mut Notices) -> Result<()> {
    let id = &now.id;
    if before.trust.revoked_trees.is_empty() {
        return Ok(());
    }
    let is_stranded = |was: &Skill| {
        was.accepted.is_none()
            && was.is(DerivationKind::Overlay)
            && was.base.is_some_and(|base| before.trust.revoked_trees.contains_key(&base))
    };
    let Some(was) = before.skill(id)?.filter(is_stranded) else { return Ok(()) };
    let when = match (now.accepted, now.pending) {
        (Some(_), _) if now.base.is_none() => "before this change, or after `undo`",
        (None, Some(_)) if now.pending != was.pending => "until that version is accepted",
        _ => return Ok(()),
    };
    let message = format!(
        "the new version of `{id}` lacks the local changes that were withdrawn with their revoked base; `skillstow overlay export {id}` prints them {when}"
    );
    notices.warn("overlay-dropped", message);
    Ok(())
}

/// Keeps every overlay and its patch in order, whichever edit or merge has touched it.
pub(super) fn settle<'a>(
    before: &Catalog<'a>,
    after: Catalog<'a>,
    notices: &mut Notices,
) -> Result<Catalog<'a>> {
    // A base that has been withdrawn is named only by its skill's record.
    let has_no_bases = |catalog: &&Catalog<'_>| {
        catalog.node(&CatalogDir::Bases.folder()) == Ok(None)
            && catalog.may_have_refusals() == Ok(false)
    };
    if [before, &after].iter().all(has_no_bases) {
        return Ok(after);
    }
    let mut draft = Draft::new(after.clone());
    for found in
        after.skills_among(before.differences(&after)?.iter().filter_map(Difference::skill))?
    {
        if found.damage.is_some() {
            continue;
        }
        let mut skill = found.clone();
        // A merge may leave this behind an overlay that the other side has dropped.
        skill.upstream =
            after.node(&CatalogDir::Upstreams.path(&skill.id))?.and_then(Node::as_folder);
        skill.carry(after.store, notices)?;
        if skill.pending.is_some() && skill.pending == skill.accepted {
            // Only the base moves, so there is nothing to decide.
            skill.accept(&mut draft)?;
            skill.carry(after.store, notices)?;
        }
        warn_of_stranded(before, &skill, notices)?;
        if skill != found || skill.base.is_none() {
            draft.put_skill(&skill)?;
        }
        let path = CatalogDir::Patches.path(&skill.id);
        let stored = after
            .node(&path)?
            .filter(|patch| after.store.lists(*patch))
            .and_then(Node::as_file)
            .map(|(blob, _)| after.store.blob(blob))
            .transpose()?
            .unwrap_or_default();
        match skill.overlay() {
            // Another version may word it differently, and a pull must not become an edit.
            Some(trees) if stored.starts_with(preamble(trees).as_bytes()) => {}
            Some(trees) => draft.set(
                path,
                Some(after.store.draft_file(&patch(after.store, trees, Binaries::Named)?)),
            ),
            None => draft.set(path, None),
        }
    }
    draft.finish()
}
