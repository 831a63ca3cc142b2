//! Splits an `nc:run` block into commands, and hands values to them.
//!
//! A value never appears in a script. Each `{{name}}` becomes a reference to an environment
//! variable, quoted to suit its place, so the shell does not parse the value and `ps` does not show
//! it. Where a program evaluates text even after it is expanded, as arithmetic and `eval` do, a
//! value that could act as code there is refused.

mod programs;
mod scanner;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use programs::Evaluation;
use scanner::{Quoting, Replacement, Scan, Slot};

use super::error::invalid_skill;
use crate::util::error::{Error, Result};

const VARIABLE_PREFIX: &str = "SKILLSTOW_ARGUMENT_";

/// A command that is ready for `bash -c`.
pub(crate) struct Script {
    pub(super) text: String,
    /// The environment variables that carry its values.
    pub(super) variables: BTreeMap<String, String>,
}

/// Splits the lines of a block into commands. A command is one line, and continues past an open
/// quote or a backslash, and through its here-documents.
pub(crate) fn commands(lines: &[&str]) -> Vec<String> {
    let first = lines
        .iter()
        .find(|line| !line.trim().is_empty())
        .copied()
        .unwrap_or_default();
    let indent = &first[..first.len() - first.trim_start().len()];
    let mut block = String::new();
    for line in lines {
        let line = line.strip_prefix(indent).unwrap_or(line);
        // Nobody can see a space after a backslash, so the line is taken to continue.
        let continues = line.trim_end().ends_with('\\');
        block.push_str(if continues { line.trim_end() } else { line });
        block.push('\n');
    }

    let mut commands = Vec::new();
    let mut rest = block.trim_start();
    while !rest.is_empty() {
        let (command, after) = rest.split_at(scanner::scan(rest).length);
        if !command.starts_with('#') {
            commands.push(command.trim_end().to_owned());
        }
        rest = after.trim_start();
    }
    commands
}

/// Turns a command into a script that reads each `{{name}}` from a variable. Fails if a value could
/// be evaluated as code where it is used. No error repeats a value.
pub(crate) fn script(command: &str, values: &BTreeMap<String, String>) -> Result<Script> {
    let scan = scanner::scan(command);
    if scan.is_too_deep {
        return Err(invalid_skill("its command is nested too deeply"));
    }
    let mut variables = BTreeMap::new();
    let mut edits = scan.edits.clone();
    for slot in &scan.slots {
        let variable = format!("{VARIABLE_PREFIX}{}", slot.name);
        edits.push(Replacement {
            span: slot.span.clone(),
            text: expansion(slot, &variable),
        });
        if let Some(value) = values.get(&slot.name) {
            check_value(&scan, slot, value)?;

            variables.insert(variable, value.clone());
        }
    }

    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut text = String::new();
    let mut copied = 0;
    for edit in edits {
        text.push_str(command.get(copied..edit.span.start).unwrap_or_default());
        text.push_str(&edit.text);
        copied = edit.span.end;
    }
    text.push_str(&command[copied..]);
    Ok(Script { text, variables })
}

/// Returns the shell text that expands to exactly `variable` in the place of `slot`.
fn expansion(slot: &Slot, variable: &str) -> String {
    match slot.quoting {
        Quoting::None => format!("\"${{{variable}}}\""),
        Quoting::Double | Quoting::Arithmetic => format!("${{{variable}}}"),
        Quoting::Single => format!("'\"${{{variable}}}\"'"),
        Quoting::AnsiC => format!("'\"${{{variable}}}\"$'"),
    }
}

/// Fails if `value` could act as code in the place of `slot`.
fn check_value(scan: &Scan, slot: &Slot, value: &str) -> Result<()> {
    let name = &slot.name;
    match slot.evaluation {
        Evaluation::Arithmetic if !is_integer(value) => Err(Error::invalid(
            format!("the value `{name}` is used in arithmetic, and is not a whole number"),
            "give a decimal number with no leading zero",
        )),
        Evaluation::Program if !is_inert(value) => Err(Error::invalid(
            format!(
                "the value `{name}` is written into the text of a program, where its special \
                 characters would be code"
            ),
            "give a value of letters, digits, spaces and `_@%+=:,./-`, or have the skill pass it \
             as an argument",
        )),
        // The value may reach the arithmetic through a variable, as in `n={{v}}; echo $((n + 1))`.
        _ if scan.evaluates_subscripts && has_active_subscript(value) => Err(Error::invalid(
            format!("the value `{name}` has an array subscript, which this command could run"),
            "give a value with no `$`, `(` or backquote after a `[`",
        )),
        _ => Ok(()),
    }
}

/// Whether `value` is a decimal whole number. A leading zero is refused because the shell would
/// read the number as octal.
fn is_integer(value: &str) -> bool {
    value
        .parse::<i64>()
        .is_ok_and(|number| number.to_string() == value)
}

/// Whether `value` can neither end a string nor start a command in a shell or scripting language.
fn is_inert(value: &str) -> bool {
    value
        .chars()
        .all(|c| c.is_alphanumeric() || " _@%+=:,./-".contains(c))
}

/// Whether `value` has the form `a[$(command)]`, which bash runs when it evaluates a variable.
fn has_active_subscript(value: &str) -> bool {
    value
        .split_once('[')
        .is_some_and(|(_, subscript)| subscript.contains(['$', '`', '(']))
}
