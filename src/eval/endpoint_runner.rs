//! Answers a prompt with one request to a model's endpoint.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::json;

use super::record::Usage;
use super::runner::{Backend, Response, Task};
use super::stop::{Stop, chat_within};
use crate::net::{Chat, Endpoint, object_schema};
use crate::util::error::Result;
use crate::util::text::start_of;

/// The model has no tools to read a case's files, so the prompt has this many characters of each.
const MAX_FIXTURE: usize = 20_000;

pub(super) struct EndpointRunner {
    pub(super) endpoint: Endpoint,
    pub(super) model: String,
}

/// The model's answer in a case that asks whether it would load the skill.
#[derive(Deserialize)]
struct TriggerAnswer {
    load: bool,
}

impl Backend for EndpointRunner {
    fn run(&self, task: &Task<'_>, trace: &mut String) -> Result<Response, Stop> {
        let chat = chat_for(task);
        let answer = chat_within(&self.endpoint, &self.model, &chat, task.bounds)?;
        trace.push_str(&format!("--- answer\n{}\n", answer.text));
        let mut used_skill = None;
        if task.case.is_trigger() {
            let TriggerAnswer { load } = answer.sole(&chat)?;
            used_skill = Some(load);
        }
        Ok(Response {
            answer: answer.text,
            used_skill,
            model: None,
            usage: Usage {
                input_tokens: answer.input_tokens,
                output_tokens: answer.output_tokens,
                cost_usd: None,
            },
        })
    }

    fn digest(&self) -> String {
        blake3::hash(self.endpoint.to_string().as_bytes()).to_string()
    }

    fn needed_files(&self) -> &[PathBuf] {
        &[]
    }
}

fn chat_for(task: &Task<'_>) -> Chat {
    let mut question = task.case.prompt.clone();
    for path in task.case.files.keys() {
        let text = task.workspace.read(path).unwrap_or_default();
        question.push_str(&format!(
            "\n\nThe file {path}:\n{}",
            start_of(&text, MAX_FIXTURE)
        ));
    }
    let mut chat = Chat {
        instructions: String::new(),
        question,
        shape: None,
        max_tokens: 4000,
    };
    let Some(skill) = &task.skill else {
        return chat;
    };
    if task.case.is_trigger() {
        let listed = json!({"name": task.id, "description": skill.description}).to_string();
        chat.instructions = include_str!("prompts/trigger.txt").replace("{skill}", &listed);
        chat.shape = Some(object_schema(json!({"load": {"type": "boolean"}})));
    } else {
        chat.instructions = format!(
            "Follow this skill where it applies.\n\n{}",
            skill.body.trim()
        );
    }
    chat
}
