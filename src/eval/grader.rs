//! Has a model decide the checks that are statements in words.

use serde::Deserialize;
use serde_json::{Value, json};

use super::runner::Task;
use super::stop::{Stop, chat_within};
use super::workspace::Workspace;
use crate::net::{Chat, Endpoint, object_schema};
use crate::object::TreePath;
use crate::platform::conventions::PathText as _;
use crate::skill::secrets;
use crate::util::error::Result;
use crate::util::text::start_of;

/// How many characters of the answer, and of all files together, the grader is shown.
const MAX_CHARACTERS: usize = 20_000;
const MAX_FILES: usize = 20;

pub(super) struct Grader {
    pub(super) endpoint: Endpoint,
    pub(super) model: String,
}

#[derive(Deserialize)]
struct Grades {
    holds: Vec<bool>,
}

impl Grader {
    /// Returns whether each statement holds. The model is not told which arm it sees.
    pub(super) fn grade(
        &self,
        statements: &[&str],
        task: &Task<'_>,
        answer: &str,
    ) -> Result<Vec<bool>, Stop> {
        let count = statements.len();
        let question = json!({
            "task": task.case.prompt,
            "expected": task.case.expected,
            "answer": start_of(&secrets::redact(answer), MAX_CHARACTERS),
            "files": shown_files(task.workspace),
            "statements": statements,
        });
        let holds = json!({
            "type": "array",
            "items": {"type": "boolean"},
            "minItems": count,
            "maxItems": count,
        });
        let chat = Chat {
            instructions: include_str!("prompts/grade.txt").into(),
            question: question.to_string(),
            shape: Some(object_schema(json!({"holds": holds}))),
            max_tokens: 2000,
        };
        let Grades { holds } =
            chat_within(&self.endpoint, &self.model, &chat, task.bounds)?.sole(&chat)?;
        if holds.len() != count {
            return Err(Stop::error("it did not decide each statement once"));
        }
        Ok(holds)
    }
}

/// Lists the workspace's files, each with its text if that may be shown.
fn shown_files(workspace: &Workspace) -> Vec<Value> {
    let mut paths = workspace.files(MAX_FILES);
    paths.retain(|path| !path.to_string_lossy().starts_with(".skillstow"));
    let mut files = Vec::new();
    for path in &paths {
        let name = path.with_slashes();
        let mut shown = None;
        if let Some(text) = workspace.read(path) {
            // The runner may have written its own keys into the workspace.
            let holds_credentials = TreePath::parse(&*name)
                .is_ok_and(|path| secrets::holds_credentials(&path, text.as_bytes()));
            if !holds_credentials && !text.contains('\0') {
                let share = MAX_CHARACTERS / paths.len();
                shown = Some(start_of(&secrets::redact(&text), share).to_owned());
            }
        }
        files.push(json!({"path": name, "text": shown}));
    }
    files
}
