//! What agents send to a hook on each prompt, and the shape of the answer that each one reads.

use serde_json::{Value, json};

use super::Agent;

/// Claude Code's name for the event, which Codex shares.
pub(super) const PROMPT_SUBMITTED: &str = "UserPromptSubmit";
/// Gemini CLI's.
pub(super) const BEFORE_AGENT: &str = "BeforeAgent";

/// One call of a hook.
pub(crate) struct HookEvent {
    fields: Value,
    /// As it was named, or else as it is inferred.
    pub(crate) agent: Option<String>,
}

impl HookEvent {
    pub(crate) fn read(bytes: &[u8], agent: Option<String>) -> Option<Self> {
        let text = String::from_utf8_lossy(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes));
        // JavaScript writes half a surrogate pair where it has cut an emoji, which is no text to us.
        let fields = serde_json::from_str(&text)
            .or_else(|_| serde_json::from_str(&text.replace("\\ud", " ")))
            .ok()?;
        Some(Self { agent: agent.or_else(|| sender(&fields).map(String::from)), fields })
    }

    /// A prompt that a person tries out.
    pub(crate) fn trial(prompt: &str, agent: Option<String>) -> Self {
        Self { fields: json!({"prompt": prompt}), agent }
    }

    /// Unset if there is none, or if its sender takes no context from a hook.
    pub(crate) fn prompt(&self) -> Option<&str> {
        sender(&self.fields).and(self.fields["prompt"].as_str())
    }

    pub(crate) fn workspace(&self) -> Option<&str> {
        self.fields["cwd"].as_str()
    }

    fn agent_id(&self) -> Option<&'static str> {
        Some(Agent::find(self.agent.as_ref()?).ok()?.id)
    }

    /// The bytes past which the agent would put the text into a file, and show only its start.
    pub(crate) fn room(&self) -> Option<usize> {
        match self.agent_id()? {
            "claude-code" => Some(10_000),
            // 2,500 tokens, which it takes to be of 4 bytes.
            "codex" => Some(9_600),
            _ => None,
        }
    }

    pub(crate) fn answer(&self, text: &str) -> Value {
        if text.is_empty() {
            return json!({});
        }
        let name =
            if self.agent_id() == Some("gemini-cli") { BEFORE_AGENT } else { PROMPT_SUBMITTED };
        json!({"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}})
    }
}

/// Cursor runs Claude Code's hooks too, and ignores their context.
fn sender(fields: &Value) -> Option<&'static str> {
    match fields["hook_event_name"].as_str() {
        _ if !fields["cursor_version"].is_null() => None,
        Some(BEFORE_AGENT) => Some("gemini-cli"),
        Some(PROMPT_SUBMITTED) | None if !fields["turn_id"].is_null() => Some("codex"),
        Some(PROMPT_SUBMITTED) | None => Some("claude-code"),
        Some(_) => None,
    }
}
