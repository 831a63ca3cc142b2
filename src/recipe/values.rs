//! The values that a skill asks for, and filling them in.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use regex::Regex;

use super::directive::Prompt;
use crate::agent::Environment;
use crate::base::error::{Error, Result};
use crate::skill::SkillId;

/// What a person is asked.
#[derive(Clone, Debug)]
pub(crate) struct Question {
    pub(crate) skill: SkillId,
    pub(crate) name: String,
    /// With the instructions that lead up to it.
    pub(crate) text: String,
    pub(crate) is_secret: bool,
}

/// Answers a question, or declines to.
pub(crate) type Asker = Arc<dyn Fn(&Question) -> Result<Option<String>> + Send + Sync>;

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Each `{{name}}`, with its place.
pub(super) fn references(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    static PATTERN: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\{\{ *([A-Za-z_][A-Za-z0-9_]*) *\}\}").ok());
    let found = PATTERN.iter().flat_map(move |pattern| pattern.captures_iter(text));
    found.filter_map(|found| Some((found.get(0)?.range(), found.get(1)?.as_str())))
}

/// One skill's values so far.
#[derive(Default)]
pub(super) struct Values {
    pub(super) known: BTreeMap<String, String>,
    /// The names of those that no record may hold: secrets, and what commands have printed.
    pub(super) private: Vec<String>,
}

impl Values {
    /// `text` with its values. The error is the name of one that is not known.
    pub(super) fn fill(&self, text: &str) -> Result<String, String> {
        let (mut filled, mut done) = (String::new(), 0);
        for (span, name) in references(text) {
            filled.extend([&text[done..span.start], self.known.get(name).ok_or(name)?]);
            done = span.end;
        }
        Ok(filled + &text[done..])
    }

    /// Like [`Self::fill`], for a person to read: a secret or unknown value keeps its name.
    pub(super) fn show(&self, text: &str, secrets: &Secrets) -> String {
        let filled = references(text).fold(text.to_owned(), |filled, (span, name)| {
            self.known
                .get(name)
                .map_or_else(|| filled.clone(), |value| filled.replace(&text[span], value))
        });
        secrets.hide(&filled)
    }

    pub(super) fn is_private(&self, text: &str) -> bool {
        references(text).any(|(_, name)| self.private.iter().any(|private| private == name))
    }
}

/// Secret values by their text, with their names.
#[derive(Clone, Default)]
pub(crate) struct Secrets(pub(super) BTreeMap<String, String>);

impl Secrets {
    pub(crate) fn has(&self, name: &str) -> bool {
        self.0.values().any(|secret| secret == name)
    }

    /// The longer go first, since one may hold another.
    pub(crate) fn hide(&self, text: &str) -> String {
        let mut secrets: Vec<_> = self.0.iter().collect();
        secrets.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        secrets.into_iter().fold(text.into(), |text, (value, name)| {
            text.replace(value, &format!("{{{{{name}}}}}"))
        })
    }
}

/// Where values come from, besides the project.
pub(crate) struct Inputs {
    given: BTreeMap<String, String>,
    environment: Environment,
    asker: Option<Asker>,
    /// So that what was asked for a plan is not asked again for its run.
    answers: Mutex<BTreeMap<(SkillId, String), Option<String>>>,
    used: Mutex<BTreeSet<String>>,
}

impl Inputs {
    pub(crate) fn new(
        given: BTreeMap<String, String>,
        environment: Environment,
        asker: Option<Asker>,
    ) -> Self {
        Self { given, environment, asker, answers: Mutex::default(), used: Mutex::default() }
    }

    /// The names of the given values that no step has asked for.
    pub(crate) fn unused(&self) -> Vec<&String> {
        let used = self.used.lock();
        self.given.keys().filter(|name| !used.contains(*name)).collect()
    }

    /// Takes values from one checkout as answers for another.
    pub(super) fn remember(&self, skill: &SkillId, values: BTreeMap<String, String>) {
        self.answers
            .lock()
            .extend(values.into_iter().map(|(name, value)| ((skill.clone(), name), Some(value))));
    }

    /// The value that was given; or else a sound one among `earlier`; or else a person's answer.
    pub(super) fn value(
        &self,
        skill: &SkillId,
        prompt: &Prompt,
        earlier: Vec<String>,
        question: Option<Question>,
    ) -> Result<Option<String>> {
        const ATTEMPTS: usize = 3;
        self.used.lock().insert(prompt.name.clone());
        let variable = self
            .environment
            .variable(&variable_of(&prompt.name))
            .map(|value| value.to_string_lossy().into_owned());
        if let Some(given) = self.given.get(&prompt.name).cloned().or(variable) {
            return prompt.accept(&given).map(Some);
        }
        let key = (skill.clone(), prompt.name.clone());
        let answered = self.answers.lock().get(&key).cloned().flatten();
        let earlier = earlier.iter().chain(&answered).find_map(|value| prompt.accept(value).ok());
        let (None, Some(asker), Some(mut question)) = (&earlier, &self.asker, question) else {
            return Ok(earlier);
        };
        for _ in 0..ATTEMPTS {
            if self.answers.lock().contains_key(&key) {
                break;
            }
            match asker(&question)?.map(|answer| prompt.accept(&answer)).transpose() {
                Ok(answer) => _ = self.answers.lock().insert(key.clone(), answer),
                Err(error) => question.text = format!("{error}.\n{}", prompt.question),
            }
        }
        Ok(self.answers.lock().entry(key).or_default().clone())
    }
}

pub(crate) fn variable_of(name: &str) -> String {
    format!("SKILLSTOW_VALUE_{}", name.to_uppercase())
}

impl Prompt {
    /// The error does not repeat the value, which may be a secret.
    fn accept(&self, typed: &str) -> Result<String> {
        let value = (self.normalize)(typed);
        let fault = match &self.validate {
            _ if value.is_empty() || value.contains(char::is_control) => {
                "is empty, or is more than one line".into()
            }
            Some(pattern) if !pattern.is_match(&value) => format!("does not match `{pattern}`"),
            _ => return Ok(value),
        };
        Err(Error::invalid(format!("the value for `{}` {fault}", self.name), self.question.clone()))
    }
}
