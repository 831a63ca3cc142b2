//! Splits shell text into pipelines, commands and words.
//!
//! Skills hold fragments with prompts, placeholders and prose in them, which a parser for whole
//! scripts would refuse. This one takes any text, and reads each byte once.

use std::ops::Range;

/// How deeply substitutions may nest. Deeper ones are read as plain text.
const MAX_DEPTH: usize = 8;

/// Commands that are joined by `|`.
pub(super) struct Pipeline {
    /// Where the first command begins in the text.
    pub(super) offset: usize,
    pub(super) commands: Vec<Command>,
    /// How many groups, such as `( … )` or `{ …; }`, enclose it.
    pub(super) group_depth: usize,
    /// Whether it gets what a group prints. The group's end then stands as the command `cat`.
    pub(super) ends_group: bool,
}

#[derive(Default)]
pub(super) struct Command {
    pub(super) words: Vec<Word>,
    /// The files after `<`.
    pub(super) inputs: Vec<Word>,
    /// The files after `>` and `>>`.
    pub(super) outputs: Vec<Word>,
    /// The text after `<<<`, or of a here-document.
    pub(super) given_text: Option<Word>,
}

#[derive(Default)]
pub(super) struct Word {
    /// The word without its quotes and substitutions. Variables stay as they are written.
    pub(super) text: String,
    /// The commands in its `$(…)`, `<(…)` and backticks.
    pub(super) substitutions: Vec<Pipeline>,
}

impl Word {
    fn is_literally(&self, text: &str) -> bool {
        self.text == text && self.substitutions.is_empty()
    }
}

pub(super) fn parse(text: &[u8]) -> Vec<Pipeline> {
    let mut parser = Parser {
        text,
        at: 0,
        depth: 0,
        after_documents: None,
    };
    parser.pipelines(None)
}

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    /// If the current line has a here-document: where the line ends, and where the text goes on.
    after_documents: Option<Range<usize>>,
}

