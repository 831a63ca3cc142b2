//! Adds our entry to an agent's configuration file, or removes it, and keeps all else as it is.

use std::path::Path;

use itertools::Itertools as _;
use serde_json::{Value, json};
use toml_edit::{Array, DocumentMut, Item};

use crate::platform::command_line::{UnquotableWord, join_command};
use crate::util::encoding::{split_bom, with_line_ends_of, without_bom};
use crate::util::error::{Error, Result};
use crate::util::jsonc::{JsonFile, JsonPath, malformed};
use crate::util::toml;

/// The name of our program, and of our MCP server.
pub(super) const NAME: &str = "skillstow";

/// The variable with the key for a model's endpoint.
pub(super) const KEY_VARIABLE: &str = "SKILLSTOW_API_KEY";
/// The variables that choose the home and hold the key. Codex gives a server only those that it names.
const PASSED_VARIABLES: [&str; 3] = [KEY_VARIABLE, "SKILLSTOW_HOME", "XDG_DATA_HOME"];

/// Whether a hook is a plain call of ours. One that a person has wrapped in more is theirs.
fn is_ours(hook: &Value) -> bool {
    let command = hook["command"].as_str().unwrap_or_default();
    let words = shlex::split(command).unwrap_or_default();
    let is_as_we_write_it = join_command(&words).is_ok_and(|line| line == command);
    let is_plain =
        is_as_we_write_it || !command.contains(['|', '&', ';', '<', '>', '`', '$', '\n']);
    // A downloaded program may have its version in its name.
    let is_our_program = |program: &str| {
        program
            .rsplit('/')
            .next()
            .is_some_and(|name| name.starts_with(NAME))
    };
    is_plain
        && matches!(&words[..], [program, verb, ..] if is_our_program(program) && verb == "hook")
}

fn hook_line(words: &[String]) -> Result<String> {
    join_command(words).map_err(|UnquotableWord(word)| {
        Error::invalid(
            format!("the shell that runs hooks would misread `{word}`"),
            "use `--mode mcp`, which needs no shell; or, if that is skillstow's own path, put its \
             folder on `PATH`",
        )
    })
}

/// Sets the keys of our server in the object under `table`, or with `None` removes the server.
pub(super) fn edit_json_servers(
    mut file: JsonFile<'_>,
    table: &[&str],
    entry: Option<Vec<(&str, Value)>>,
) -> Result<String> {
    let server = JsonPath::of(table).key(NAME);
    let Some(entry) = entry else {
        file.remove(&server);
        return file.into_text();
    };
    // The server's other keys are the user's, and so are the variables that it has.
    for (key, value) in entry {
        let Value::Object(variables) = &value else {
            file.set(&server.key(key), &value)?;
            continue;
        };
        for (name, value) in variables {
            let variable = server.key(key).key(name);
            if file.get(&variable).is_none() {
                file.set(&variable, value)?;
            }
        }
    }
    file.into_text()
}

/// Leaves exactly one hook of ours for `event`, which runs `command`, or with `None` leaves none.
pub(super) fn edit_hooks(
    path: &Path,
    text: &str,
    event: &str,
    timeout: u32,
    command: Option<&[String]>,
) -> Result<String> {
    let mut file = JsonFile::parse(path, text)?;
    let groups = JsonPath::of(&["hooks", event]);
    let mut ours = Vec::new();
    for group in 0..file.elements(&groups).len() {
        let hooks = file.elements(&groups.index(group).key("hooks"));
        ours.extend(hooks.iter().positions(is_ours).map(|hook| (group, hook)));
    }

    if let Some(command) = command {
        let line = hook_line(command)?;
        if ours.is_empty() {
            let hook = json!({"type": "command", "command": line, "timeout": timeout});
            file.push(&groups, &json!({"hooks": [hook]}))?;
        } else {
            let (group, hook) = ours.remove(0);
            let hook = groups.index(group).key("hooks").index(hook);
            file.set(&hook.key("command"), &line.into())?;
        }
    }
    // The last goes first, so that the indexes of the others hold.
    for (group, hook) in ours.into_iter().rev() {
        let hooks = groups.index(group).key("hooks");
        if file.elements(&hooks).len() == 1 {
            file.remove(&groups.index(group));
        } else {
            file.remove(&hooks.index(hook));
        }
    }
    file.into_text()
}

/// Sets our server in Codex's TOML, or with `None` removes it.
pub(super) fn edit_toml_servers(
    path: &Path,
    text: &str,
    command: Option<&[String]>,
) -> Result<String> {
    const TABLE: &str = "mcp_servers";

    let mut document = toml::parse(text).map_err(|error| malformed(path, error))?;
    let unchanged = document.to_string();
    let not_a_table = |key| malformed(path, format_args!("its `{key}` is not a table"));
    let servers = toml::table_at(&mut document, &[TABLE]).ok_or_else(|| not_a_table(TABLE))?;
    if let Some([program, arguments @ ..]) = command {
        if !servers.contains_key(NAME) {
            servers.insert(NAME, toml_edit::table());
        }
        let server = servers
            .get_mut(NAME)
            .and_then(Item::as_table_like_mut)
            .ok_or_else(|| not_a_table(NAME))?;
        toml::set(server, "command", program.into());
        toml::set(server, "args", Array::from_iter(arguments).into());
        let passed = server
            .entry("env_vars")
            .or_insert(toml_edit::value(Array::new()));
        if let Some(passed) = passed.as_array_mut() {
            for name in PASSED_VARIABLES {
                if passed.iter().all(|known| known.as_str() != Some(name)) {
                    passed.push(name);
                }
            }
        }
    } else if let Some(Item::Table(server)) = servers.remove(NAME) {
        keep_comments_above(&server, &mut document);
    }

    let edited = document.to_string();
    if edited == unchanged {
        return Ok(text.into());
    }
    if edited.is_empty() {
        return Ok(edited);
    }
    // Parsing has dropped the byte-order mark and the carriage returns.
    let (bom, _) = split_bom(text);
    Ok(format!(
        "{bom}{}",
        with_line_ends_of(text, without_bom(&edited))
    ))
}

/// Moves the comments above a removed table to the end of the document, since they may be about
/// anything.
fn keep_comments_above(removed: &toml_edit::Table, document: &mut DocumentMut) {
    let above = removed
        .decor()
        .prefix()
        .and_then(|prefix| prefix.as_str())
        .unwrap_or_default();
    if above.contains('#') {
        let trailing = document.trailing().as_str().unwrap_or_default();
        document.set_trailing(format!("{}\n{trailing}", above.trim_end()));
    }
}
