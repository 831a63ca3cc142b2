//! Reads the events that Claude Code and Codex print when they run without a terminal. An error is
//! the agent's own complaint, in words.

use serde_json::Value;

use super::record::Usage;
use super::runner::Response;
use crate::skill::{MANIFEST, SkillId};

/// Reads the output of `claude -p --output-format stream-json`.
pub(super) fn read_claude_code(stdout: &str, id: &SkillId) -> Result<Response, String> {
    let mut used_skill = false;
    let mut model = None;
    let mut result = None;
    for event in events(stdout) {
        for part in event["message"]["content"].as_array().into_iter().flatten() {
            if part["type"] == "tool_use" {
                let input = &part["input"];
                used_skill |= part["name"] == "Skill" && input["skill"] == id.as_str();
                used_skill |= names_skill_folder(&input["file_path"], id);
                used_skill |= names_skill_folder(&input["command"], id);
            }
        }
        if event["type"] == "system" && model.is_none() {
            model = event["model"].as_str().map(String::from);
        } else if event["type"] == "result" {
            result = Some(event);
        }
    }

    let result = result.ok_or("it gave no result")?;
    let answer = result["result"].as_str();
    // A failed login has the subtype `success` too.
    if result["subtype"] != "success" || result["is_error"] == true {
        return Err(match answer {
            Some(answer) => answer.into(),
            None => format!("{} {}", result["subtype"], result["errors"]),
        });
    }
    let input_keys = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    let input_counts = input_keys
        .iter()
        .filter_map(|key| result["usage"][key].as_u64());
    Ok(Response {
        answer: answer.unwrap_or_default().into(),
        used_skill: Some(used_skill),
        model,
        usage: Usage {
            input_tokens: input_counts.reduce(u64::saturating_add),
            output_tokens: result["usage"]["output_tokens"].as_u64(),
            cost_usd: result["total_cost_usd"].as_f64(),
        },
    })
}

/// Reads the output of `codex exec --json`. No event names a skill, so a command that reads one
/// counts as its use.
pub(super) fn read_codex(stdout: &str, id: &SkillId) -> Result<Response, String> {
    let text_of = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut response = Response {
        used_skill: Some(false),
        ..Response::default()
    };
    let mut failure = Some("its turn did not end".to_owned());
    for event in events(stdout) {
        let item = &event["item"];
        match event["type"].as_str() {
            Some("item.completed") if item["type"] == "agent_message" => {
                response.answer = text_of(&item["text"]);
            }
            Some("item.completed") if let_no_command_run(item) => {
                return Err(format!(
                    "its own sandbox lets no command run: {}",
                    text_of(&item["aggregated_output"])
                ));
            }
            Some("item.completed") if names_skill_folder(&item["command"], id) => {
                response.used_skill = Some(true);
            }
            Some("turn.completed") => {
                response.usage.input_tokens = event["usage"]["input_tokens"].as_u64();
                response.usage.output_tokens = event["usage"]["output_tokens"].as_u64();
                failure = None;
            }
            Some("turn.failed") => failure = Some(text_of(&event["error"]["message"])),
            // An error may be followed by a retry that completes the turn.
            Some("error") if failure.is_some() => failure = Some(text_of(&event["message"])),
            _ => {}
        }
    }
    match failure {
        Some(failure) => Err(failure),
        None => Ok(response),
    }
}

fn events(stdout: &str) -> impl Iterator<Item = Value> {
    stdout
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
}

/// Whether Codex's sandbox has failed to start a command. The model cannot help that, so the run says
/// nothing about the skill.
fn let_no_command_run(item: &Value) -> bool {
    let output = item["aggregated_output"].as_str().unwrap_or_default();
    item["exit_code"] != 0
        && (output.starts_with("bwrap: ") || output.starts_with("sandbox-exec: "))
}

/// Whether a path or a command names a file of the skill, also after a `cd` into its folder.
fn names_skill_folder(text: &Value, id: &SkillId) -> bool {
    let text = text.as_str().unwrap_or_default();
    let folder = format!("skills/{id}");
    text.match_indices(&folder).any(|(start, _)| {
        let rest = &text[start + folder.len()..];
        rest.starts_with('/')
            || (rest.starts_with([' ', ';', '&', '"', '\'']) && rest.contains(MANIFEST))
    })
}
