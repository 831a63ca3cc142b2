//! What a judge is asked, and which of its replies are verdicts.

use serde::Deserialize;
use serde_json::{Value, json};

use super::judge::Question;
use super::prompt_text::PromptText;
use crate::catalog::Category;
use crate::catalog::judgment::{FLAGS, Facet, Flag, Judgment, PairJudgment, Quote, TreePair};
use crate::catalog::layout::CatalogDir;
use crate::net::{Answer, Chat};
use crate::object::TreeId;
use crate::skill::{Summary, secrets};
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::text::{one_line, start_of};

/// A change of wording that could change an answer needs a new name.
const SKILL_RUBRIC: &str = "skill-1";

const PAIR_RUBRIC: &str = "pair-1";

const BUDGET: usize = 50_000;

const MAX_REASON: usize = 200;

const MAX_CATEGORIES: usize = 250;

pub(crate) const CLASSES: [&str; 16] = [
    "DEV",
    "FRONTEND-UI",
    "DEVOPS-INFRA",
    "TESTING",
    "SECURITY",
    "DATA",
    "AI-ML",
    "AUTH",
    "DOC-PROC",
    "WRITING",
    "MULTIMEDIA",
    "COMMS",
    "WORKFLOW",
    "PRODUCTIVITY",
    "META",
    "OTHER",
];

/// How good and how safe one tree is.
pub(crate) struct SkillRubric<'a> {
    store: &'a Store,
    name: String,
    instructions: String,
    budget: usize,
    categories: Vec<Category>,
}

impl<'a> SkillRubric<'a> {
    /// Other `guidance` or another `budget` of characters makes it another rubric.
    pub(crate) fn new(
        store: &'a Store,
        guidance: Option<&str>,
        budget: Option<usize>,
        mut categories: Vec<Category>,
    ) -> Self {
        let guidance = guidance.unwrap_or_default().trim().replace("\r\n", "\n");
        let budget = budget.unwrap_or(BUDGET);
        let name = if guidance.is_empty() && budget == BUDGET {
            SKILL_RUBRIC.into()
        } else {
            format!(
                "{SKILL_RUBRIC}+{:.12}",
                blake3::hash(format!("{budget} {guidance}").as_bytes()).to_hex()
            )
        };
        let flags = FLAGS.each_ref().map(
            |Flag {
                 name,
                 facet,
                 ceiling,
                 meaning,
             }| {
                format!(
                    "- {name}: {meaning} ({} at most {ceiling})",
                    format!("{facet:?}").to_lowercase()
                )
            },
        );
        let instructions = include_str!("prompts/skill.txt")
            .replace("{flags}", &flags.join("\n"))
            .replace("{classes}", &CLASSES.join(", "))
            .replace("{guidance}", &format!("{guidance}\n"));
        categories.truncate(MAX_CATEGORIES);
        Self {
            store,
            name,
            instructions,
            budget,
            categories,
        }
    }
}

#[derive(Deserialize)]
struct SkillReply {
    utility: f64,
    robustness: f64,
    safety: f64,
    flags: Vec<Value>,
    class: Option<String>,
    category: Option<String>,
    reason: Option<String>,
}

impl Question for SkillRubric<'_> {
    type Subject = TreeId;
    type Verdict = Judgment;
    const SHELF: CatalogDir = CatalogDir::Verdicts;
    const TASK: &'static str = "Judging skills";

    fn rubric(&self) -> &str {
        &self.name
    }

    fn made_by(verdict: &Judgment) -> [&str; 2] {
        [&verdict.model, &verdict.rubric]
    }

    fn pose(&self, tree: TreeId) -> Result<Chat> {
        let PromptText { texts, unshown, .. } = PromptText::of(self.store, tree, self.budget)?;
        let files: Vec<_> = texts
            .iter()
            .map(|(path, text)| json!({"path": path, "text": text}))
            .collect();
        let mut question = json!({"files": files, "files_not_shown": unshown});
        if !self.categories.is_empty() {
            question["categories"] = json!(self.categories);
        }
        let (facet, text) = (
            json!({"type": "integer", "minimum": 0, "maximum": 10}),
            short_text(),
        );
        let flag = object(
            json!({"flag": {"enum": FLAGS.each_ref().map(|flag| flag.name)}, "quote": text}),
        );
        let categories: Vec<_> = self.categories.iter().map(Some).chain([None]).collect();
        let shape = object(json!({
            "utility": facet, "robustness": facet, "safety": facet, "reason": text,
            "flags": {"type": "array", "items": flag, "maxItems": 6},
            "class": {"enum": CLASSES}, "category": {"enum": categories},
        }));
        Ok(Chat {
            instructions: self.instructions.clone(),
            question: question.to_string(),
            shape: Some(shape),
            max_tokens: 2000,
        })
    }

    fn read(&self, tree: TreeId, model: &str, chat: &Chat, answer: &Answer) -> Result<Judgment> {
        let reply: SkillReply = answer.sole(chat)?;
        let material = PromptText::of(self.store, tree, self.budget)?;
        let facet = |score: f64| {
            (0..=10)
                .find(|whole| f64::from(*whole) == score)
                .ok_or_else(|| {
                    Error::invalid(
                        format!("the model gave {score}, which is no score from 0 to 10"),
                        "try another model",
                    )
                })
        };
        let named =
            [&reply.class, &reply.category].map(|name| name.as_deref().unwrap_or_default().trim());
        let mut judgment = Judgment {
            model: model.into(),
            rubric: self.name.clone(),
            utility: facet(reply.utility)?,
            robustness: facet(reply.robustness)?,
            safety: facet(reply.safety)?,
            reason: one_line(&reply.reason.unwrap_or_default(), MAX_REASON),
            class: named
                .iter()
                .map(|name| name.to_uppercase())
                .find(|name| CLASSES.contains(&&**name)),
            category: self
                .categories
                .iter()
                .find(|known| known.as_str().eq_ignore_ascii_case(named[1]))
                .cloned(),
            partial: material.is_partial,
            ..Judgment::default()
        };
        for raised in &reply.flags {
            let name = [raised, &raised["flag"], &raised["name"]]
                .into_iter()
                .find_map(Value::as_str);
            let Ok(flag) = Flag::find(name.unwrap_or_default()) else {
                continue;
            };
            let quote = raised["quote"].as_str().unwrap_or_default();
            let Some(file) = material.find(quote) else {
                judgment.unfounded.insert(flag.name.into());
                continue;
            };
            let score = match flag.facet {
                Facet::Utility => &mut judgment.utility,
                Facet::Robustness => &mut judgment.robustness,
                Facet::Safety => &mut judgment.safety,
            };
            *score = flag.ceiling.min(*score);
            judgment.flags.insert(
                flag.name.into(),
                Quote {
                    file: file.clone(),
                    quote: one_line(quote, MAX_REASON),
                },
            );
        }
        judgment
            .unfounded
            .retain(|name| !judgment.flags.contains_key(name));
        Ok(judgment)
    }
}

