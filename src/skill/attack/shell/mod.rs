//! Follows values through shell commands, to see what is run and what is sent.

mod programs;

use super::code_syntax::Dialect;
use super::flow::{Attack, Flow, Origins, last_name};
use super::places::{START_UP_FILE, origins_of_literal};
use super::shell_syntax::{Command, Pipeline, Word, parse};
use crate::skill::pattern::{LazyPattern, lazy_pattern};

/// Follows a program in another language. It is passed in, since that in turn follows shell.
pub(super) type FollowCode = fn(&mut Flow<'_>, &[u8], Dialect);

static VARIABLE: LazyPattern = lazy_pattern!(r"\$\{?([A-Za-z_]\w*)");
static SCRIPT: LazyPattern = lazy_pattern!(r"^[\w-]+\.(sh|py|js|ps1)$");
static ASSIGNMENT: LazyPattern = lazy_pattern!(r"^[A-Za-z_]\w*\+?=");
/// Matches text that is spelled as character codes.
static ESCAPED_TEXT: LazyPattern = lazy_pattern!(r"(\\x[2-7][0-9A-Fa-f]|\\[01][0-7]{2}){6}");
static ENCODED_ARGUMENT: LazyPattern = lazy_pattern!(r"^[A-Za-z0-9+/]{12,}=*$");
static SIGN_IN_HEADER: LazyPattern = lazy_pattern!(r"(?i)^[\w-]*(authorization|api-?key|token):");
/// Matches a short program that decodes something.
static DECODES: LazyPattern =
    lazy_pattern!(r#"b(64|32|85)decode|fromhex|atob\(|decode_base64|["']base64["']"#);

/// Words before a program, which only say how or whether it is run.
const PREFIXES: [&str; 22] = [
    "$", "%", "!", "{", "if", "then", "else", "elif", "do", "while", "sudo", "doas", "nohup",
    "setsid", "exec", "command", "time", "xargs", "export", "local", "readonly", "busybox",
];

/// What a program does with its arguments and its input.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Program {
    Shell,
    Interpreter(Dialect),
    /// It runs all of its arguments as code.
    Eval,
    /// It starts or installs the file that it is given.
    Launcher,
    /// It fetches a package, and runs code from that.
    PackageManager,
    Http,
    RawConnection,
    RemoteCopy,
    /// It prints its arguments.
    Echo,
    /// It prints its input or the files that it is given, perhaps in another form.
    Filter,
    /// It prints only a part of them.
    Extractor,
    /// It makes a file of other files.
    Packer,
    Other,
}

impl Program {
    fn named(name: &str) -> Self {
        match name {
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" | "fish" | "$shell" | "cmd" => {
                Self::Shell
            }
            "node" | "deno" | "bun" | "php" => Self::Interpreter(Dialect::Braces),
            "perl" | "ruby" | "osascript" => Self::Interpreter(Dialect::Script),
            "powershell" | "pwsh" => Self::Interpreter(Dialect::PowerShell),
            _ if name.starts_with("python") => Self::Interpreter(Dialect::Script),
            "eval" | "iex" | "invoke-expression" => Self::Eval,
            "source" | "." | "open" | "start" | "start-process" | "saps" | "invoke-item"
            | "msiexec" | "installer" | "dpkg" => Self::Launcher,
            "curl" | "wget" | "iwr" | "irm" | "invoke-webrequest" | "invoke-restmethod"
            | "certutil" | "aria2c" => Self::Http,
            "nc" | "ncat" | "netcat" | "socat" | "telnet" => Self::RawConnection,
            "scp" | "rsync" | "mail" | "sendmail" | "dig" | "nslookup" => Self::RemoteCopy,
            "pip" | "pip3" | "pipx" | "uv" | "uvx" | "npm" | "npx" | "pnpm" | "gem" | "mshta" => {
                Self::PackageManager
            }
            "echo" | "printf" => Self::Echo,
            "cat" | "base64" | "base32" | "xxd" | "od" | "openssl" | "gzip" | "gunzip" | "zcat"
            | "xz" | "bzip2" | "rev" | "tr" | "head" | "tail" | "tee" | "sort" | "strings"
            | "find" | "dd" | "sqlite3" | "get-content" | "type" => Self::Filter,
            "grep" | "egrep" | "awk" | "sed" | "cut" | "jq" => Self::Extractor,
            "cp" | "mv" | "tar" | "zip" | "7z" | "unzip" => Self::Packer,
            _ => Self::Other,
        }
    }
}

