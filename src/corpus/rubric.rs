//! The two questions that a judge is asked, and how its answers become verdicts.

use serde::Deserialize;
use serde_json::{Value, json};

use super::judge::{Author, Question};
use super::prompt_text::PromptText;
use crate::catalog::Category;
use crate::catalog::judgment::{FLAGS, Facet, Flag, Judgment, PairJudgment, Quote, TreePair};
use crate::catalog::layout::CatalogDir;
use crate::net::{Answer, Chat, object_schema};
use crate::object::TreeId;
use crate::skill::{Summary, secrets};
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::text::{one_line, start_of};

/// The names of the rubrics. A change of wording that could change an answer needs a new name.
const SKILL_RUBRIC: &str = "skill-1";

const PAIR_RUBRIC: &str = "pair-1";

/// How many characters of a skill the judge is shown by default.
const BUDGET: usize = 50_000;

/// The most characters that are kept of a reason or a quote.
const MAX_REASON: usize = 200;

const MAX_CATEGORIES: usize = 250;

/// The values of an export's column `category`.
const CLASSES: [&str; 16] = [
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

/// Asks how good and how safe one tree is.
pub(super) struct SkillRubric<'a> {
    store: &'a Store,
    name: String,
    instructions: String,
    budget: usize,
    categories: Vec<Category>,
}

impl<'a> SkillRubric<'a> {
    /// With `guidance`, or another `budget` of characters, the rubric gets another name.
    pub(super) fn new(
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
    const DIR: CatalogDir = CatalogDir::Verdicts;
    const TASK: &'static str = "Judging skills";

    fn rubric(&self) -> &str {
        &self.name
    }

    fn author_of(verdict: &Judgment) -> Author<'_> {
        Author {
            model: &verdict.model,
            rubric: &verdict.rubric,
        }
    }

