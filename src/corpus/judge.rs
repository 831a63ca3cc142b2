//! Getting verdicts: from the catalog, from answers that this machine has had, and only then by asking.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::io::{BufRead as _, BufReader, Write as _};
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::catalog::Catalog;
use crate::catalog::layout::CatalogDir;
use crate::net::{Answer, Chat, Endpoint};
use crate::store::FileLock;
use crate::util::error::{Cause, Error, Result, if_found};
use crate::util::parallel::map_bounded;
use crate::util::progress::{Progress, Task};

/// After this many requests in a row have failed with all their retries, no more are sent.
const GIVE_UP_AFTER: usize = 8;

const USUAL_ANSWER_TOKENS: usize = 150;

pub(crate) trait Question: Sync {
    /// Its text is the key of its record.
    type Subject: Copy + Display + Ord + Send + Sync;
    type Verdict: Clone + Serialize + DeserializeOwned + Send;
    const SHELF: CatalogDir;
    const TASK: &'static str;

    fn rubric(&self) -> &str;

    /// The model and the rubric.
    fn made_by(verdict: &Self::Verdict) -> [&str; 2];

    fn pose(&self, subject: Self::Subject) -> Result<Chat>;

    fn read(
        &self,
        subject: Self::Subject,
        model: &str,
        chat: &Chat,
        answer: &Answer,
    ) -> Result<Self::Verdict>;
}

/// What asking would take.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Estimate {
    pub(crate) endpoint: String,
    pub(crate) model: String,
    pub(crate) requests: usize,
    /// Counted without the model's tokenizer, and so rough.
    pub(crate) input_tokens: usize,
    pub(crate) output_tokens: usize,
}

/// Decides whether skills' text may be sent to a model. A dry run sends none, whatever it says.
pub(crate) type Approval<'a> = &'a dyn Fn(&Estimate) -> Result<bool>;

pub(crate) enum Outcome<T> {
    /// The catalog has it.
    Stored(T),
    New(T),
    Failed(Error),
    /// In a dry run, or without approval.
    NotAsked,
}

impl<T> Outcome<T> {
    pub(crate) fn verdict(&self) -> Option<&T> {
        match self {
            Self::Stored(verdict) | Self::New(verdict) => Some(verdict),
            Self::Failed(_) | Self::NotAsked => None,
        }
    }
}

pub(crate) type Outcomes<Q> = BTreeMap<<Q as Question>::Subject, Outcome<<Q as Question>::Verdict>>;

pub(crate) struct Judge<'a> {
    pub(crate) catalog: &'a Catalog<'a>,
    pub(crate) endpoint: Endpoint,
    pub(crate) jobs: usize,
    pub(crate) progress: &'a dyn Progress,
    pub(crate) approval: Approval<'a>,
    /// Of all that had no verdict, asked or not. It names the model.
    pub(crate) estimate: Estimate,
    pub(crate) was_refused: bool,
}