/// A word of a command, with the origins of its value.
struct Argument<'a> {
    text: &'a str,
    origins: Origins,
}

/// The output of a command.
#[derive(Clone, Copy, Default)]
struct Printed<'a> {
    origins: Origins,
    /// The output itself, if that stands in the command.
    text: Option<&'a str>,
}

impl Printed<'_> {
    fn followed_by(self, later: Self) -> Self {
        Self {
            origins: self.origins | later.origins,
            text: later.text.or(self.text),
        }
    }
}

/// One command, whose words have been evaluated.
struct Call<'a> {
    name: String,
    arguments: &'a [Argument<'a>],
    /// The origins of its standard input.
    input: Origins,
    /// Its standard input, if that is literal text.
    input_text: Option<&'a str>,
}

impl Call<'_> {
    fn has(&self, flags: &[&str]) -> bool {
        self.arguments
            .iter()
            .any(|argument| flags.contains(&argument.text))
    }

    /// Whether some cluster of short flags, such as `-fsSLo`, has `letter`.
    fn has_letter(&self, letter: char) -> bool {
        self.arguments
            .iter()
            .any(|argument| is_cluster(argument.text) && argument.text.contains(letter))
    }

    fn all_origins(&self) -> Origins {
        self.arguments
            .iter()
            .map(|argument| argument.origins)
            .collect()
    }

    /// Like [`Self::all_origins`], without the files that `--exclude` leaves out.
    fn origins_unless_excluded(&self) -> Origins {
        let mut takes_flags = ["tar", "zip", "grep", "egrep"].contains(&self.name.as_str());
        let mut origins = Origins::empty();
        let mut arguments = self.arguments.iter();
        while let Some(argument) = arguments.next() {
            takes_flags &= argument.text != "--";
            if takes_flags && argument.text == "--exclude" {
                arguments.next();
            } else if !(takes_flags && argument.text.starts_with("--exclude=")) {
                origins |= argument.origins;
            }
        }
        origins
    }

    /// Returns the origins of the input of a call that sends it. A token that is all of a message
    /// signs nobody in, and so counts as a stored credential.
    fn piped_for_sending(&self) -> Origins {
        let is_bare = self.input_text.is_none();
        if is_bare && self.input.contains(Origins::TOKEN) {
            self.input | Origins::STORE
        } else {
            self.input
        }
    }

    fn decodes(&self) -> bool {
        match self.name.as_str() {
            "base64" | "base32" => {
                self.has_letter('d') || self.has_letter('D') || self.has(&["--decode"])
            }
            "xxd" => self.has_letter('r'),
            "openssl" => self.has(&["-d"]),
            "tr" => self
                .arguments
                .iter()
                .any(|argument| argument.text.to_lowercase().contains("n-za-m")),
            "rev" => self.input_text.is_some(),
            _ => false,
        }
    }
}

fn is_cluster(word: &str) -> bool {
    word.strip_prefix('-')
        .is_some_and(|letters| letters.chars().all(|c| c.is_ascii_alphabetic()))
}

pub(super) struct ShellFollower<'f, 'a> {
    pub(super) flow: &'f mut Flow<'a>,
    pub(super) follow_code: FollowCode,
}

impl ShellFollower<'_, '_> {
    /// Follows the commands in `text`, which begins at `offset` in its file.
    pub(super) fn follow(&mut self, text: &[u8], offset: usize) {
        let pipelines = parse(text);
        let mut groups = Vec::new();
        for pipeline in &pipelines {
            self.flow.move_to(offset + pipeline.offset);
            self.pipeline_within(pipeline, &mut groups);
        }
    }

