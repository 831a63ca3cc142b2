//! `skill_search` and `skill_read`.

use std::io::Write as _;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, MetaObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::home::Home;
use crate::serve::audience::Audience;
use crate::serve::offers::{offer_skill, read_offered_file};
use crate::serve::turn::run::serve_turn;
use crate::serve::turn::types::TurnOptions;
use crate::util::error::{Error, ErrorKind, Result};

const SEARCH: &str = "skill_search";

const READ: &str = "skill_read";

/// Bytes of a file. Claude Code warns at 10,000 tokens of a tool's output.
const PAGE: usize = 36_000;

const LISTED_FILES: usize = 200;

type Handler = fn(&Home, &Audience, &JsonObject) -> Result<String>;

fn object(value: Value) -> JsonObject {
    if let Value::Object(keys) = value { keys } else { JsonObject::new() }
}

pub(super) fn all() -> Vec<Tool> {
    let tool = |name, description, properties: Value, required: &str| {
        let schema = json!({"type": "object", "properties": properties, "required": [required], "additionalProperties": false});
        Tool::new(name, description, object(schema))
            .annotate(ToolAnnotations::new().read_only(true))
    };
    let search = tool(
        SEARCH,
        "Finds up to two skills that fit a task, and returns their instructions. Use it before work with a particular tool, format or procedure. It returns none if none fits.",
        json!({"query": {"type": "string", "description": "The task in plain words, with the tools and formats involved"}}),
        "query",
    );
    let read = tool(
        READ,
        "Reads a text file of a skill in the user's library. Without a path, it returns SKILL.md and the names of the other files.",
        json!({
            "skill": {"type": "string", "description": "The skill's id"},
            "path": {"type": "string", "description": "From the skill's folder, such as references/api.md"},
            "offset": {"type": "integer", "minimum": 0, "description": "The byte to go on from, in a long file"},
        }),
        "skill",
    );
    // Claude Code would otherwise hide it behind its own search for tools.
    vec![search.with_meta(MetaObject::from(object(json!({"anthropic/alwaysLoad": true})))), read]
}

pub(super) fn find(name: &str) -> Option<Handler> {
    [(SEARCH, search as Handler), (READ, read)]
        .into_iter()
        .find_map(|(known, handler)| (known == name).then_some(handler))
}

pub(super) fn result(outcome: Result<String>) -> CallToolResult {
    match outcome {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
        Err(error) => CallToolResult::error(vec![ContentBlock::text(error.with_next_step())]),
    }
}

fn text<'a>(arguments: &'a JsonObject, key: &str) -> Result<&'a str> {
    arguments.get(key).and_then(Value::as_str).ok_or_else(|| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("`{key}` must be a string"),
            "call the tool again with it",
        )
    })
}

/// A search that fails is no error of the agent's, which should simply go on.
fn search(home: &Home, audience: &Audience, arguments: &JsonObject) -> Result<String> {
    let options = TurnOptions { audience: audience.clone(), ..TurnOptions::default() };
    Ok(match serve_turn(home, text(arguments, "query")?, &options) {
        Ok(turn) => {
            // Agents keep a server's standard error as its log.
            turn.warnings.iter().for_each(|warning| {
                _ = writeln!(std::io::stderr(), "warning: {}", warning.message.escape_debug())
            });
            Some(turn.text)
                .filter(|text| !text.is_empty())
                .unwrap_or_else(|| "No skill fits that. Go on without one.".into())
        }
        Err(error) => format!("The skills could not be searched ({error}). Go on without one."),
    })
}

fn read(home: &Home, audience: &Audience, arguments: &JsonObject) -> Result<String> {
    let skill = offer_skill(home, audience, &text(arguments, "skill")?.parse()?)?;
    let path = arguments
        .get("path")
        .filter(|path| !path.is_null())
        .map(|_| text(arguments, "path"))
        .transpose()?;
    let names = || {
        skill
            .files
            .iter()
            .take(LISTED_FILES)
            .map(|file| file.path.to_string())
            .collect::<Vec<_>>()
            .join(", ")
    };
    let is_meant = |name: String| {
        path.map_or(name.eq_ignore_ascii_case("SKILL.md"), |path| {
            name == path.trim_start_matches("./")
        })
    };
    let file =
        skill.files.iter().find(|file| is_meant(file.path.to_string())).ok_or_else(|| {
            Error::new(
                ErrorKind::NotFound,
                format!("`{}` has no such file", skill.id),
                format!("it has {}", names()),
            )
        })?;
    let bytes = read_offered_file(home, file)?;
    if bytes.contains(&0) {
        return Err(Error::new(
            ErrorKind::InvalidInput,
            format!("`{}` is not text", file.path),
            "use it from the folder that skill_search names",
        ));
    }
    let whole = String::from_utf8_lossy(&bytes);
    let boundary =
        |at: usize| (at..whole.len()).find(|at| whole.is_char_boundary(*at)).unwrap_or(whole.len());
    let start = boundary(arguments.get("offset").and_then(Value::as_u64).unwrap_or(0) as usize);
    let end = boundary(start + PAGE);
    let ending = match path {
        _ if end < whole.len() => format!("\n\n[The file goes on at offset {end}.]"),
        None => format!("\n\n[Its files: {}]", names()),
        Some(_) => String::new(),
    };
    Ok(format!("{}{ending}", &whole[start..end]))
}
