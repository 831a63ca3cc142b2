//! A skill reduced to what the gates of a corpus need, so that very many fit in memory.

use std::collections::{BTreeMap, HashMap};

use sha2::{Digest as _, Sha256};

use super::quality::{Shape, usual_prior};
use crate::catalog::judgment::Judgment;
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Catalog, Origin, Skill, SourceName, SourceRecord};
use crate::curate::wording::Wording;
use crate::object::{Node, SnapshotId, TreeId};
use crate::skill::{SkillId, Summary};
use crate::store::Store;
use crate::util::error::Result;
use crate::util::ratio::Ratio;

/// Where a tree came from, and under which id it is or would be known.
#[derive(Clone)]
pub(crate) struct Label {
    pub(crate) id: SkillId,
    pub(crate) tree: TreeId,
    pub(crate) source: Option<SourceName>,
    pub(crate) prior: Ratio,
    pub(crate) is_accepted: bool,
}

pub(crate) struct SkillFeatures {
    pub(crate) label: Label,
    /// The one in its frontmatter, as a slug.
    pub(crate) name: Option<SkillId>,
    pub(crate) content: ContentHash,
    pub(crate) shape: Shape,
    pub(crate) wording: Wording,
    pub(crate) judgments: Vec<Judgment>,
}

/// The SHA-256 of a body without its layout.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContentHash([u8; 32]);

impl ContentHash {
    pub(crate) fn of(body: &str) -> Self {
        let lines = body
            .lines()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        Self(Sha256::digest(lines.join("\n")).into())
    }
}

impl std::fmt::Display for ContentHash {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", self.id)?;
        self.source
            .iter()
            .try_for_each(|source| write!(f, " from {source}"))
    }
}

impl Label {
    /// Of the accepted tree, or else of the one that waits.
    pub(crate) fn of(skill: &Skill, sources: &BTreeMap<SourceName, SourceRecord>) -> Option<Self> {
        let source = skill.main_origin().map(|(source, _)| source.clone());
        Some(Self {
            id: skill.id.clone(),
            tree: skill.accepted.or(skill.pending)?,
            prior: source
                .as_ref()
                .and_then(|name| sources.get(name))
                .map_or_else(usual_prior, SourceRecord::prior),
            source,
            is_accepted: skill.accepted.is_some(),
        })
    }
}

impl Skill {
    /// The first place that its content is known to have come from.
    pub(crate) fn main_origin(&self) -> Option<(&SourceName, &Origin)> {
        let tree = self.original_of(self.accepted.or(self.pending)?);
        self.record
            .origins
            .iter()
            .chain(&self.record.offers)
            .find(|(_, origin)| origin.tree == tree)
    }
}

impl SkillFeatures {
    pub(crate) fn all(catalog: &Catalog<'_>, labels: Vec<Label>) -> Vec<Result<Box<Self>>> {
        let read = |label: Label| {
            let summary = Summary::of(catalog.store, label.tree)?;
            Ok(Box::new(Self {
                name: SkillId::from_names(None, summary.name.as_deref().unwrap_or_default()),
                content: ContentHash::of(&summary.body),
                shape: Shape::of(&summary, &catalog.store.tree(label.tree)?),
                wording: Wording::of(&summary),
                judgments: catalog.judgments(label.tree)?,
                label,
            }))
        };
        catalog
            .store
            .map_in_stored_order(labels, |label| Some(Node::Folder(label.tree)), read)
    }

    pub(crate) fn quality(&self) -> Ratio {
        self.shape.quality(&self.judgments, self.label.prior)
    }
}

/// For each id, when it first had a tree and when it last got an accepted one, in seconds. A catalog
/// holds no time, so its history tells.
pub(crate) fn dates(store: &Store, head: Option<SnapshotId>) -> Result<HashMap<SkillId, [i64; 2]>> {
    let mut dates = HashMap::<_, [Option<i64>; 2]>::new();
    for found in store.ancestry(head) {
        let (id, snapshot) = found?;
        // A revision whose content is absent tells nothing, and its child then stands for it.
        let Ok(catalog) = Catalog::at(store, Some(id)) else {
            continue;
        };
        let parent = Catalog::at(store, snapshot.body.parents.first().copied());
        for change in parent
            .unwrap_or_else(|_| Catalog::blank(store))
            .differences(&catalog)?
        {
            if let (
                Some(shelf @ (CatalogDir::Skills | CatalogDir::Pending)),
                Some(skill),
                Some(_),
            ) = (change.dir(), change.skill(), change.after)
            {
                let [added, updated] = dates.entry(skill).or_default();
                *added = Some(snapshot.body.time);
                *updated = updated.or(added.filter(|_| shelf == CatalogDir::Skills));
            }
        }
    }
    let settled =
        |(id, [added, updated]): (_, [Option<i64>; 2])| Some((id, [added?, updated.or(added)?]));
    Ok(dates.into_iter().filter_map(settled).collect())
}
