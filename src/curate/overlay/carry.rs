//! Carries overlays onto new upstream versions, and keeps all that is derived from them up to date.

use bstr::ByteSlice as _;

use super::merge::merge_trees;
use super::patch::{Binaries, patch, preamble};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Carried, Catalog, DerivationKind, Difference, Draft, Skill};
use crate::object::{Node, TreeId};
use crate::skill::SkillId;
use crate::store::Store;
use crate::util::code::Code;
use crate::util::diff::Diff;
use crate::util::error::Result;
use crate::util::merge3::Merge3;
use crate::util::notice::{Need, Notices, Warning};

impl Skill {
    /// Puts this skill's overlay, if any, back on `plain`, which is an edit of
    /// [`Self::without_overlay`].
    pub(in crate::curate) fn with_overlay(
        &self,
        plain: Self,
        store: &Store,
        notices: &mut Notices,
    ) -> Result<Self> {
        if self.overlay().is_none() {
            return Ok(plain);
        }
        let has_same_upstream = plain.pending == self.upstream;
        let mut skill = Self {
            accepted: self.accepted,
            pending: if has_same_upstream {
                self.pending
            } else {
                None
            },
            upstream: plain.pending,
            ..plain
        };
        skill.carry(store, notices)?;
        if let Some(need) = skill.conflict_need(store)? {
            notices.needs.push(need);
        }
        Ok(skill)
    }

    /// Brings the pending tree and the record in line with the accepted, base and upstream trees.
    /// Call it after changing any of those three.
    pub(in crate::curate) fn carry(&mut self, store: &Store, notices: &mut Notices) -> Result<()> {
        self.update_derivation(notices);
        let Some(overlay) = self.overlay() else {
            self.pending = self.upstream.take().or(self.pending);
            self.record.carried = None;
            return Ok(());
        };

        // An update may have come from someone who did not have the overlay yet.
        self.upstream = self
            .upstream
            .or(self.pending.filter(|pending| self.is_offered(*pending)));
        let carried = self.upstream.map(|upstream| Carried {
            tree: overlay.after,
            upstream,
        });
        if self.record.carried == carried {
            return Ok(());
        }
        self.record.carried = carried;

        let Some(upstream) = self.upstream else {
            self.pending = None;
            return Ok(());
        };
        let sides = Merge3::new(overlay.before, overlay.after, upstream);
        self.pending = merge_trees(store, sides, None)?.clean();
        if let Some(merged) = self.pending {
            report_carried(store, &self.id, Diff::new(upstream, merged), notices)?;
        }
        Ok(())
    }

    /// Drops an overlay that no longer changes anything, and makes `derived_from` name the trees.
    fn update_derivation(&mut self, notices: &mut Notices) {
        if self.is(DerivationKind::Overlay) && self.base == self.accepted {
            if !notices.warnings.contains(&absorbed(&self.id)) {
                let message = format!(
                    "`{}` is now exactly what upstream has, so it is no longer customized",
                    self.id
                );
                notices.warn(Code::OverlayGone, message);
            }
            self.base = None;
        }
        let Some(base) = self.base else {
            self.record.derived_from = None;
            return;
        };
        if let Some(derived) = &mut self.record.derived_from
            && let Some(tree) = self.accepted
        {
            derived.base = base;
            derived.tree = tree;
        }
    }

    /// Returns the need to resolve the overlay's conflict with upstream, if there is one.
    pub(crate) fn conflict_need(&self, store: &Store) -> Result<Option<Need>> {
        let Ok(sides) = self.known_conflict() else {
            return Ok(None);
        };
        let message = format!(
            "`{}` stays as it is, since its local changes conflict with upstream's: {}",
            self.id,
            merge_trees(store, sides, None)?.describe()
        );
        Ok(Some(Need::run(
            Code::Conflict,
            message,
            &["resolve", self.id.as_str()],
        )))
    }
}

fn absorbed(id: &SkillId) -> Warning {
    let message = format!(
        "upstream now has every local change to `{id}`, so its overlay goes with this version"
    );
    Warning::new(Code::Absorbed, message)
}

/// Reports on an overlay that has merged cleanly. `overlay` leads from upstream to the merge.
pub(crate) fn report_carried(
    store: &Store,
    id: &SkillId,
    overlay: Diff<TreeId>,
    notices: &mut Notices,
) -> Result<()> {
    if !overlay.is_changed() {
        notices.warnings.push(absorbed(id));
    }
    warn_of_signature(store, id, overlay, notices)
}

