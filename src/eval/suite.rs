//! Reads a suite of test cases, in our TOML format and in the JSON formats that skills already carry
//! (`format/evidence.md`).

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::check::{Check, HINT, WrittenCheck, inner_path};
use crate::object::{TreeId, TreePath};
use crate::store::{Files, Store};
use crate::util::document::read_toml;
use crate::util::encoding::Text;
use crate::util::error::{Error, Result};

/// Where a skill keeps its own suite.
pub(crate) const FOLDER: &str = "evals";

const TOML_FILE: &str = "suite.toml";

const JSON_FILE: &str = "evals.json";

const MAX_FILE: u64 = 8 << 20;

/// A fixture there would configure the agent under test, and could make it run commands.
const AGENT_SETTINGS: [&str; 4] = [".agents", ".claude", ".codex", ".mcp.json"];

pub(crate) struct Suite {
    pub(crate) cases: Vec<Case>,
}

#[derive(Serialize)]
pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) prompt: String,
    /// The files that the run's workspace begins with.
    pub(crate) files: Files,
    pub(crate) expected: Option<String>,
    pub(crate) goal: Goal,
}

#[derive(Serialize)]
pub(crate) enum Goal {
    Pass(Vec<Check>),
    /// Whether the agent should reach for the skill.
    Trigger(bool),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TomlFile {
    #[serde(default)]
    case: Vec<TomlCase>,
}

/// Unknown keys are refused, since a mistyped one would be a check that is never made.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct TomlCase {
    name: Option<String>,
    prompt: String,
    #[serde(default)]
    files: Vec<String>,
    #[serde(alias = "should_trigger")]
    should_trigger: Option<bool>,
    #[serde(default)]
    check: Vec<WrittenCheck>,
}

#[derive(Deserialize)]
struct JsonFile {
    evals: Vec<JsonCase>,
}

#[derive(Deserialize)]
struct JsonCase {
    id: Option<Value>,
    name: Option<String>,
    prompt: String,
    expected_output: Option<String>,
    files: Option<Vec<String>>,
    assertions: Option<Vec<Value>>,
    expectations: Option<Vec<Value>>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

impl JsonCase {
    /// Other tools add keys of their own, but a mistyped one would be a check that is never made.
    fn check_keys(&self) -> Result<()> {
        for key in self.others.keys() {
            let mut known = ["assertions", "expectations", "expected_output", "files"].into_iter();
            let is_near = |known: &&str| strsim::osa_distance(&key.to_lowercase(), known) <= 1;
            if let Some(meant) = known.find(is_near) {
                return Err(Error::invalid(
                    format!("it has `{key}`"),
                    format!("write `{meant}`"),
                ));
            }
        }
        Ok(())
    }
}

#[derive(Deserialize)]
struct TriggerCase {
    query: String,
    should_trigger: bool,
}

/// One suite's files, and the part of them that is its own folder.
struct Reader<'a> {
    store: &'a Store,
    files: Files,
    folder: TreePath,
}

impl Suite {
    /// Reads the suite that a skill carries, if it has one.
    pub(crate) fn of_skill(store: &Store, tree: TreeId) -> Result<Option<Self>> {
        Reader {
            store,
            files: store.files(tree)?,
            folder: TreePath::parse(FOLDER)?,
        }
        .read()
    }

    /// Reads a tree that is a suite, or that has one where a skill would.
    pub(crate) fn of_tree(store: &Store, tree: TreeId) -> Result<Self> {
        let reader = Reader {
            store,
            files: store.files(tree)?,
            folder: TreePath::default(),
        };
        if let Some(suite) = reader.read()? {
            return Ok(suite);
        }
        Self::of_skill(store, tree)?.ok_or_else(|| {
            Error::not_found(
                "that suite has no case",
                format!("write them in `{TOML_FILE}` or `{JSON_FILE}`"),
            )
        })
    }

    /// Returns a digest that is equal only for the same cases with the same files.
    pub(crate) fn digest(&self) -> String {
        blake3::hash(json!(self.cases).to_string().as_bytes()).to_string()
    }

