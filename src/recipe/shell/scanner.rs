//! Reads enough of the shell's grammar to find where a command ends, and how each `{{name}}` in it
//! is quoted and evaluated.

use std::ops::Range;

use super::programs;
use super::programs::Evaluation;
use crate::recipe::values::{is_name, reference_at_start, references};

const MAX_DEPTH: usize = 64;

/// The operators that a file or a file descriptor follows. Each comes before its own prefixes.
const REDIRECTIONS: [&str; 6] = [">&", ">>", ">|", ">", "<&", "<"];

/// What the scanner has found in one command.
#[derive(Default)]
pub(crate) struct Scan {
    /// The length of the command in bytes, with its here-documents.
    pub(super) length: usize,
    pub(super) slots: Vec<Slot>,
    /// Changes to the text around the slots, without which a variable would not expand there.
    pub(super) edits: Vec<Replacement>,
    /// Whether the command does arithmetic or takes names of variables anywhere.
    pub(super) evaluates_subscripts: bool,
    pub(super) is_too_deep: bool,
}

/// One `{{name}}` in a command.
pub(crate) struct Slot {
    pub(super) span: Range<usize>,
    pub(super) name: String,
    pub(super) quoting: Quoting,
    pub(super) evaluation: Evaluation,
}

/// The innermost quoting around a slot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quoting {
    None,
    /// Double quotes, or the body of a here-document.
    Double,
    Single,
    /// Bash's `$'…'`.
    AnsiC,
    Arithmetic,
}

/// Scans the first command of `text`.
pub(super) fn scan(text: &str) -> Scan {
    let mut scanner = Scanner {
        text,
        position: 0,
        depth: 0,
        pending: Vec::new(),
        feeds_interpreter: false,
        scan: Scan::default(),
    };
    scanner.command_list('\n');
    if scanner.feeds_interpreter {
        scanner.mark(0..scanner.scan.slots.len(), Evaluation::Program);
    }
    Scan {
        length: scanner.position,
        ..scanner.scan
    }
}

struct Scanner<'a> {
    text: &'a str,
    position: usize,
    depth: usize,
    /// The here-documents whose bodies start after the current line.
    pending: Vec<HereDocument>,
    /// Whether a pipe or here-document leads into a program that runs its input.
    feeds_interpreter: bool,
    scan: Scan,
}

struct HereDocument {
    /// Where the delimiter stands after `<<`, with any quotes.
    span: Range<usize>,
    delimiter: String,
    is_quoted: bool,
}

/// The words of one simple command so far, without redirections.
#[derive(Default)]
struct SimpleCommand {
    words: Vec<String>,
    /// For each word, the indices of its slots.
    slots: Vec<Range<usize>>,
    has_input: bool,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn skip_char(&mut self) {
        self.position += self.peek().map_or(0, char::len_utf8);
    }

