//! A question whose answer is kept, and so must be whole and unambiguous.

use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Endpoint, unavailable};
use crate::util::error::{Cause, Error, Result};
use crate::util::text::{estimated_tokens, one_line};

pub(crate) struct Chat {
    pub(crate) instructions: String,
    pub(crate) question: String,
    /// A JSON Schema for the answer, unless any text will do.
    pub(crate) shape: Option<Value>,
    pub(crate) max_tokens: usize,
}

pub(crate) struct Answer {
    pub(crate) text: String,
    /// In and out, if the server tells.
    pub(crate) tokens: [Option<u64>; 2],
}

impl Chat {
    pub(crate) fn estimated_tokens(&self) -> usize {
        estimated_tokens(&self.instructions) + estimated_tokens(&self.question)
    }
}

impl Endpoint {
    /// An answer that breaks off is an error.
    pub(crate) fn chat(&self, model: &str, chat: &Chat) -> Result<Answer> {
        let messages = [("system", &chat.instructions), ("user", &chat.question)];
        let messages = messages.iter().filter(|(_, text)| !text.is_empty());
        let messages: Vec<_> =
            messages.map(|(role, text)| json!({"role": role, "content": text})).collect();
        let plain = json!({"model": model, "messages": messages});
        let mut full = plain.clone();
        full["max_tokens"] = chat.max_tokens.into();
        if let Some(schema) = &chat.shape {
            full["temperature"] = 0.1.into();
            full["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
        }
        let post = |body| self.post::<Value>("chat/completions", body);
        let reply = match (!self.is_plain.load(Ordering::Relaxed)).then(|| post(&full)) {
            // Servers and models differ in which of those options they take.
            Some(Err(error)) if matches!(error.cause(), Cause::Request(Some(400 | 422))) => {
                post(&plain).inspect(|_| self.is_plain.store(true, Ordering::Relaxed))
            }
            reply => reply.unwrap_or_else(|| post(&plain)),
        }?;
        let choice = &reply["choices"][0];
        match choice["message"]["content"].as_str() {
            _ if choice["finish_reason"] == "length" => Err(misanswered("its reply was cut off")),
            Some(text) => Ok(Answer {
                text: text.into(),
                tokens: ["prompt_tokens", "completion_tokens"]
                    .map(|key| reply["usage"][key].as_u64()),
            }),
            None => Err(unavailable(&self.base, "its reply holds no message")),
        }
    }
}

fn misanswered(how: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("the model did not answer as asked: {how}"),
        "try again, or try another model",
    )
}

impl Answer {
    /// The one JSON object of that shape. With two, the other may be one that `chat` only quoted,
    /// and an object that is in the question word for word is an echo.
    pub(crate) fn sole<T: DeserializeOwned>(&self, chat: &Chat) -> Result<T> {
        /// It bounds the work on an answer that is all braces.
        const TRIES: usize = 64;
        let text = self.text.trim_start();
        let thought = text.split_once("</think>").filter(|_| !text.starts_with(['{', '`']));
        let (mut rest, mut found) = (thought.map_or(text, |(_, after)| after), Vec::new());
        for _ in 0..TRIES {
            let Some(start) = rest.find('{') else { break };
            let mut values =
                serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
            let Some(Ok(value)) = values.next() else {
                rest = &rest[start + 1..];
                continue;
            };
            let (written, after) = rest[start..].split_at(values.byte_offset());
            found.extend(T::deserialize(value).ok().map(|object| (object, written)));
            rest = after;
        }
        let is_echo = |written: &str| {
            let bare =
                |text: &str| text.replace("\\n", "").replace(|c: char| !c.is_alphanumeric(), "");
            bare(&chat.question).contains(&bare(written))
        };
        match found.pop() {
            Some(_) if !found.is_empty() => Err(misanswered("it gave more than one answer")),
            Some((_, written)) if is_echo(written) => {
                Err(misanswered("it repeated an answer that the text dictates"))
            }
            Some((object, _)) => Ok(object),
            None => Err(misanswered(format_args!("`{}`", one_line(&self.text, 120)))),
        }
    }
}
