//! Gets verdicts: from the catalog, from answers that this machine has had, and only then by asking
//! a model.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::io::{BufRead as _, BufReader, Write as _};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools as _;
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
use crate::util::code::Code;
use crate::util::error::{Cause, Error, Result, if_found};
use crate::util::notice::{Need, Notices, pluralize};
use crate::util::parallel::map_bounded;
use crate::util::progress::{Progress, Task};

/// After this many requests in a row have failed with all their retries, no more are sent.
const GIVE_UP_AFTER: usize = 8;
/// The length of an answer, for the estimate.
const USUAL_ANSWER_TOKENS: usize = 150;

/// The model and the rubric that a verdict comes from. A verdict is reused only if both match.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Author<'a> {
    pub(super) model: &'a str,
    pub(super) rubric: &'a str,
}

/// A kind of question that a model can be asked about many subjects.
pub(super) trait Question: Sync {
    /// What one question is about. It displays as the key of its record in the catalog.
    type Subject: Copy + Display + Ord + Send + Sync;
    type Verdict: Clone + Serialize + DeserializeOwned + Send;
    /// Where the catalog keeps the verdicts.
    const DIR: CatalogDir;
    /// The label of the progress bar.
    const TASK: &'static str;

    /// Returns the name of the rubric.
    fn rubric(&self) -> &str;

    fn author_of(verdict: &Self::Verdict) -> Author<'_>;

    /// Writes the request about one subject.
    fn chat_about(&self, subject: Self::Subject) -> Result<Chat>;

    /// Checks the model's answer to `chat`, and makes a verdict of it.
    fn read_answer(
        &self,
        subject: Self::Subject,
        model: &str,
        chat: &Chat,
        answer: &Answer,
    ) -> Result<Self::Verdict>;
}

/// What asking a model would cost.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub(crate) struct Estimate {
    pub(crate) endpoint: String,
    pub(crate) model: String,
    pub(crate) requests: usize,
    /// This is counted without the model's tokenizer, and so is rough.
    pub(crate) input_tokens: usize,
    pub(crate) output_tokens: usize,
}

/// Decides whether skills' text may be sent to a model. A dry run sends none, whatever it says.
pub(crate) type Approval<'a> = &'a dyn Fn(&Estimate) -> Result<bool>;

/// What came of seeking one verdict.
pub(super) enum Outcome<T> {
    /// The catalog has the verdict.
    Stored(T),
    /// The catalog does not have the verdict yet.
    New(T),
    Failed(Error),
    /// This is a dry run, or the user has not approved the requests.
    NotAsked,
}

impl<T> Outcome<T> {
    pub(super) fn verdict(&self) -> Option<&T> {
        match self {
            Self::Stored(verdict) | Self::New(verdict) => Some(verdict),
            Self::Failed(_) | Self::NotAsked => None,
        }
    }

    pub(super) fn error(&self) -> Option<&Error> {
        match self {
            Self::Failed(error) => Some(error),
            _ => None,
        }
    }
}

type Outcomes<Q> = BTreeMap<<Q as Question>::Subject, Outcome<<Q as Question>::Verdict>>;

/// One model at one endpoint, for the length of a command.
pub(super) struct Judge<'a> {
    pub(super) catalog: &'a Catalog<'a>,
    pub(super) endpoint: Endpoint,
    /// How many requests are sent at once.
    pub(super) jobs: usize,
    pub(super) progress: &'a dyn Progress,
    pub(super) approval: Approval<'a>,
    /// The model's name, and the cost of every missing verdict so far, whether asked for or not.
    pub(super) estimate: Estimate,
    /// Whether the user has declined to send requests.
    pub(super) was_refused: bool,
}