    /// Returns the shell commands that the checks run.
    pub(crate) fn commands(&self) -> BTreeSet<String> {
        let checks = self.cases.iter().flat_map(Case::checks);
        checks
            .filter_map(Check::command)
            .map(String::from)
            .collect()
    }

    pub(crate) fn needs_a_grader(&self) -> bool {
        self.cases.iter().any(Case::needs_a_grader)
    }
}

impl Case {
    pub(crate) fn is_trigger(&self) -> bool {
        matches!(self.goal, Goal::Trigger(_))
    }

    pub(crate) fn needs_a_grader(&self) -> bool {
        self.checks()
            .iter()
            .any(|check| check.statement().is_some())
    }

    fn checks(&self) -> &[Check] {
        match &self.goal {
            Goal::Pass(checks) => checks,
            Goal::Trigger(_) => &[],
        }
    }
}

impl Reader<'_> {
    fn read(&self) -> Result<Option<Suite>> {
        let mut cases = Vec::new();
        for (path, node) in &self.files {
            let Some((folder, name)) = path.split_last() else {
                continue;
            };
            let Some((blob, size)) = node.as_file() else {
                continue;
            };
            let name = name.to_string().to_lowercase();
            let may_hold_cases = name == TOML_FILE || name.ends_with(".json");
            if folder != self.folder || !may_hold_cases || size > MAX_FILE {
                continue;
            }
            let bytes = self.store.blob(blob)?;
            cases.extend(
                self.cases_in(&name, &Text::decode(&bytes).text)
                    .map_err(|error| {
                        let error = error.if_damaged(HINT);
                        Error::invalid(format!("the suite's `{path}`: {error}"), error.hint())
                            .with_source(error)
                    })?,
            );
        }
        let mut names = BTreeSet::new();
        for (case, number) in cases.iter_mut().zip(1..) {
            if case.prompt.trim().is_empty() {
                return Err(Error::invalid(
                    format!("case {number} of the suite has no prompt"),
                    HINT,
                ));
            }
            while case.name.is_empty() || !names.insert(case.name.clone()) {
                case.name = format!("{}#{number}", case.name);
            }
        }
        Ok((!cases.is_empty()).then_some(Suite { cases }))
    }

    /// A JSON file is told by its shape, so that one which is only a fixture is passed over.
    fn cases_in(&self, name: &str, text: &str) -> Result<Vec<Case>> {
        let invalid =
            |error: serde_json::Error| Error::invalid(error.to_string(), HINT).with_source(error);
        if name == TOML_FILE {
            let file: TomlFile = read_toml("it", text.as_bytes()).map_err(|error| {
                Error::invalid(error.to_string().replace("it is damaged: ", ""), HINT)
            })?;
            numbered(file.case.into_iter().map(|case| self.toml_case(case)))
        } else if text.trim_start().starts_with('[') && text.contains("\"should_trigger\"") {
            let cases: Vec<TriggerCase> = serde_json::from_str(text).map_err(invalid)?;
            let mut triggers = Vec::new();
            for (case, number) in cases.into_iter().zip(1..) {
                triggers.push(Case {
                    name: format!("trigger-{number}"),
                    prompt: case.query,
                    files: Files::new(),
                    expected: None,
                    goal: Goal::Trigger(case.should_trigger),
                });
            }
            Ok(triggers)
        } else if name == JSON_FILE
            || serde_json::from_str::<Value>(text)
                .is_ok_and(|file| file["evals"][0]["prompt"].is_string())
        {
            let file: JsonFile = serde_json::from_str(text).map_err(invalid)?;
            numbered(file.evals.into_iter().map(|case| self.json_case(case)))
        } else {
            Ok(Vec::new())
        }
    }

    fn toml_case(&self, case: TomlCase) -> Result<Case> {
        let name = case.name.unwrap_or_default();
        let goal = match (case.should_trigger, case.check) {
            (Some(should), checks) if checks.is_empty() => Goal::Trigger(should),
            (None, checks) if !checks.is_empty() => Goal::Pass(
                checks
                    .into_iter()
                    .map(Check::try_from)
                    .collect::<Result<_>>()?,
            ),
            _ => {
                return Err(Error::invalid(
                    "it needs either `should-trigger` or checks",
                    HINT,
                ));
            }
        };
        Ok(Case {
            name,
            prompt: case.prompt,
            files: self.fixtures(&case.files)?,
            expected: None,
            goal,
        })
    }

    fn json_case(&self, case: JsonCase) -> Result<Case> {
        case.check_keys()?;
        let check = |written: Value| match written.as_str().or(written["text"].as_str()) {
            Some(statement) => Ok(Check::graded(statement)),
            None => WrittenCheck::deserialize(written)
                .map_err(|error| Error::invalid(error.to_string(), HINT).with_source(error))?
                .try_into(),
        };
        let written = [case.assertions, case.expectations]
            .into_iter()
            .flatten()
            .flatten();
        let mut checks = written.map(check).collect::<Result<Vec<_>>>()?;
        if checks.is_empty() {
            let expected = case
                .expected_output
                .as_deref()
                .unwrap_or("what the task asks for");
            checks.push(Check::graded(&format!("The result is this: {expected}")));
        }
        let typed = case.files.unwrap_or_default();
        let mut prompt = case.prompt;
        if !typed.is_empty() {
            // These dialects hand the files over beside the prompt, which need not name them.
            prompt = format!("{prompt}\n\nInput files: {}", typed.join(", "));
        }
        let id = case
            .id
            .map(|id| id.as_str().map_or_else(|| id.to_string(), String::from));
        Ok(Case {
            name: case.name.or(id).unwrap_or_default(),
            prompt,
            files: self.fixtures(&typed)?,
            expected: case.expected_output,
            goal: Goal::Pass(checks),
        })
    }

    /// Finds the files and folders that a case names. Each keeps the path under which it is named.
    fn fixtures(&self, typed: &[String]) -> Result<Files> {
        let mut fixtures = Files::new();
        for typed in typed {
            let path = inner_path(typed)?;
            if path
                .names()
                .next()
                .is_some_and(|name| AGENT_SETTINGS.contains(&&*name.to_string().to_lowercase()))
            {
                return Err(Error::invalid(
                    format!("`{typed}` would configure the agent under test"),
                    "keep it under another name",
                ));
            }
            let found = self.find_fixture(&path)?;
            if found.is_empty() {
                return Err(Error::invalid(
                    format!("it names `{typed}`, which it does not have"),
                    "put that file in the suite's folder, and name that folder as the suite",
                ));
            }
            fixtures.extend(found);
        }
        Ok(fixtures)
    }

    /// Returns the files at or beneath `path`, which may be relative to the suite's folder or to the
    /// skill's.
    fn find_fixture(&self, path: &TreePath) -> Result<Files> {
        let mut roots = vec![self.folder.join_path(path), path.clone()];
        // A suite that was taken out of its skill may still name its files as `evals/…`.
        if TreePath::parse(FOLDER)?.contains(path) {
            roots.push(self.folder.join_path(&path.without_first()));
        }
        let mut found = Files::new();
        for root in roots {
            for (file, node) in &self.files {
                if root.contains(file) {
                    let beneath_root = file.names().skip(root.names().count());
                    found.insert(
                        beneath_root.fold(path.clone(), |path, name| path.join(&name)),
                        *node,
                    );
                }
            }
            if !found.is_empty() {
                break;
            }
        }
        Ok(found)
    }
}

/// Collects cases, and says in an error which one it is about.
fn numbered(cases: impl Iterator<Item = Result<Case>>) -> Result<Vec<Case>> {
    let located = |(case, number): (Result<Case>, usize)| {
        case.map_err(|error| {
            Error::invalid(format!("case {number}: {error}"), error.hint()).with_source(error)
        })
    };
    cases.zip(1..).map(located).collect()
}