/// Warns if `change` voids a detached signature that is among the skill's files.
pub(crate) fn warn_of_signature(
    store: &Store,
    id: &SkillId,
    change: Diff<TreeId>,
    notices: &mut Notices,
) -> Result<()> {
    const ENDINGS: &[&str] = &[".sig", ".asc", ".minisig", ".sigstore", ".sigstore.json"];

    let files = store.files(change.before)?;
    let signature = files.keys().find(|path| {
        ENDINGS
            .iter()
            .any(|ending| path.as_bytes().ends_with_str(ending))
    });
    if change.is_changed()
        && let Some(path) = signature
    {
        let message = format!(
            "`{id}` carries its publisher's detached signature, `{path}`, which this change voids"
        );
        notices.warn_once(Code::SignatureVoided, message);
    }
    Ok(())
}

/// Warns if a skill gets a new version after its overlay was withdrawn with a revoked base. Such an
/// overlay is not carried, since it may hold what was revoked.
fn warn_of_stranded(before: &Catalog<'_>, now: &Skill, notices: &mut Notices) -> Result<()> {
    let id = &now.id;
    if before.trust.revoked_trees.is_empty() {
        return Ok(());
    }
    let is_stranded = |was: &Skill| {
        was.accepted.is_none()
            && was.is(DerivationKind::Overlay)
            && was
                .base
                .is_some_and(|base| before.trust.revoked_trees.contains_key(&base))
    };
    let Some(was) = before.skill(id)?.filter(is_stranded) else {
        return Ok(());
    };
    let when = match (now.accepted, now.pending) {
        (Some(_), _) if now.base.is_none() => "before this change, or after `undo`",
        (None, Some(_)) if now.pending != was.pending => "until that version is accepted",
        _ => return Ok(()),
    };
    let message = format!(
        "the new version of `{id}` lacks the local changes that were withdrawn with their revoked \
         base; `skillstow overlay export {id}` prints them {when}"
    );
    notices.warn(Code::OverlayDropped, message);
    Ok(())
}

/// Carries the overlay, and updates the stored patch, of each skill that differs between the two
/// catalogs. The writer calls this after every edit and merge, so none of those has to.
pub(in crate::curate) fn settle<'a>(
    before: &Catalog<'a>,
    after: Catalog<'a>,
    notices: &mut Notices,
) -> Result<Catalog<'a>> {
    if has_no_bases(before) && has_no_bases(&after) {
        return Ok(after);
    }
    let mut draft = Draft::new(after.clone());
    let differences = before.differences(&after)?;
    for stored in after.skills_among(differences.iter().filter_map(Difference::skill))? {
        if stored.damage.is_some() {
            continue;
        }
        let mut skill = stored.clone();
        // A merge may leave an upstream tree behind when the other side has dropped the overlay.
        skill.upstream = after
            .node(&CatalogDir::Upstreams.path(&skill.id))?
            .and_then(Node::as_folder);
        skill.carry(after.store, notices)?;
        if skill.pending.is_some() && skill.pending == skill.accepted {
            // Only the base moves, so there is nothing to decide.
            skill.accept(&mut draft)?;
            skill.carry(after.store, notices)?;
        }
        warn_of_stranded(before, &skill, notices)?;
        if skill != stored || skill.base.is_none() {
            draft.put_skill(&skill)?;
        }
        update_patch(&mut draft, &skill)?;
    }
    draft.finish()
}

/// A quick test that no skill has a base. A refused base is not under `bases/`, but only named in
/// its skill's record.
fn has_no_bases(catalog: &Catalog<'_>) -> bool {
    catalog.node(&CatalogDir::Bases.folder()) == Ok(None)
        && catalog.may_have_refusals() == Ok(false)
}

/// Writes the patch that shows the skill's overlay, or removes it if there is no overlay.
fn update_patch(draft: &mut Draft<'_>, skill: &Skill) -> Result<()> {
    let store = draft.base.store;
    let path = CatalogDir::Patches.path(&skill.id);
    let stored = draft.base.node(&path)?.filter(|patch| store.lists(*patch));
    let stored = match stored.and_then(Node::as_file) {
        Some((blob, _)) => store.blob(blob)?,
        None => Vec::new(),
    };
    let Some(overlay) = skill.overlay() else {
        draft.set(path, None);
        return Ok(());
    };
    // Keep a patch that is about the right trees. Another version of skillstow may have written it
    // differently, and a pull must not become an edit.
    if !stored.starts_with_str(preamble(overlay)) {
        draft.set(
            path,
            Some(store.draft_file(&patch(store, overlay, Binaries::Named)?)),
        );
    }
    Ok(())
}
