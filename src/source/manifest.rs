//! Finds and reads the `SKILL.md` of a folder in a source.

use std::io::Read as _;

use super::Source;
use crate::folder::intake::{Verdict, link_leaves_source, unreadable};
use crate::folder::{Item, Resolved};
use crate::object::TreePath;
use crate::skill::{Finding, MAX_MANIFEST_READ, is_manifest};

/// A skill's `SKILL.md`, which may be a link.
pub(super) struct Manifest {
    /// The file's path in the skill's folder.
    pub(super) shown: TreePath,
    /// The path of its bytes, or the reason why they cannot be read.
    pub(super) real: Verdict<TreePath>,
}

impl Source {
    /// Returns the manifest of `folder`, or `None` if the folder is no skill. A dangling link does
    /// not count.
    pub(super) fn manifest(&self, folder: &TreePath) -> Option<Manifest> {
        for (name, item) in self
            .listing
            .entries(folder)
            .filter(|(name, _)| is_manifest(name))
        {
            let shown = folder.join(name);
            let real = match (self.listing.resolve(folder, name.as_bytes()), item) {
                (Resolved::Inside(real, Item::File), _) => Ok(real),
                (Resolved::Inside(_, Item::Special), _) => {
                    Err(unreadable(&shown, "it is not a regular file"))
                }
                (Resolved::Outside, Item::Link(text)) => Err(link_leaves_source(&shown, text)),
                _ => continue,
            };
            return Some(Manifest { shown, real });
        }
        None
    }

    /// Reads as much of `manifest` as can hold its frontmatter.
    pub(super) fn read_manifest(&self, manifest: &Manifest) -> Verdict<Vec<u8>> {
        let real = manifest.real.as_ref().map_err(Finding::clone)?;
        let refusal = |error| unreadable(&manifest.shown, error);
        let file = self.contents.open(real).map_err(refusal)?;
        let mut bytes = Vec::with_capacity(file.size.min(MAX_MANIFEST_READ) as usize + 1);
        file.reader
            .take(MAX_MANIFEST_READ)
            .read_to_end(&mut bytes)
            .map_err(refusal)?;
        Ok(bytes)
    }

    /// Returns the path and the bytes of a skill's `SKILL.md`, if it can be read.
    pub(crate) fn manifest_text(&self, skill: &TreePath) -> Option<(TreePath, Vec<u8>)> {
        let manifest = self.manifest(skill)?;
        let bytes = self.read_manifest(&manifest).ok()?;
        Some((manifest.shown, bytes))
    }
}