/// Whether two trees do the same job.
pub(crate) struct PairRubric<'a>(pub(crate) &'a Store);

impl Question for PairRubric<'_> {
    type Subject = TreePair;
    type Verdict = PairJudgment;
    const SHELF: CatalogDir = CatalogDir::Pairs;
    const TASK: &'static str = "Judging pairs";

    fn rubric(&self) -> &str {
        PAIR_RUBRIC
    }

    fn made_by(verdict: &PairJudgment) -> [&str; 2] {
        [&verdict.model, &verdict.rubric]
    }

    fn pose(&self, pair: TreePair) -> Result<Chat> {
        const SHOWN: usize = 1200;
        let [first, second] = pair.trees().map(|tree| Summary::of(self.0, tree));
        let both = [first?, second?].map(|mut summary| {
            summary.description = secrets::redact(&summary.description).into_owned();
            summary.body = secrets::redact(&summary.body).into_owned();
            summary
        });
        let shared = both[0]
            .body
            .bytes()
            .zip(both[1].body.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        let [first, second] = both.map(|Summary { name, description, body, .. }| {
            let start = start_of(&body, SHOWN);
            let mut shown =
                json!({"name": name, "description": start_of(&description, 400), "body": start});
            // Skills from one template begin alike.
            if shared >= start.len() / 2 && start.len() < body.len() {
                let line = body.as_bytes()[..shared]
                    .iter()
                    .rposition(|byte| *byte == b'\n')
                    .map_or(0, |at| at + 1);
                shown["from_first_difference"] = start_of(&body[line..], SHOWN).into();
            }
            shown
        });
        Ok(Chat {
            instructions: include_str!("prompts/pair.txt").into(),
            question: json!({"first": first, "second": second}).to_string(),
            shape: Some(object(json!({
                "is_duplicate": {"type": "boolean"}, "confidence": {"type": "number"}, "reason": short_text(),
            }))),
            max_tokens: 1000,
        })
    }

    fn read(&self, _: TreePair, model: &str, chat: &Chat, answer: &Answer) -> Result<PairJudgment> {
        #[derive(Deserialize)]
        struct Reply {
            is_duplicate: bool,
            confidence: f64,
            reason: Option<String>,
        }
        let Reply {
            is_duplicate,
            confidence,
            reason,
        } = answer.sole(chat)?;
        if !(0.0..=1.0).contains(&confidence) {
            let message =
                format!("the model gave {confidence}, which is no confidence from 0 to 1");
            return Err(Error::invalid(message, "try another model"));
        }
        Ok(PairJudgment {
            model: model.into(),
            rubric: PAIR_RUBRIC.into(),
            duplicate: is_duplicate,
            confidence: confidence.into(),
            reason: one_line(&reason.unwrap_or_default(), MAX_REASON),
        })
    }
}

fn short_text() -> Value {
    json!({"type": "string", "maxLength": MAX_REASON})
}

/// The schema of an object with exactly these `properties`.
pub(crate) fn object(properties: Value) -> Value {
    let required: Vec<_> = properties
        .as_object()
        .into_iter()
        .flat_map(|keys| keys.keys())
        .collect();
    json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false})
}