impl Judge<'_> {
    pub(crate) fn settle<Q: Question>(
        &mut self,
        question: &Q,
        subjects: BTreeSet<Q::Subject>,
    ) -> Result<Outcomes<Q>> {
        let (catalog, own) = (self.catalog, [&*self.estimate.model, question.rubric()]);
        let stored = subjects.into_par_iter().map(|subject| {
            let all = catalog.judged::<Q::Verdict>(Q::SHELF, &subject.to_string())?;
            let found = all.into_iter().find(|verdict| Q::made_by(verdict) == own);
            Ok((subject, found.map_or(Outcome::NotAsked, Outcome::Stored)))
        });
        let mut outcomes = stored.collect::<Result<Outcomes<Q>>>()?;
        let log = AnswerLog::of(catalog, own);
        let open = log.recall::<Q>(&mut outcomes)?;
        if open.is_empty() {
            return Ok(outcomes);
        }
        // What cannot be read is reported when it is asked about.
        let tokens = open
            .par_iter()
            .filter_map(|subject| question.pose(*subject).ok());
        let batch = Estimate {
            requests: open.len(),
            input_tokens: tokens.map(|chat| chat.estimated_tokens()).sum(),
            output_tokens: open.len() * USUAL_ANSWER_TOKENS,
            ..self.estimate.clone()
        };
        self.estimate.requests += batch.requests;
        self.estimate.input_tokens += batch.input_tokens;
        self.estimate.output_tokens += batch.output_tokens;
        self.was_refused = self.was_refused || !(self.approval)(&batch)?;
        if !self.was_refused && !catalog.store.layout().is_read_only() {
            self.ask(question, &log, &mut outcomes)?;
        }
        Ok(outcomes)
    }

    fn ask<Q: Question>(
        &self,
        question: &Q,
        log: &AnswerLog,
        outcomes: &mut Outcomes<Q>,
    ) -> Result<()> {
        self.catalog.store.layout().create_cache()?;
        // Another process may be asking the same, and its answers will then do.
        let _lock = FileLock::at(&log.0, self.progress)?;
        let open = log.recall::<Q>(outcomes)?;
        let file = Mutex::new(fs_err::OpenOptions::new().append(true).open(&log.0)?);
        let (endpoint, model) = (&self.endpoint, &self.estimate.model);
        let (task, failures) = (
            Task::begin(self.progress, Q::TASK, Some(open.len())),
            AtomicUsize::new(0),
        );
        let last_failure = Mutex::new(None::<Error>);
        let ask = |subject: Q::Subject| {
            if let Some(error) = last_failure.lock().clone() {
                return Err(error);
            }
            let chat = question.pose(subject)?;
            let answer = endpoint.chat(model, &chat);
            match &answer {
                Err(error) if is_the_servers_fault(error) => {
                    if failures.fetch_add(1, Ordering::Relaxed) + 1 >= GIVE_UP_AFTER {
                        *last_failure.lock() = Some(error.clone());
                    }
                }
                _ => failures.store(0, Ordering::Relaxed),
            }
            let verdict = question.read(subject, model, &chat, &answer?)?;
            // It begins a line of its own, in case a killed process left half of one.
            file.lock()
                .write_all(format!("\n{}\n", json!([subject.to_string(), verdict])).as_bytes())?;
            Ok(verdict)
        };
        let answers = map_bounded(&open, self.jobs, |subject| {
            let outcome = ask(*subject).map_or_else(Outcome::Failed, Outcome::New);
            task.advance();
            (*subject, outcome)
        });
        outcomes.extend(answers);
        Ok(())
    }
}

/// A request that is refused for its content says nothing about the next one.
fn is_the_servers_fault(error: &Error) -> bool {
    matches!(error.cause(), Cause::Request(status) if !matches!(status, Some(400 | 413 | 422)))
}

/// One model's verdicts under one rubric, each written as it comes, so that an interruption or a
/// declined plan loses none.
struct AnswerLog(std::path::PathBuf);

impl AnswerLog {
    fn of(catalog: &Catalog<'_>, made_by: [&str; 2]) -> Self {
        let digest = blake3::hash(json!(made_by).to_string().as_bytes()).to_hex();
        Self(
            catalog
                .store
                .layout()
                .cache(&format!("answers-v1-{digest:.32}")),
        )
    }

    /// Fills in what it has, and returns the subjects that are still open.
    fn recall<Q: Question>(&self, outcomes: &mut Outcomes<Q>) -> Result<Vec<Q::Subject>> {
        let is_open = |outcome: &Outcome<_>| matches!(outcome, Outcome::NotAsked);
        let open = outcomes.iter_mut().filter(|(_, outcome)| is_open(outcome));
        let mut open: HashMap<_, _> = open
            .map(|(subject, outcome)| (subject.to_string(), outcome))
            .collect();
        if let Some(file) = if_found(fs_err::File::open(&self.0))?.filter(|_| !open.is_empty()) {
            for line in BufReader::new(file).split(b'\n') {
                if let Ok((key, verdict)) = serde_json::from_slice::<(String, _)>(&line?)
                    && let Some(outcome) = open.remove(&key)
                {
                    *outcome = Outcome::New(verdict);
                }
            }
        }
        Ok(outcomes
            .iter()
            .filter(|(_, outcome)| is_open(outcome))
            .map(|(subject, _)| *subject)
            .collect())
    }
}

/// The verdicts of `outcomes` that the catalog lacks.
pub(crate) fn new_among<S: Copy, T: Clone>(outcomes: &BTreeMap<S, Outcome<T>>) -> Vec<(S, T)> {
    let new = |(subject, outcome): (&S, &Outcome<T>)| match outcome {
        Outcome::New(verdict) => Some((*subject, verdict.clone())),
        _ => None,
    };
    outcomes.iter().filter_map(new).collect()
}
