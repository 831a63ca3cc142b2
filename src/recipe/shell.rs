//! Just enough of the shell's quoting to tell where a command ends, and to keep a value from becoming code.

use std::collections::BTreeMap;

use super::values::{is_name, references};

const VARIABLE: &str = "SKILLSTOW_ARGUMENT_";

/// What encloses the end of the text so far.
#[derive(Default)]
struct Quoting {
    /// The characters that would close each level.
    open: Vec<char>,
    is_escaped: bool,
    is_comment: bool,
    last: Option<char>,
}

impl Quoting {
    fn read(&mut self, text: &str) {
        for c in text.chars() {
            let (inner, last) = (self.open.last().copied(), self.last.replace(c));
            match (inner, c) {
                _ if std::mem::take(&mut self.is_escaped) => {}
                _ if self.is_comment => self.is_comment = c != '\n',
                (Some(closing), _) if c == closing => _ = self.open.pop(),
                (Some('\''), _) => {}
                (_, '\\') => self.is_escaped = true,
                (_, '(') if last == Some('$') || inner == Some(')') => self.open.push(')'),
                (Some('"'), _) => {}
                (_, '\'' | '"') => self.open.push(c),
                (_, '#') => self.is_comment = last.is_none_or(char::is_whitespace),
                _ => {}
            }
        }
    }
}

/// A command is a line, and goes on past an open quote or a backslash, and through a here-document.
pub(super) fn commands<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<String> {
    let (mut commands, mut quoting, mut goes_on) =
        (Vec::<String>::new(), Quoting::default(), false);
    let mut terminator = None;
    for line in lines {
        match commands.last_mut().filter(|_| goes_on) {
            Some(command) => command.extend(["\n", line]),
            None => commands.push(line.into()),
        }
        if terminator.is_some() {
            terminator.take_if(|word| *word == line);
        } else {
            quoting.read(line);
            let word = line
                .rsplit_once("<<")
                .filter(|(start, _)| !start.ends_with('<'))
                .and_then(|(_, rest)| rest.trim_start_matches('-').split_whitespace().next());
            terminator = word
                .map(|word| word.trim_matches(['"', '\'']))
                .filter(|word| is_name(word) && quoting.open.is_empty() && !quoting.is_comment);
        }
        goes_on = terminator.is_some() || quoting.is_escaped || !quoting.open.is_empty();
        quoting.read("\n");
    }
    commands.retain(|command| !command.starts_with('#'));
    commands
}

/// The command with a variable in place of each `{{name}}`, and those variables. So no value is ever
/// parsed by the shell, or shows in its arguments.
pub(super) fn with_variables(
    command: &str,
    values: &BTreeMap<String, String>,
) -> (String, Vec<(String, String)>) {
    let (mut script, mut variables, mut quoting, mut done) =
        (String::new(), Vec::new(), Quoting::default(), 0);
    for (span, name) in references(command) {
        quoting.read(&command[done..span.start]);
        let variable = format!("{VARIABLE}{name}");
        let [before, after] = match quoting.open.last() {
            Some('"') => ["", ""],
            Some('\'') => ["'\"", "\"'"],
            _ => ["\"", "\""],
        };
        script.extend([&command[done..span.start], before, "${", &variable, "}", after]);
        variables.extend(values.get(name).map(|value| (variable, value.clone())));
        (done, quoting.last) = (span.end, Some('}'));
    }
    (script + &command[done..], variables)
}
