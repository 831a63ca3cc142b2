//! Search, and serving skills to agents.

mod connect;
mod hook;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "models")]
mod models;
mod outside;
mod search;
pub mod stages;
mod usage;

use std::io::Write as _;

use serde_json::{Value, json};

use crate::harness::{Machine, Run, column};

const MERGE: &str = "Please merge these two PDF documents";

impl Machine {
    pub fn described(&self, folder: &str, description: &str, body: &str) {
        let name = folder.rsplit('/').next().unwrap();
        self.write(
            format!("{folder}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {description}\n---\n{body}\n"),
        );
    }

    /// Four accepted skills from `src`, deployed nowhere.
    fn library() -> Self {
        let machine = Self::in_memory();
        machine.described(
            "src/pdf",
            "Merge and split PDF documents.",
            "Run {baseDir}/merge.sh, and see [forms](notes/forms.md).",
        );
        machine.write("src/pdf/notes/forms.md", "About forms.\n");
        machine.described(
            "src/sheets",
            "Clean spreadsheets and CSV tables.",
            "Pivot the columns. Export as PDF.",
        );
        machine.described(
            "src/deploy",
            "Roll out services to Kubernetes clusters.",
            "Watch the canary.",
        );
        machine.described("src/translate", "翻译中文文档", "Переводите отчёты.");
        machine.take_all();
        machine
    }

    fn take_all(&self) {
        self.all(&["add ./src --all --on-conflict replace", "accept --all"]);
    }

    #[track_caller]
    fn finds(&self, query: &str) -> Vec<String> {
        column(&self.json(0, &format!("search {query}"))["hits"], "id")
    }

    #[track_caller]
    fn piped(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        let mut child = self.start(arguments);
        // It may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_ref());
        Run::end_of(child)
    }

    /// The text that Claude Code is given.
    #[track_caller]
    fn context(&self, prompt: &str) -> String {
        let run = self
            .piped(
                "hook",
                json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt}).to_string(),
            )
            .exits(0);
        let answer: Value = serde_json::from_str(&run.stdout).unwrap();
        answer["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    /// `arguments` end in `hook` or its flags.
    #[track_caller]
    fn turn(&self, arguments: &str, prompt: &str) -> Value {
        let run = Run::of(self.command(arguments).args(["--json", "--prompt", prompt])).exits(0);
        serde_json::from_str(&run.stdout).unwrap()
    }

    #[track_caller]
    fn serves(&self, flags: &str, prompt: &str) -> Vec<String> {
        column(&self.turn(&format!("hook {flags}"), prompt)["skills"], "id")
    }
}