impl Parser<'_> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let is_there = self.text[self.at..].starts_with(prefix.as_bytes());
        if is_there {
            self.at += prefix.len();
        }
        is_there
    }

    fn end_of_line(&self, from: usize) -> usize {
        memchr::memchr(b'\n', &self.text[from..]).map_or(self.text.len(), |end| from + end)
    }

    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat_continuation() {}
    }

    fn eat_continuation(&mut self) -> bool {
        self.eat("\\\n") || self.eat("\\\r\n")
    }

    /// Reads up to the byte `closer`, and takes that too.
    fn pipelines(&mut self, closer: Option<u8>) -> Vec<Pipeline> {
        let mut pipelines = Vec::new();
        let mut group_depth = 0_usize;
        let mut open_parentheses = 0_usize;
        let mut follows_parenthesis = false;
        loop {
            self.skip_blanks();
            let offset = self.at;
            let mut commands = vec![self.command(closer)];
            while !self.text[self.at..].starts_with(b"||") && (self.eat("|&") || self.eat("|")) {
                while self.after_documents.is_none() && (self.eat("\n") || self.eat("\r\n")) {}
                commands.push(self.command(closer));
            }
            let words = &commands[0].words[..];
            let is_closing_brace = matches!(words, [word] if word.is_literally("}"));
            let ends_group = is_closing_brace || follows_parenthesis && words.is_empty();
            if is_closing_brace {
                group_depth = group_depth.saturating_sub(1);
            } else if words.first().is_some_and(|word| word.is_literally("{")) {
                group_depth += 1;
            }
            if ends_group {
                commands[0].words = vec![Word {
                    text: "cat".into(),
                    substitutions: Vec::new(),
                }];
            }
            if self.at > offset || ends_group {
                pipelines.push(Pipeline {
                    offset,
                    commands,
                    group_depth,
                    ends_group,
                });
            }

            let Some(separator) = self.peek() else {
                return pipelines;
            };
            if !self.eat("||") {
                self.at += 1;
            }
            if separator == b'\n'
                && let Some(documents) = self.after_documents.take()
            {
                self.at = self.at.max(documents.end);
            }
            if separator == b'(' {
                open_parentheses += 1;
                group_depth += 1;
            } else if separator == b')' && open_parentheses > 0 {
                open_parentheses -= 1;
                group_depth = group_depth.saturating_sub(1);
            } else if Some(separator) == closer {
                return pipelines;
            }
            follows_parenthesis = separator == b')';
        }
    }

    fn command(&mut self, closer: Option<u8>) -> Command {
        let mut command = Command::default();
        loop {
            self.skip_blanks();
            let rest = &self.text[self.at..];
            match rest {
                [b'<' | b'>', b'(', ..] => command.words.push(self.word(closer)),
                [b'<', b'<', b'<', ..] => command.given_text = Some(self.operand(3, closer)),
                [b'<', b'<', ..] => command.given_text = Some(self.here_document(closer)),
                [b'<', b'>' | b'&', ..] => command.inputs.push(self.operand(2, closer)),
                [b'<', ..] => command.inputs.push(self.operand(1, closer)),
                [b'>', b'>' | b'&', ..] | [b'&', b'>', ..] => {
                    command.outputs.push(self.operand(2, closer));
                }
                [b'>', ..] => command.outputs.push(self.operand(1, closer)),
                // This is the number of a file descriptor.
                [b'0'..=b'9', b'<' | b'>', ..] => self.at += 1,
                [b'#', ..] => self.at = self.end_of_line(self.at),
                [] | [b'\n' | b';' | b'&' | b'|' | b'(' | b')', ..] => return command,
                [byte, ..] if Some(*byte) == closer => return command,
                _ => command.words.push(self.word(closer)),
            }
        }
    }

    /// Skips an operator of that `length`, and reads the word after it.
    fn operand(&mut self, length: usize, closer: Option<u8>) -> Word {
        self.at += length;
        self.skip_blanks();
        self.word(closer)
    }

    fn here_document(&mut self, closer: Option<u8>) -> Word {
        let delimiter = self.operand(2, closer).text;
        let delimiter = delimiter.trim_start_matches('-').as_bytes();
        let known = self.after_documents.take().unwrap_or_else(|| {
            let end = self.end_of_line(self.at);
            end..self.text.len().min(end + 1)
        });
        let mut body = Vec::new();
        let mut next = known.end;
        for line in self.text[known.end..].split_inclusive(|byte| *byte == b'\n') {
            next += line.len();
            if line.trim_ascii() == delimiter {
                break;
            }
            body.extend_from_slice(line);
        }
        self.after_documents = Some(known.start..next);
        Word {
            text: String::from_utf8_lossy(&body).into_owned(),
            substitutions: Vec::new(),
        }
    }

    fn word(&mut self, closer: Option<u8>) -> Word {
        let start = self.at;
        let mut text = Vec::new();
        let mut substitutions = Vec::new();
        let mut quote = None;
        while let Some(byte) = self.peek() {
            let rest = &self.text[self.at..];
            let opens_process = self.at == start && matches!(rest, [b'<' | b'>', b'(', ..]);
            let may_nest = self.depth < MAX_DEPTH;
            if quote == Some(byte) {
                quote = None;
            } else if quote == Some(b'\'') {
                text.push(byte);
            } else if Some(byte) == closer && (quote.is_none() || byte == b'`') {
                break;
            } else if opens_process || rest.starts_with(b"$(") {
                self.at += 2;
                if may_nest {
                    substitutions.extend(self.nested(b')'));
                }
                continue;
            } else if byte == b'`' && may_nest {
                self.at += 1;
                substitutions.extend(self.nested(b'`'));
                continue;
            } else if self.eat_continuation() {
                continue;
            } else if let [b'\\', escaped, ..] = rest {
                // Before any other character, it is part of an escape such as `\x41`, or of a path.
                if !escaped.is_ascii_punctuation() && *escaped != b' ' {
                    text.push(byte);
                }
                text.push(*escaped);
                self.at += 1;
            } else if quote.is_some() {
                text.push(byte);
            } else if matches!(byte, b'\'' | b'"') {
                quote = Some(byte);
            } else if b" \t\r\n;&|()<>".contains(&byte) {
                break;
            } else {
                text.push(byte);
            }
            self.at += 1;
        }
        Word {
            text: String::from_utf8_lossy(&text).into_owned(),
            substitutions,
        }
    }

    fn nested(&mut self, closer: u8) -> Vec<Pipeline> {
        self.depth += 1;
        let pipelines = self.pipelines(Some(closer));
        self.depth -= 1;
        pipelines
    }
}