    fn chat_about(&self, tree: TreeId) -> Result<Chat> {
        let PromptText { texts, unshown, .. } = PromptText::of(self.store, tree, self.budget)?;
        let files: Vec<_> = texts
            .iter()
            .map(|(path, text)| json!({"path": path, "text": text}))
            .collect();
        let mut question = json!({"files": files, "files_not_shown": unshown});
        if !self.categories.is_empty() {
            question["categories"] = json!(self.categories);
        }
        let facet = json!({"type": "integer", "minimum": 0, "maximum": 10});
        let text = short_text();
        let flag = object_schema(
            json!({"flag": {"enum": FLAGS.each_ref().map(|flag| flag.name)}, "quote": text}),
        );
        let categories: Vec<_> = self.categories.iter().map(Some).chain([None]).collect();
        let shape = object_schema(json!({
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

    fn read_answer(
        &self,
        tree: TreeId,
        model: &str,
        chat: &Chat,
        answer: &Answer,
    ) -> Result<Judgment> {
        let reply: SkillReply = answer.sole(chat)?;
        let shown = PromptText::of(self.store, tree, self.budget)?;
        let class = reply.class.as_deref().unwrap_or_default().trim();
        let category = reply.category.as_deref().unwrap_or_default().trim();
        let mut judgment = Judgment {
            model: model.into(),
            rubric: self.name.clone(),
            utility: whole_score(reply.utility)?,
            robustness: whole_score(reply.robustness)?,
            safety: whole_score(reply.safety)?,
            reason: one_line(&reply.reason.unwrap_or_default(), MAX_REASON),
            // Some models put the class where the category belongs.
            class: [class, category]
                .into_iter()
                .map(str::to_uppercase)
                .find(|name| CLASSES.contains(&name.as_str())),
            category: self
                .categories
                .iter()
                .find(|known| known.as_str().eq_ignore_ascii_case(category))
                .cloned(),
            partial: shown.is_partial,
            ..Judgment::default()
        };
        for raised in &reply.flags {
            apply_flag(&mut judgment, raised, &shown);
        }
        judgment
            .unfounded
            .retain(|name| !judgment.flags.contains_key(name));
        Ok(judgment)
    }
}

/// Asks whether two trees do the same job.
pub(super) struct PairRubric<'a>(pub(super) &'a Store);

impl Question for PairRubric<'_> {
    type Subject = TreePair;
    type Verdict = PairJudgment;
    const DIR: CatalogDir = CatalogDir::Pairs;
    const TASK: &'static str = "Judging pairs";

    fn rubric(&self) -> &str {
        PAIR_RUBRIC
    }

    fn author_of(verdict: &PairJudgment) -> Author<'_> {
        Author {
            model: &verdict.model,
            rubric: &verdict.rubric,
        }
    }

    fn chat_about(&self, pair: TreePair) -> Result<Chat> {
        let [first, second] = pair.trees();
        let first = summary_without_secrets(self.0, first)?;
        let second = summary_without_secrets(self.0, second)?;
        let common_prefix = first
            .body
            .bytes()
            .zip(second.body.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        let first = excerpt(&first, common_prefix);
        let second = excerpt(&second, common_prefix);
        Ok(Chat {
            instructions: include_str!("prompts/pair.txt").into(),
            question: json!({"first": first, "second": second}).to_string(),
            shape: Some(object_schema(json!({
                "is_duplicate": {"type": "boolean"},
                "confidence": {"type": "number"},
                "reason": short_text(),
            }))),
            max_tokens: 1000,
        })
    }

    fn read_answer(
        &self,
        _: TreePair,
        model: &str,
        chat: &Chat,
        answer: &Answer,
    ) -> Result<PairJudgment> {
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

/// Shows the start of a skill. `common_prefix` is how many bytes its body shares with the other one's.
fn excerpt(summary: &Summary, common_prefix: usize) -> Value {
    const SHOWN: usize = 1200;
    let Summary {
        name,
        description,
        body,
        ..
    } = summary;
    let start = start_of(body, SHOWN);
    let mut shown = json!({"name": name, "description": start_of(description, 400), "body": start});
    // Skills from one template begin alike, so the place where they part is shown too.
    if common_prefix >= start.len() / 2 && start.len() < body.len() {
        let line_break = memchr::memrchr(b'\n', &body.as_bytes()[..common_prefix]);
        let line_start = line_break.map_or(0, |index| index + 1);
        shown["from_first_difference"] = start_of(&body[line_start..], SHOWN).into();
    }
    shown
}

fn summary_without_secrets(store: &Store, tree: TreeId) -> Result<Summary> {
    let mut summary = Summary::of(store, tree)?;
    summary.description = secrets::redact(&summary.description).into_owned();
    summary.body = secrets::redact(&summary.body).into_owned();
    Ok(summary)
}

fn whole_score(score: f64) -> Result<u8> {
    (0..=10)
        .find(|whole| f64::from(*whole) == score)
        .ok_or_else(|| {
            let message = format!("the model gave {score}, which is no score from 0 to 10");
            Error::invalid(message, "try another model")
        })
}

/// Adds a flag that the model has raised. It lowers a score only if its quote is really in the skill.
fn apply_flag(judgment: &mut Judgment, raised: &Value, shown: &PromptText) {
    // Some models give the bare name, or use the key `name`.
    let name = raised
        .as_str()
        .or(raised["flag"].as_str())
        .or(raised["name"].as_str());
    let Ok(flag) = Flag::find(name.unwrap_or_default()) else {
        return;
    };
    let quote = raised["quote"].as_str().unwrap_or_default();
    let Some(file) = shown.find(quote) else {
        judgment.unfounded.insert(flag.name.into());
        return;
    };
    let score = match flag.facet {
        Facet::Utility => &mut judgment.utility,
        Facet::Robustness => &mut judgment.robustness,
        Facet::Safety => &mut judgment.safety,
    };
    *score = flag.ceiling.min(*score);
    let quote = Quote {
        file: file.clone(),
        quote: one_line(quote, MAX_REASON),
    };
    judgment.flags.insert(flag.name.into(), quote);
}
