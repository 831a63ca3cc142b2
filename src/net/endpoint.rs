//! A server with OpenAI's routes for chat and embeddings.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use super::proxy::is_loopback;
use super::{Client, Reach, WebUrl, shown, unavailable};
use crate::skill::secrets;
use crate::util::environment::Environment;
use crate::util::error::{Cause, Result};

/// Only this variable is read, so that a key for one provider is never sent to another.
const KEY: &str = "SKILLSTOW_API_KEY";

#[derive(Clone)]
pub(crate) struct Endpoint {
    pub(super) base: Url,
    client: Arc<Client>,
    /// It has refused more than a model and messages, and answered without.
    pub(super) is_plain: Arc<AtomicBool>,
}

fn client(environment: &Environment, offline: bool, within: Option<Duration>) -> Result<Client> {
    let reach = if offline { Reach::ThisMachine } else { Reach::Anywhere };
    Client::with_reach(environment, KEY, within, reach)
}

impl Endpoint {
    /// With `within`, each request has one attempt of that length.
    pub(crate) fn open(
        address: &str,
        environment: &Environment,
        offline: bool,
        within: Option<Duration>,
    ) -> Result<Self> {
        Self::through(address, offline, client(environment, offline, within)?)
    }

    /// Each request has several attempts, and each of those `time`.
    pub(crate) fn with_retries(
        address: &str,
        environment: &Environment,
        offline: bool,
        time: Duration,
    ) -> Result<Self> {
        Self::through(address, offline, client(environment, offline, Some(time))?.persistent())
    }

    fn through(address: &str, offline: bool, client: Client) -> Result<Self> {
        let base = address.trim().parse::<WebUrl>()?.url;
        if offline && !is_loopback(&base) {
            return Err(unavailable(&base, "it is on the web")
                .with_hint("run the command without `--offline`"));
        }
        Ok(Self { base, client: client.into(), is_plain: Arc::default() })
    }

    /// Every request goes through here, so no secret in `body` is sent, whoever made it.
    pub(super) fn post<T: DeserializeOwned>(&self, route: &str, body: &Value) -> Result<T> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{route}", self.base.path().trim_end_matches('/')));
        self.client.json(&url, Some(&without_secrets(body))).map_err(|error| match error.cause() {
            Cause::Request(Some(401 | 403)) => error.with_hint(format!("check the key in `{KEY}`")),
            Cause::Request(Some(404)) => error.with_hint("check the model's name, and the address, which usually ends in `/v1`"),
            Cause::Request(Some(400 | 413 | 422)) => error.with_hint("check the model's name; if its context is small, `--max-characters` sends a judge less"),
            _ => error,
        })
    }

    /// A vector for each of `texts`, unless the server is faulty.
    pub(crate) fn embed(&self, model: &str, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        #[derive(Deserialize)]
        struct Reply {
            data: Vec<Item>,
        }
        #[derive(Deserialize)]
        struct Item {
            #[serde(default)]
            index: usize,
            embedding: Vec<f32>,
        }
        let mut reply: Reply = self.post("embeddings", &json!({"model": model, "input": texts}))?;
        reply.data.sort_by_key(|item| item.index);
        Ok(reply.data.into_iter().map(|item| item.embedding).collect())
    }

    /// The JSON object with which `model` answers `question`.
    pub(crate) fn ask<T: DeserializeOwned>(
        &self,
        model: &str,
        instructions: &str,
        question: &Value,
    ) -> Result<T> {
        let messages = json!([
            {"role": "system", "content": instructions},
            {"role": "user", "content": without_secrets(question).to_string()},
        ]);
        let reply: Value = self.post(
            "chat/completions",
            &json!({"model": model, "messages": messages, "temperature": 0}),
        )?;
        reply["choices"][0]["message"]["content"].as_str().and_then(object_in).ok_or_else(|| {
            unavailable(&self.base, format_args!("`{model}` did not answer as it was asked to"))
                .with_hint("try another model")
        })
    }
}

/// Masks the secrets in each string of `value`.
fn without_secrets(value: &Value) -> Value {
    match value {
        Value::String(text) => secrets::redact(text).into(),
        Value::Array(items) => items.iter().map(without_secrets).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), without_secrets(field))).collect()
        }
        other => other.clone(),
    }
}

/// Models put reasoning, fences and chatter around what was asked for.
fn object_in<T: DeserializeOwned>(answer: &str) -> Option<T> {
    /// It bounds the work on an answer that is all braces.
    const TRIES: usize = 32;
    let answer = answer.rsplit("</think>").next()?;
    answer.match_indices('{').take(TRIES).find_map(|(at, _)| {
        serde_json::Deserializer::from_str(&answer[at..]).into_iter().next()?.ok()
    })
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&shown(&self.base))
    }
}
