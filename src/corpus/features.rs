//! A skill reduced to what the gates of a corpus need, so that very many fit in memory.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use itertools::Itertools as _;
use sha2::{Digest as _, Sha256};

use super::quality::Shape;
use crate::catalog::judgment::Judgment;
use crate::catalog::{Catalog, Origin, Skill, SourceName, SourceRecord};
use crate::curate::wording::Wording;
use crate::object::{Node, TreeId};
use crate::skill::{SkillId, Summary};
use crate::util::error::Result;
use crate::util::ratio::Ratio;

/// Where a tree came from, and under which id it is or would be known.
#[derive(Clone)]
pub(super) struct Label {
    pub(super) id: SkillId,
    pub(super) tree: TreeId,
    pub(super) source: Option<SourceName>,
    /// How good the skills of its source are expected to be, from 0 to 1.
    pub(super) prior: Ratio,
    pub(super) is_accepted: bool,
}

pub(super) struct SkillFeatures {
    pub(super) label: Label,
    /// The name in the skill's frontmatter, as a slug.
    pub(super) name: Option<SkillId>,
    pub(super) content: ContentHash,
    pub(super) shape: Shape,
    pub(super) wording: Wording,
    pub(super) judgments: Vec<Judgment>,
}

/// The SHA-256 of a skill's body, without its blank lines and with each run of spaces made one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ContentHash([u8; 32]);

impl ContentHash {
    pub(super) fn of(body: &str) -> Self {
        let lines = body.lines().map(|line| line.split_whitespace().join(" "));
        Self(Sha256::digest(lines.filter(|line| !line.is_empty()).join("\n")).into())
    }
}

impl Display for ContentHash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&base16ct::lower::encode_string(&self.0))
    }
}

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Some(source) => write!(f, "`{}` from {source}", self.id),
            None => write!(f, "`{}`", self.id),
        }
    }
}

impl SkillFeatures {
    /// Reads the tree of each label, in parallel.
    #[expect(
        clippy::vec_box,
        reason = "the features are large, and callers sort and move them"
    )]
    pub(super) fn read_all(catalog: &Catalog<'_>, labels: Vec<Label>) -> Result<Vec<Box<Self>>> {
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
        let node_of = |label: &Label| Some(Node::Folder(label.tree));
        catalog
            .store
            .map_in_stored_order(labels, node_of, read)
            .into_iter()
            .collect()
    }

    pub(super) fn quality(&self) -> Ratio {
        self.shape.quality(&self.judgments, self.label.prior)
    }
}

/// Returns a label for every accepted or waiting skill that has not been superseded.
pub(super) fn live_labels(catalog: &Catalog<'_>) -> Result<Vec<Label>> {
    let sources: BTreeMap<_, _> = catalog.sources()?.into_iter().collect();
    let label_of = |skill: Skill| -> Result<Option<Label>> {
        let Some(tree) = skill.accepted.or(skill.pending) else {
            return Ok(None);
        };
        if catalog.duplicated(tree)?.is_some() {
            return Ok(None);
        }
        let source = main_origin(&skill).map(|(source, _)| source);
        Ok(Some(Label {
            id: skill.id.clone(),
            tree,
            source: source.cloned(),
            prior: prior_of(source.and_then(|name| sources.get(name))),
            is_accepted: skill.accepted.is_some(),
        }))
    };
    catalog
        .map_all_skills(label_of)?
        .into_iter()
        .flatten_ok()
        .collect()
}

/// Returns the first place that the skill's content is known to have come from.
pub(super) fn main_origin(skill: &Skill) -> Option<(&SourceName, &Origin)> {
    let tree = skill.original_of(skill.accepted.or(skill.pending)?);
    let mut origins = skill.record.origins.iter().chain(&skill.record.offers);
    let (source, origin) = origins.find(|(_, origin)| origin.tree == tree)?;
    Some((source, origin))
}

/// Returns a source's prior. It is one half if none was given, and for a skill without a source.
pub(super) fn prior_of(source: Option<&SourceRecord>) -> Ratio {
    source.and_then(|source| source.prior).unwrap_or(0.5.into())
}