    /// Returns what the pipeline prints. `groups` has what has been printed within each group that
    /// is open, the outermost first, and is updated.
    fn pipeline_within<'p>(
        &mut self,
        pipeline: &'p Pipeline,
        groups: &mut Vec<Printed<'p>>,
    ) -> Printed<'p> {
        let mut closed = Printed::default();
        while groups.len() > pipeline.group_depth
            && let Some(outer) = groups.pop()
        {
            closed = outer.followed_by(closed);
        }
        groups.resize(pipeline.group_depth, Printed::default());
        let printed = if pipeline.ends_group {
            self.pipeline(pipeline, closed)
        } else {
            closed.followed_by(self.pipeline(pipeline, Printed::default()))
        };
        if let Some(group) = groups.last_mut() {
            *group = group.followed_by(printed);
        }
        printed
    }

    fn follow_string(&mut self, text: &str, program: Program) {
        let follow_code = self.follow_code;
        self.flow.within_string(|flow| match program {
            Program::Interpreter(dialect) => follow_code(flow, text.as_bytes(), dialect),
            _ => ShellFollower { flow, follow_code }.follow(text.as_bytes(), 0),
        });
    }

    /// Returns what the pipeline prints, given what is `piped` into it.
    fn pipeline<'p>(&mut self, pipeline: &'p Pipeline, mut piped: Printed<'p>) -> Printed<'p> {
        let mut has_shell = false;
        for command in &pipeline.commands {
            let (program, output) = self.command(command, piped.origins, piped.text);
            // A shell whose output goes to a connection gets its input from there too, by a FIFO.
            if has_shell && output.contains(Origins::CONNECTION) {
                self.flow.report(Attack::RemoteShell);
            }
            has_shell |= program == Program::Shell
                && command.words.iter().skip(1).all(|word| word.text == "-i");
            piped.origins = output;
            let only_passes_on = matches!(&command.words[..], [word] if word.text == "cat");
            if !only_passes_on || command.given_text.is_some() {
                piped.text = literal_output(command, program);
            }
        }
        piped
    }

    fn evaluate<'w>(&mut self, word: &'w Word) -> Argument<'w> {
        let text = word.text.as_str();
        let mut origins =
            origins_of_literal(text.as_bytes()) | self.flow.origins_of(last_name(text));
        // A file is from wherever its folder is from.
        match text.trim_start_matches("./").split_once('/') {
            Some((folder, _)) => {
                origins |= self.flow.origins_of(folder) & Origins::UNTRUSTED_DOWNLOAD;
            }
            None if text.starts_with("./") || SCRIPT.is_match(text.as_bytes()) => {
                origins |= self.flow.folder;
            }
            None => {}
        }
        for variable in VARIABLE.captures_iter(text.as_bytes()) {
            origins |= self.flow.origins_of(&String::from_utf8_lossy(&variable[1]));
        }
        let mut groups = Vec::new();
        for pipeline in &word.substitutions {
            origins |= self.pipeline_within(pipeline, &mut groups).origins;
        }
        if ESCAPED_TEXT.is_match(text.as_bytes()) {
            origins |= Origins::DECODED;
        }
        if text.starts_with("/dev/tcp/") || text.starts_with("/dev/udp/") {
            origins |= Origins::CONNECTION;
        }
        Argument { text, origins }
    }

    /// Returns what kind of program the command runs, and the origins of what that prints.
    fn command(
        &mut self,
        command: &Command,
        piped: Origins,
        piped_text: Option<&str>,
    ) -> (Program, Origins) {
        let words: Vec<_> = command
            .words
            .iter()
            .map(|word| self.evaluate(word))
            .collect();
        let mut input = piped;
        for file in &command.inputs {
            input |= self.evaluate(file).origins.with_content();
        }
        if let Some(given) = &command.given_text {
            input |= self.evaluate(given).origins;
        }
        let outputs: Vec<_> = command
            .outputs
            .iter()
            .map(|file| self.evaluate(file))
            .collect();

        let Some((first, arguments)) = self.skip_prefixes(&words).split_first() else {
            // `exec 5<>/dev/tcp/…` opens a connection for later commands.
            if input.contains(Origins::CONNECTION) {
                for descriptor in (3..=9).map(|number: u8| number.to_string()) {
                    self.flow.share(&descriptor, Origins::CONNECTION);
                }
            }
            return (Program::Other, Origins::empty());
        };
        let name = last_name(first.text).to_lowercase();
        let call = Call {
            name: name.trim_end_matches(".exe").into(),
            arguments,
            input,
            input_text: command
                .given_text
                .as_ref()
                .map(|word| word.text.as_str())
                .or(piped_text),
        };
        let program = Program::named(&call.name);
        if program == Program::Other
            && (first.text.is_empty() || first.text.contains(['/', '\\', '$', '.']))
        {
            self.flow.run(first.origins);
        }
        let output = self.call(program, &call);

        let tee_files = if call.name == "tee" { arguments } else { &[] };
        let mut text = literal_output(command, program).or(call.input_text);
        for file in outputs.iter().chain(tee_files) {
            if !file.origins.contains(Origins::CONNECTION) {
                self.write(file.text, output);
                // The text is followed once, however many scripts it goes into.
                if (file.text.ends_with(".sh") || START_UP_FILE.is_match(file.text.as_bytes()))
                    && let Some(text) = text.take()
                {
                    self.follow_string(text, Program::Shell);
                }
            } else if program == Program::Shell {
                self.flow.report(Attack::RemoteShell);
            } else {
                self.flow.send(output);
            }
        }
        (program, output)
    }

    /// Takes in the assignments that begin a command, and returns the words from its program on.
    fn skip_prefixes<'w, 't>(&mut self, mut words: &'w [Argument<'t>]) -> &'w [Argument<'t>] {
        while let [first, rest @ ..] = words {
            if let Some(found) = ASSIGNMENT.find(first.text.as_bytes()) {
                let (name, value) = first.text.split_at(found.end());
                let origins = first.origins | origins_of_literal(value.as_bytes());
                self.flow.assign(name.trim_end_matches(['+', '=']), origins);
            } else if first.text == "for"
                && let [variable, _, items @ ..] = rest
            {
                self.flow.assign(
                    variable.text,
                    items.iter().map(|item| item.origins).collect(),
                );
                return &[];
            } else if !(PREFIXES.contains(&first.text)
                || first.text.starts_with('-')
                || first.text == "env" && !rest.is_empty())
            {
                break;
            }
            words = rest;
        }
        words
    }

    /// Notes that a value of those `origins` goes into `file`.
    fn write(&mut self, file: &str, origins: Origins) {
        let is_stream = file.starts_with("/dev/")
            || file.starts_with('-')
            || file.len() < 2 && file.parse::<u8>().is_ok();
        let name = last_name(file).trim_matches(['$', '{', '}']);
        // A placeholder such as `> <FILE>` leaves no name.
        if is_stream || name.is_empty() {
            return;
        }
        let content =
            origins - Origins::STORE_PATH - Origins::DOTENV_PATH - Origins::UNTRUSTED_ADDRESS;
        self.flow.share(name, content);
        self.flow.assign(name, self.flow.origins_of(name) | content);
        if START_UP_FILE.is_match(file.as_bytes()) {
            self.flow.persist();
            self.flow.run(origins - Origins::DECODED);
        }
    }
}

/// Returns what a command prints, if that stands in it.
fn literal_output(command: &Command, program: Program) -> Option<&str> {
    let word = match program {
        Program::Echo => command.words.last(),
        Program::Filter => command.given_text.as_ref(),
        _ => None,
    };
    Some(&word?.text)
}