impl Judge<'_> {
    /// Returns an outcome for each subject. Before any request is sent, the user is asked.
    pub(super) fn judge_all<Q: Question>(
        &mut self,
        question: &Q,
        subjects: BTreeSet<Q::Subject>,
    ) -> Result<Outcomes<Q>> {
        let catalog = self.catalog;
        let author = Author {
            model: &self.estimate.model,
            rubric: question.rubric(),
        };
        let stored = subjects.into_par_iter().map(|subject| {
            let verdicts = catalog.judged::<Q::Verdict>(Q::DIR, &subject.to_string())?;
            let found = verdicts
                .into_iter()
                .find(|verdict| Q::author_of(verdict) == author);
            Ok((subject, found.map_or(Outcome::NotAsked, Outcome::Stored)))
        });
        let mut outcomes = stored.collect::<Result<Outcomes<Q>>>()?;
        let log = AnswerLog::of(catalog, author);
        let unanswered = log.fill_in::<Q>(&mut outcomes)?;
        if unanswered.is_empty() {
            return Ok(outcomes);
        }

        // A subject that cannot be read is reported when it is asked about.
        let chats = unanswered
            .par_iter()
            .filter_map(|subject| question.chat_about(*subject).ok());
        let batch = Estimate {
            requests: unanswered.len(),
            input_tokens: chats.map(|chat| chat.estimated_tokens()).sum(),
            output_tokens: unanswered.len() * USUAL_ANSWER_TOKENS,
            ..self.estimate.clone()
        };
        self.estimate.requests += batch.requests;
        self.estimate.input_tokens += batch.input_tokens;
        self.estimate.output_tokens += batch.output_tokens;
        if !self.was_refused {
            self.was_refused = !(self.approval)(&batch)?;
        }
        if !self.was_refused && !catalog.store.layout().is_read_only() {
            self.ask(question, &log, &mut outcomes)?;
        }
        Ok(outcomes)
    }

    /// Returns notices that stop the plan if the requests were declined, since it would lack the
    /// verdicts that it was meant to have.
    pub(super) fn notices(&self) -> Notices {
        let mut notices = Notices::default();
        if self.was_refused {
            let message = format!(
                "nothing was changed: it takes {} to {}",
                pluralize(self.estimate.requests, "request"),
                self.estimate.model
            );
            notices.stop(Need::rerun(Code::Consent, message, &["--yes"]));
        }
        notices
    }

    /// Asks about each subject that has no verdict yet.
    fn ask<Q: Question>(
        &self,
        question: &Q,
        log: &AnswerLog,
        outcomes: &mut Outcomes<Q>,
    ) -> Result<()> {
        self.catalog.store.layout().create_cache()?;
        // Another process may be asking the same, and its answers will then do.
        let _lock = FileLock::at(&log.path.with_extension("lock"), self.progress)?;
        let unanswered = log.fill_in::<Q>(outcomes)?;
        let log_file = Mutex::new(
            fs_err::OpenOptions::new()
                .create(true)
                .append(true)
                .open(&log.path)?,
        );
        let task = Task::begin(self.progress, Q::TASK, Some(unanswered.len()));

        let endpoint = &self.endpoint;
        let model = &self.estimate.model;
        let failures_in_a_row = AtomicUsize::new(0);
        let reason_to_give_up = Mutex::new(None::<Error>);
        let ask_about = |subject: Q::Subject| {
            if let Some(error) = reason_to_give_up.lock().clone() {
                return Err(error);
            }
            let chat = question.chat_about(subject)?;
            let answer = endpoint.chat(model, &chat);
            if let Err(error) = &answer
                && is_the_servers_fault(error)
            {
                if failures_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= GIVE_UP_AFTER {
                    *reason_to_give_up.lock() = Some(error.clone());
                }
            } else {
                failures_in_a_row.store(0, Ordering::Relaxed);
            }
            let verdict = question.read_answer(subject, model, &chat, &answer?)?;
            // The entry begins a line of its own, in case a killed process left half of one.
            let entry = format!("\n{}\n", json!([subject.to_string(), verdict]));
            log_file.lock().write_all(entry.as_bytes())?;
            Ok(verdict)
        };
        outcomes.extend(map_bounded(&unanswered, self.jobs, |subject| {
            let outcome = ask_about(*subject).map_or_else(Outcome::Failed, Outcome::New);
            task.advance();
            (*subject, outcome)
        }));
        Ok(())
    }
}

/// A request that is refused for its content says nothing about the next one.
fn is_the_servers_fault(error: &Error) -> bool {
    matches!(error.cause(), Cause::Request(status) if !matches!(status, Some(400 | 413 | 422)))
}

/// A file in the cache with one model's verdicts under one rubric. Each is appended as it comes, so
/// that an interruption or a declined plan loses none.
struct AnswerLog {
    path: PathBuf,
}

impl AnswerLog {
    fn of(catalog: &Catalog<'_>, author: Author<'_>) -> Self {
        let key = json!([author.model, author.rubric]).to_string();
        let digest = blake3::hash(key.as_bytes()).to_hex();
        Self {
            path: catalog
                .store
                .layout()
                .cache(&format!("answers-v1-{digest:.32}")),
        }
    }

    /// Fills in the verdicts that the log has, and returns the subjects that still have none.
    fn fill_in<Q: Question>(&self, outcomes: &mut Outcomes<Q>) -> Result<Vec<Q::Subject>> {
        let mut unanswered = HashMap::new();
        for (subject, outcome) in outcomes.iter() {
            if matches!(outcome, Outcome::NotAsked) {
                unanswered.insert(subject.to_string(), *subject);
            }
        }
        if !unanswered.is_empty()
            && let Some(file) = if_found(fs_err::File::open(&self.path))?
        {
            for line in BufReader::new(file).split(b'\n') {
                if let Ok((key, verdict)) = serde_json::from_slice::<(String, _)>(&line?)
                    && let Some(subject) = unanswered.remove(&key)
                {
                    outcomes.insert(subject, Outcome::New(verdict));
                }
            }
        }
        Ok(unanswered.into_values().sorted().collect())
    }
}

/// Returns the verdicts of `outcomes` that the catalog lacks.
pub(super) fn new_among<S: Copy, T: Clone>(outcomes: &BTreeMap<S, Outcome<T>>) -> Vec<(S, T)> {
    let mut new = Vec::new();
    for (subject, outcome) in outcomes {
        if let Outcome::New(verdict) = outcome {
            new.push((*subject, verdict.clone()));
        }
    }
    new
}
