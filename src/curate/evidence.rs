//! Recording verdicts, suites and results, and the two places where a person acts on them.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::verdict::Verdict;
use super::{Edit, Session};
use crate::catalog::judgment::{Judgment, Judgments, PairJudgment, TreePair};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{EvaluationId, EvaluationSummary, Relations, SuiteName, Verification};
use crate::object::{Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::name::unique_slug;
use crate::util::notice::{pluralize, some_skills};

impl Session<'_> {
    /// Says why not, if a verdict keeps `tree` out.
    pub(super) fn may_accept(&mut self, id: &SkillId, tree: TreeId) -> Result<bool> {
        let Some(exclusion) = self.draft.base.condemned(tree)? else { return Ok(true) };
        self.notices.needs.push(exclusion.need(id, tree, "was not accepted"));
        Ok(false)
    }

    fn record<T>(&mut self, path: TreePath, model: &str, judgment: &T) -> Result<()>
    where
        T: Clone + Serialize + DeserializeOwned,
    {
        let key = unique_slug(model, &json!(judgment).to_string());
        self.draft
            .edit(path, |record: &mut Judgments<T>| _ = record.by.insert(key, judgment.clone()))
    }
}

/// Verdicts that the catalog does not have yet.
#[derive(Default)]
pub(crate) struct NewVerdicts {
    pub(crate) skills: Vec<(TreeId, Judgment)>,
    pub(crate) pairs: Vec<(TreePair, PairJudgment)>,
}

impl Edit for NewVerdicts {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        for (tree, judgment) in &self.skills {
            session.record(CatalogDir::Verdicts.path(tree), &judgment.model, judgment)?;
        }
        for (pair, judgment) in &self.pairs {
            session.record(CatalogDir::Pairs.path(pair), &judgment.model, judgment)?;
        }
        Ok(format!("Record {}", pluralize(self.skills.len() + self.pairs.len(), "verdict")))
    }
}

/// Excludes `loser` as a duplicate, and notes that `winner` takes its place.
pub(crate) struct Supersede {
    pub(crate) loser: SkillId,
    pub(crate) winner: SkillId,
}

impl Edit for Vec<Supersede> {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        for Supersede { loser, winner } in self {
            Verdict::Duplicate { skill: loser.clone(), of: winner.clone() }.apply(session)?;
            session.draft.edit(
                CatalogDir::Relations.path(winner),
                |relations: &mut Relations| {
                    relations.supersedes.insert(loser.clone());
                },
            )?;
        }
        Ok(format!("Supersede {}", some_skills(self.iter().map(|pair| &pair.loser))))
    }
}

/// Without a summary, it takes the one of that id out.
pub(crate) struct Attach {
    pub(crate) skill: SkillId,
    pub(crate) id: EvaluationId,
    pub(crate) summary: Option<EvaluationSummary>,
}

impl Edit for Attach {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let Self { skill: name, id, summary } = self;
        let mut skill = session.draft.base.known_skill(name)?;
        let message = if let Some(summary) = summary {
            if !skill.is_at(summary.tree) {
                let message =
                    format!("`{name}` has changed since that evaluation, so it is stale already");
                session.notices.warn(Code::Stale, message);
            }
            skill.record.evaluations.insert(id.clone(), summary.clone());
            format!("Attach evaluation {id} to {name}")
        } else if skill.record.evaluations.remove(id).is_some() {
            format!("Detach evaluation {id} from {name}")
        } else {
            return Err(Error::not_found(
                format!("`{name}` has no evaluation `{id}`"),
                format!("see `skillstow show {name}`"),
            ));
        };
        session.draft.put_skill(&skill).map(|()| message)
    }
}

/// Each takes the place of its skill's last one.
pub(crate) struct Verified(pub(crate) Vec<(SkillId, Verification)>);

impl Edit for Verified {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        for (id, verification) in &self.0 {
            let mut skill = session.draft.base.known_skill(id)?;
            skill.record.verification = Some(verification.clone());
            session.draft.put_skill(&skill)?;
        }
        Ok(format!("Record the verification of {}", some_skills(self.0.iter().map(|(id, _)| id))))
    }
}

/// Without a tree, it removes the suite.
pub(crate) struct PutSuite(pub(crate) SuiteName, pub(crate) Option<TreeId>);

impl Edit for PutSuite {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        let Self(name, tree) = self;
        if tree.or(session.draft.base.suite(name)?).is_none() {
            return Err(Error::not_found(
                format!("the catalog has no suite `{name}`"),
                "see `skillstow eval suite list`",
            ));
        }
        session.draft.set(CatalogDir::Suites.path(name), tree.map(Node::Folder));
        Ok(format!("{} the suite {name}", if tree.is_some() { "Set" } else { "Remove" }))
    }
}
