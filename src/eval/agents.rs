//! What Claude Code and Codex print when they run without a terminal.

use serde_json::Value;

use super::record::Usage;
use super::runner::Work;
use crate::skill::SkillId;

fn events(stdout: &str) -> impl Iterator<Item = Value> {
    stdout
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
}

fn sum(usage: &Value, keys: &[&str]) -> Option<u64> {
    keys.iter()
        .filter_map(|key| usage[key].as_u64())
        .reduce(u64::saturating_add)
}

fn reads_the_skill(text: &Value, id: &SkillId) -> bool {
    text.as_str()
        .is_some_and(|text| text.contains(&format!("skills/{id}/")))
}

/// Reads `--output-format stream-json`. A failed login is a result of the subtype `success` too.
pub(crate) fn read_claude_code(stdout: &str, id: &SkillId) -> Result<Work, String> {
    let (mut used, mut model, mut result) = (false, None, None);
    for event in events(stdout) {
        let calls = event["message"]["content"].as_array().into_iter().flatten();
        used |= calls.filter(|part| part["type"] == "tool_use").any(|call| {
            (call["name"] == "Skill" && call["input"]["skill"] == id.as_str())
                || reads_the_skill(&call["input"]["file_path"], id)
        });
        match event["type"].as_str() {
            Some("system") => model = model.or(event["model"].as_str().map(String::from)),
            Some("result") => result = Some(event),
            _ => {}
        }
    }
    let result = result.ok_or("it gave no result")?;
    let answer = result["result"].as_str();
    if result["subtype"] != "success" || result["is_error"] == true {
        return Err(answer.map_or_else(
            || format!("{} {}", result["subtype"], result["errors"]),
            String::from,
        ));
    }
    let input = [
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
    ];
    let usage = Usage {
        input_tokens: sum(&result["usage"], &input),
        output_tokens: sum(&result["usage"], &["output_tokens"]),
        cost_usd: result["total_cost_usd"].as_f64(),
    };
    Ok(Work {
        answer: answer.unwrap_or_default().into(),
        used_skill: Some(used),
        model,
        usage,
    })
}

/// Reads `exec --json`. No event names a skill, so a command that reads one stands for its use.
pub(crate) fn read_codex(stdout: &str, id: &SkillId) -> Result<Work, String> {
    let (mut work, mut end) = (
        Work {
            used_skill: Some(false),
            ..Work::default()
        },
        Err("its turn did not end".into()),
    );
    for event in events(stdout) {
        let (item, said) = (&event["item"], |text: &Value| {
            text.as_str().unwrap_or_default().to_owned()
        });
        match event["type"].as_str() {
            Some("item.completed") if item["type"] == "agent_message" => {
                work.answer = said(&item["text"])
            }
            Some("item.completed") if reads_the_skill(&item["command"], id) => {
                work.used_skill = Some(true)
            }
            Some("turn.completed") => {
                work.usage.input_tokens = sum(&event["usage"], &["input_tokens"]);
                work.usage.output_tokens = sum(&event["usage"], &["output_tokens"]);
                end = Ok(());
            }
            Some("turn.failed") => end = Err(said(&event["error"]["message"])),
            // It may be a retry that then succeeds.
            Some("error") if end.is_err() => end = Err(said(&event["message"])),
            _ => {}
        }
    }
    end.map(|()| work)
}