    /// Skips `prefix` if the text goes on with it, and returns whether it did.
    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.rest().starts_with(prefix);
        if is_there {
            self.position += prefix.len();
        }
        is_there
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
    }

    fn replace(&mut self, span: Range<usize>, text: &str) {
        self.scan.edits.push(Replacement {
            span,
            text: text.into(),
        });
    }

    /// Sets how these slots are evaluated, where that is not known yet.
    fn mark(&mut self, slots: Range<usize>, evaluation: Evaluation) {
        for slot in &mut self.scan.slots[slots] {
            if slot.evaluation == Evaluation::None {
                slot.evaluation = evaluation;
            }
        }
    }

    /// Scans a nested construct, unless that could overflow the stack.
    fn nested(&mut self, scan: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.scan.is_too_deep = true;
            self.position = self.text.len();
            return;
        }
        self.depth += 1;
        scan(self);
        self.depth -= 1;
    }

    /// Scans commands up to and including `closing`: a newline, `)` or a backquote.
    fn command_list(&mut self, closing: char) {
        let mut command = SimpleCommand::default();
        let mut open_parentheses = 0_usize;
        // A pattern of `case` ends with a `)` that closes nothing.
        let mut open_cases = 0_usize;
        loop {
            self.skip_blanks();
            let Some(next) = self.peek() else { break };
            if self.redirection(&mut command, closing) {
                continue;
            }
            if self.eat("((") {
                self.nested(|scanner| scanner.arithmetic('(', ')', 2));
            } else if next == '#' {
                self.position += self.rest().find('\n').unwrap_or(self.rest().len());
            } else if next == closing || "\n;&|()".contains(next) {
                let is_or = self.eat("||");
                if !is_or {
                    self.skip_char();
                }
                self.finish(std::mem::take(&mut command));
                command.has_input = next == '|' && !is_or;
                if next == '\n' {
                    self.here_document_bodies();
                }
                match next {
                    '(' => open_parentheses += 1,
                    ')' if open_parentheses > 0 => open_parentheses -= 1,
                    ')' if open_cases > 0 => {}
                    _ if next == closing => return,
                    _ => {}
                }
            } else {
                let first_slot = self.scan.slots.len();
                let start = self.position;
                self.word(closing);
                let word = self.text[start..self.position].replace(['"', '\''], "");
                if word.parse::<u8>().is_ok() && self.rest().starts_with(['<', '>']) {
                    // It is the file descriptor of a redirection, as in `2>&1`.
                    continue;
                }
                match word.as_str() {
                    "case" if command.words.is_empty() => open_cases += 1,
                    "esac" => open_cases = open_cases.saturating_sub(1),
                    _ => {}
                }
                command.words.push(word);
                command.slots.push(first_slot..self.scan.slots.len());
            }
        }
        self.finish(command);
    }

    /// Scans a redirection of `command` if one starts here, and returns whether it did.
    fn redirection(&mut self, command: &mut SimpleCommand, closing: char) -> bool {
        if self.eat("<<<") {
            command.has_input = true;
            self.skip_blanks();
            self.word(closing);
        } else if self.eat("<<-") || self.eat("<<") {
            command.has_input = true;
            self.here_document_delimiter(closing);
        } else if REDIRECTIONS.iter().any(|operator| self.eat(operator)) {
            self.skip_blanks();
            self.word(closing);
        } else {
            return false;
        }
        true
    }

    /// Notes what the program of a complete simple command does with its arguments.
    fn finish(&mut self, command: SimpleCommand) {
        for (index, slots) in command.slots.into_iter().enumerate() {
            if !slots.is_empty() {
                self.mark(slots, programs::evaluation_of(&command.words, index));
            }
        }
        self.feeds_interpreter |= command.has_input && programs::runs_its_input(&command.words);
        self.scan.evaluates_subscripts |= programs::evaluates_subscripts(&command.words);
    }

    fn word(&mut self, closing: char) {
        let start = self.position;
        while let Some(next) = self.peek() {
            if next == closing || " \t\n;&|()<>".contains(next) {
                return;
            }
            if next == '[' && self.is_at_assigned_subscript(start) {
                self.skip_char();
                self.nested(|scanner| scanner.arithmetic('[', ']', 1));
            } else {
                self.unquoted_part();
            }
        }
    }

    /// Whether the word that began at `start` has the form `name[…]=` and is at its `[`.
    fn is_at_assigned_subscript(&self, start: usize) -> bool {
        let rest_of_word = self
            .rest()
            .split(char::is_whitespace)
            .next()
            .unwrap_or_default();
        is_name(&self.text[start..self.position])
            && (rest_of_word.contains("]=") || rest_of_word.contains("]+="))
    }

    /// Scans one character, quoted string or expansion outside of quotes.
    fn unquoted_part(&mut self) {
        if self.eat("'") {
            self.single_quoted(Quoting::Single);
        } else if self.eat("$'") {
            self.single_quoted(Quoting::AnsiC);
        } else if self.eat("\"") {
            while self.peek().is_some() && !self.eat("\"") {
                self.expandable_part(Quoting::Double);
            }
        } else {
            self.expandable_part(Quoting::None);
        }
    }

    fn single_quoted(&mut self, quoting: Quoting) {
        while self.peek().is_some() && !self.eat("'") {
            if quoting == Quoting::AnsiC && self.peek() == Some('\\') {
                self.backslash(quoting);
            } else if !self.slot(quoting) {
                self.skip_char();
            }
        }
    }

    /// Scans one character or expansion in a place where `$` and backquotes are active.
    fn expandable_part(&mut self, quoting: Quoting) {
        let start = self.position;
        if self.slot(quoting) {
            return;
        }
        if self.peek() == Some('\\') {
            self.backslash(quoting);
        } else if self.eat("`") {
            self.nested(|scanner| scanner.command_list('`'));
        } else if !self.eat("$") {
            self.skip_char();
        } else if reference_at_start(self.rest()).is_some() {
            // In `${{price}}` the dollar sign is text, and must not join the variable's own.
            self.replace(start..self.position, "\\$");
        } else if self.eat("((") {
            self.nested(|scanner| scanner.arithmetic('(', ')', 2));
        } else if self.eat("[") {
            self.nested(|scanner| scanner.arithmetic('[', ']', 1));
        } else if self.eat("(") {
            self.nested(|scanner| scanner.command_list(')'));
        } else if self.eat("{") {
            self.nested(|scanner| scanner.parameter(quoting));
        } else {
            self.eat("$");
        }
    }

    /// Scans a backslash and what it escapes. One before a slot must not escape the variable.
    fn backslash(&mut self, quoting: Quoting) {
        let start = self.position;
        self.skip_char();
        if reference_at_start(self.rest()).is_none() {
            self.skip_char();
        } else if quoting == Quoting::None {
            self.replace(start..self.position, "");
        } else {
            self.replace(start..self.position, "\\\\");
        }
    }

    /// Scans a `{{name}}` if one starts here, and returns whether it did.
    fn slot(&mut self, quoting: Quoting) -> bool {
        let Some((length, name)) = reference_at_start(self.rest()) else {
            return false;
        };
        let span = self.position..self.position + length;
        self.position = span.end;
        let evaluation = Evaluation::None;
        self.scan.slots.push(Slot {
            span,
            name: name.into(),
            quoting,
            evaluation,
        });
        true
    }

    /// Scans an arithmetic expression until the `unclosed` brackets before it are closed.
    fn arithmetic(&mut self, opening: char, closing: char, mut unclosed: usize) {
        self.scan.evaluates_subscripts = true;
        let first_slot = self.scan.slots.len();
        while unclosed > 0
            && let Some(next) = self.peek()
        {
            if next == opening {
                unclosed += 1;
            } else if next == closing {
                unclosed -= 1;
            }
            self.expandable_part(Quoting::Arithmetic);
        }
        // A slot in a command substitution is an argument of that command, and may be any text.
        for slot in &mut self.scan.slots[first_slot..] {
            if slot.quoting == Quoting::Arithmetic {
                slot.evaluation = Evaluation::Arithmetic;
            }
        }
    }

    /// Scans the rest of a `${…}` that stands in `outer` quoting.
    fn parameter(&mut self, outer: Quoting) {
        self.scan.evaluates_subscripts |= self.eat("!");
        self.eat("#");
        while self
            .peek()
            .is_some_and(|c| c.is_ascii_alphanumeric() || "_@*".contains(c))
        {
            self.skip_char();
        }
        if self.eat("[") {
            self.arithmetic('[', ']', 1);
        }
        // A colon starts an offset, unless it is part of an operator such as `:-`.
        let after_colon = self.rest().strip_prefix(':');
        if after_colon.is_some_and(|rest| !rest.starts_with(['-', '=', '?', '+'])) {
            return self.arithmetic('{', '}', 1);
        }
        while self.peek().is_some() && !self.eat("}") {
            if outer == Quoting::Arithmetic {
                self.expandable_part(outer);
            } else if outer == Quoting::Double && self.peek() == Some('\'') {
                self.skip_char();
            } else {
                // Even within double quotes, a pattern needs quotes of its own to be literal.
                self.unquoted_part();
            }
        }
    }

    fn here_document_delimiter(&mut self, closing: char) {
        self.skip_blanks();
        let start = self.position;
        let slots = self.scan.slots.len();
        let edits = self.scan.edits.len();
        self.word(closing);
        // The shell expands nothing in a delimiter.
        self.scan.slots.truncate(slots);
        self.scan.edits.truncate(edits);
        let word = &self.text[start..self.position];
        let delimiter = word.replace(['"', '\'', '\\'], "");
        if !word.is_empty() {
            let is_quoted = delimiter != word;
            self.pending.push(HereDocument {
                span: start..self.position,
                delimiter,
                is_quoted,
            });
        }
    }

    fn here_document_bodies(&mut self) {
        for document in std::mem::take(&mut self.pending) {
            let terminator = self.find_terminator(&document.delimiter);
            let whole_text = self.text;
            self.text = &whole_text[..terminator.start];
            let mut delimiter = document.delimiter;
            if !document.is_quoted {
                while self.peek().is_some() {
                    self.expandable_part(Quoting::Double);
                }
            } else if references(self.rest()).next().is_some() {
                // A quoted here-document expands no variable, so it becomes an unquoted one.
                delimiter = format!(
                    "SKILLSTOW_END_{:.16}",
                    blake3::hash(self.rest().as_bytes()).to_hex()
                );
                self.replace(document.span, &delimiter);
                self.escape_body();
            }
            self.text = whole_text;
            self.position = terminator.end;
            if !terminator.is_empty() {
                self.replace(terminator, &delimiter);
            }
            self.eat("\n");
        }
    }

    /// Finds the line that ends a here-document. An indented one counts if there is no exact one.
    fn find_terminator(&self, delimiter: &str) -> Range<usize> {
        let mut indented = None;
        let mut start = self.position;
        for line in self.rest().split('\n') {
            let span = start..start + line.len();
            start = span.end + 1;
            if line.trim_start_matches('\t') == delimiter {
                return span;
            }
            if line.trim() == delimiter && indented.is_none() {
                indented = Some(span);
            }
        }
        indented.unwrap_or(self.text.len()..self.text.len())
    }

    /// Escapes all that an unquoted here-document would expand, apart from the slots.
    fn escape_body(&mut self) {
        while let Some(next) = self.peek() {
            if self.slot(Quoting::Double) {
                continue;
            }
            if "\\$`".contains(next) {
                self.replace(self.position..self.position, "\\");
            }
            self.skip_char();
        }
    }
}

/// New text for one part of a command.
#[derive(Clone)]
pub(crate) struct Replacement {
    pub(crate) span: Range<usize>,
    pub(crate) text: String,
}
