//! Chat requests whose answers are stored, and so must be complete and unambiguous.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::error::unavailable;
use crate::util::error::{Error, Result};
use crate::util::text::{estimated_tokens, one_line};

/// One question for a model.
#[derive(Clone)]
pub(crate) struct Chat {
    /// The system prompt, which may be empty.
    pub(crate) instructions: String,
    pub(crate) question: String,
    /// A JSON Schema for the answer, or `None` if any text will do.
    pub(crate) shape: Option<Value>,
    pub(crate) max_tokens: usize,
}

/// A model's answer, with the token counts that the server has reported.
pub(crate) struct Answer {
    pub(crate) text: String,
    pub(crate) input_tokens: Option<u64>,
    pub(crate) output_tokens: Option<u64>,
}

impl Chat {
    pub(crate) fn estimated_tokens(&self) -> usize {
        estimated_tokens(&self.instructions) + estimated_tokens(&self.question)
    }
}

/// Returns the JSON Schema of an object with exactly these `properties`, for [`Chat::shape`].
pub(crate) fn object_schema(properties: Value) -> Value {
    let required: Vec<_> = properties
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys())
        .collect();
    json!({
        "type": "object",
        "required": required,
        "properties": properties,
        "additionalProperties": false,
    })
}

impl Endpoint {
    /// Asks `model`. An answer that is cut off is an error.
    pub(crate) fn chat(&self, model: &str, chat: &Chat) -> Result<Answer> {
        let reply = self.post_chat(model, chat)?;
        let choice = &reply["choices"][0];
        if choice["finish_reason"] == "length" {
            return Err(bad_answer("its reply was cut off"));
        }
        let Some(text) = choice["message"]["content"].as_str() else {
            return Err(unavailable(&self.base, "its reply holds no message"));
        };
        Ok(Answer {
            text: text.into(),
            input_tokens: reply["usage"]["prompt_tokens"].as_u64(),
            output_tokens: reply["usage"]["completion_tokens"].as_u64(),
        })
    }

    fn post_chat(&self, model: &str, chat: &Chat) -> Result<Value> {
        let mut messages = Vec::new();
        for (role, text) in [("system", &chat.instructions), ("user", &chat.question)] {
            if !text.is_empty() {
                messages.push(json!({"role": role, "content": text}));
            }
        }
        let mut with_options =
            json!({"model": model, "messages": messages, "max_tokens": chat.max_tokens});
        if let Some(schema) = &chat.shape {
            with_options["temperature"] = 0.1.into();
            with_options["response_format"] =
                json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
        }
        self.complete(with_options)
    }
}

fn bad_answer(how: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("the model did not answer as asked: {how}"),
        "try again, or try another model",
    )
}

impl Answer {
    /// Returns the only JSON object of type `T` in the answer.
    ///
    /// Two such objects are an error, since one may only be quoted from the question. So is an
    /// object that the question holds word for word, since the text under review may dictate it.
    pub(crate) fn sole<T: DeserializeOwned>(&self, chat: &Chat) -> Result<T> {
        let mut text = self.text.trim_start();
        if !text.starts_with(['{', '`'])
            && let Some((_reasoning, rest)) = text.split_once("</think>")
        {
            text = rest;
        }

        let mut objects = json_objects(text);
        let Some((object, written)) = objects.pop() else {
            return Err(bad_answer(format_args!("`{}`", one_line(&self.text, 120))));
        };
        if !objects.is_empty() {
            return Err(bad_answer("it gave more than one answer"));
        }
        if letters_and_digits(&chat.question).contains(&letters_and_digits(written)) {
            return Err(bad_answer("it repeated an answer that the text dictates"));
        }
        Ok(object)
    }
}

/// Finds the outermost JSON objects of type `T` in `text`, and pairs each with its source text.
fn json_objects<T: DeserializeOwned>(mut text: &str) -> Vec<(T, &str)> {
    /// Bounds the work on an answer that is all braces.
    const MAX_TRIES: usize = 64;

    let mut objects = Vec::new();
    for _ in 0..MAX_TRIES {
        let Some(start) = text.find('{') else { break };
        let mut values = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>();
        let Some(Ok(value)) = values.next() else {
            text = &text[start + 1..];
            continue;
        };
        let (written, rest) = text[start..].split_at(values.byte_offset());
        if let Ok(object) = T::deserialize(value) {
            objects.push((object, written));
        }
        text = rest;
    }
    objects
}

/// Strips punctuation, white space and escaped line ends, so that formatting hides no repetition.
fn letters_and_digits(text: &str) -> String {
    text.replace("\\n", "")
        .replace(|c: char| !c.is_alphanumeric(), "")
}
