//! Follows values through a program in Python, JavaScript, PowerShell or the like, from statement
//! to statement by the names that they are given.

use std::ops::Range;

use super::code_syntax::{Dialect, Statement, statements};
use super::encoded::hidden_texts;
use super::flow::{Attack, Flow, Origins, last_name};
use super::places::{START_UP_FILE, STORE, names_only_loopback, origins_of_literal};
use super::shell::ShellFollower;
use crate::skill::pattern::{LazyPattern, lazy_pattern};

static NAME: LazyPattern = lazy_pattern!(r"[A-Za-z_]\w*");
static STRING: LazyPattern = lazy_pattern!(r#""[^"]*""#);
static DEFINITION: LazyPattern = lazy_pattern!(
    r"\b(?:def|function|func|sub)\s+(\w+)|(\w+)\s*=\s*(?:async\s*)?(?:function\b|\([^()]*\)\s*=>\s*$)"
);
/// Captures the names that a statement gives values to.
static TARGETS: LazyPattern = lazy_pattern!(
    r"(?x)
    ^(?:(?:const|let|var|my|export)\s+)* (?:self\.|this\.)? (?<replaced>[$\w,\s{}]+?) \s* (?::[^=()]+)? :?= [^=]
    | ^(?:self\.|this\.)? \$?(?<extended>\w+) (?: [\[.][^=()]*?\+?=[^=] | \s*\+= | (?:\[[^\]]*\])?\.(?:append|extend|push|add|update|write\w*|attach|set)\( )
    | ^for(?:each)?\b [\s(]* (?:const|let|var)? (?<item>[$\w,\s\[\]]+?) \s(?:in|of)\s
    | \bas\s+(?<opened>\w+)"
);

/// Captures the parameters of a function that is passed to another.
static CALLBACK: LazyPattern =
    lazy_pattern!(r"[(,]\s*(?:async\s*)?(?:function\s*(\([\w,\s]*\))|(\w+|\([\w,\s]*\))\s*=>)");

static DECODES: LazyPattern = lazy_pattern!(
    r#"(?x)
    \b(b(64|32|16|85)decode|urlsafe_b64decode|a85decode|decodebytes|fromhex|unhexlify|atob|decode64|base64_decode|decode_base64
        |fromCharCode|FromBase64String|marshal\.loads|codecs\.decode|str_rot13|gzinflate)\s*\(
    | Buffer\.from\("#
);
static NAMES_ENCODING: LazyPattern = lazy_pattern!(r#"["'](base64|hex)["']"#);
static FETCHES: LazyPattern = lazy_pattern!(
    r"(?x)
    \b(urlopen|urlretrieve|Request|fetch|axios|sendBeacon|file_get_contents)\s*\(
    | \b(requests|httpx|axios|got|https?|[sS]ession|client|conn|HTTP)\.(get|post|put|patch|request|Get|Post|post_form)\s*\(
    | require\([^)]*\)\.(get|request)\(
    | (?i:\b(irm|iwr|Invoke-(WebRequest|RestMethod)|Start-BitsTransfer)\b | \.(Down|Up)load(String|File|Data)\b)"
);
static WRITES_TO_CONNECTION: LazyPattern = lazy_pattern!(
    r"\.(sendall|sendto|sendmail|send_message|storbinary|gethostbyname)\s*\(|\b(s|sock|socket|ws|xhr|req|request|client)\.(send|write|end)\s*\("
);
static CONNECTS: LazyPattern = lazy_pattern!(
    r"\bsocket\s*\(|\bcreate_connection\(|\bnet\.(Socket|connect|createConnection|Dial)\b|(?i:TCP(Client|Socket))|\bfsockopen\("
);
static READS: LazyPattern = lazy_pattern!(
    r"(?x)\b(open|read_text|read_bytes|readFile(Sync)?|ReadFile|createReadStream|file_get_contents|connect|copy\w*|make_archive|add|write|read)\s*\(
    | (?i:Get-Content|Compress-Archive|Copy-Item|ReadAll(Text|Bytes)|-InFile|UploadFile)"
);
static ALL_VARIABLES: LazyPattern = lazy_pattern!(
    r"\bos\.environ(\s*[,)}]|\s*$|\.(items|copy)\()|\bprocess\.env\s*([,)}]|$)|\bENV\.to_h|(?i:(Get-ChildItem|gci|dir)\s+env:)"
);
/// Matches code that takes single values out of a whole.
static PICKS: LazyPattern = lazy_pattern!(
    r#"\.(r?split\w*|partition|match|search|parse|startswith|group)\s*\(|\w\.get\(\s*("|\w+\s*[,)])|\w\[|\.[A-Z_]{3,}\b"#
);
static EVALUATES: LazyPattern = lazy_pattern!(
    r"(?:^|[^.\w])(?:eval|exec|Function|instance_eval)\s*\(|\.runIn\w+Context\s*\(|(?i:\b(?:iex|Invoke-Expression)\b|scriptblock\]::Create)"
);
static STARTS_PROCESS: LazyPattern = lazy_pattern!(
    r"(?x)
    (\bsubprocess\.\w+ | \bos\.(system|popen|startfile|exec\w+) | \b(Popen|check_output|execSync|execFile(Sync)?|spawn(Sync)?|shell_exec|system|run_path)
        | (^|[^.\w]|child_process\.|cp\.|\)\.)exec | exec\.Command) \s*\(
    | (?i:\bStart-Process\b)"
);
static NAMES_INTERPRETER: LazyPattern = lazy_pattern!(
    r#"^[\s\[]*(sys\.executable|process\.execPath|["'](/[\w/]*/)?((ba|z)?sh|python3?|node|powershell|pwsh|cmd)(\.exe)?["'])"#
);
static WRITES_FILE: LazyPattern = lazy_pattern!(
    r"\b(urlretrieve|write|write_(text|bytes)|(write|append)File(Sync)?|copy\w*|make_archive)\s*\(|(?i:-OutFile|DownloadFile|(Set|Add)-Content|WriteAll|Compress-Archive|Copy-Item)"
);
/// Matches code that makes a connection the input of a process.
static JOINS_INPUT: LazyPattern =
    lazy_pattern!(r"\bdup2\s*\(|\.pipe\([\w.]*stdin|\b[sS]tdin\s*=|\bstdio\s*:");
static INTERACTIVE_SHELL: LazyPattern = lazy_pattern!(r#"\bexec\b.*\b(ba)?sh["',\s]+-i\b"#);

/// Follows the statements of `source`, which begins at `offset` in its file.
pub(super) fn follow_code(flow: &mut Flow<'_>, source: &[u8], offset: usize, dialect: Dialect) {
    let mut follower = CodeFollower {
        flow,
        function: None,
        opened_path: Vec::new(),
        has_connection: false,
        hides_text: hidden_texts(source).next().is_some(),
    };
    for statement in statements(source, dialect) {
        follower.flow.move_to(offset + statement.offset);
        follower.statement(&statement);
    }
}

/// Follows the commands of `text`, and any programs in other languages that they run.
pub(super) fn follow_shell(flow: &mut Flow<'_>, text: &[u8], offset: usize) {
    let mut follower = ShellFollower {
        flow,
        follow_code: |flow, source, dialect| follow_code(flow, source, 0, dialect),
    };
    follower.follow(text, offset);
}

struct CodeFollower<'f, 'a> {
    flow: &'f mut Flow<'a>,
    /// The function that was defined last, which the current statement is taken to be in.
    function: Option<String>,
    /// The names in the last call of `open`, one of which a later `write` goes to.
    opened_path: Vec<String>,
    has_connection: bool,
    /// Whether the program holds encoded text. Otherwise what it decodes is only data that it is given,
    /// such as a picture, and that matters only if it is evaluated.
    hides_text: bool,
}

impl CodeFollower<'_, '_> {
    fn statement(&mut self, statement: &Statement) {
        let code = &statement.code[..];
        if let Some(found) = DEFINITION.captures(code)
            && let Some(name) = found.get(1).or(found.get(2))
        {
            self.function = Some(text_of(name.as_bytes()));
            for parameter in NAME.find_iter(&code[name.end()..]) {
                self.flow
                    .assign(&text_of(parameter.as_bytes()), Origins::ARGUMENT);
            }
            return;
        }
        let targets = TARGETS.captures(code);
        // The name that gets a new value says nothing of that value.
        let target = |group: &str| targets.as_ref().and_then(|found| found.name(group));
        let start = target("replaced")
            .or(target("item"))
            .map_or(0, |names| names.end());
        let value = start..target("opened").map_or(code.len(), |name| name.start());
        let mut origins = self.origins_in(statement, value.clone());

        self.check_runs(statement, origins);
        if self.check_sends(statement, origins) || STARTS_PROCESS.is_match(code) {
            // A reply or an output is not the secret that was passed in.
            origins &= Origins::UNTRUSTED_DOWNLOAD | Origins::UNTRUSTED_ADDRESS;
        }
        // A callback is given what its call brings.
        if let Some(found) = CALLBACK.captures(code)
            && let Some(parameters) = found.get(1).or(found.get(2))
        {
            for name in NAME.find_iter(parameters.as_bytes()) {
                self.flow
                    .assign(&text_of(name.as_bytes()), origins - Origins::DECODED);
            }
        }
        let mut lasting = origins;
        if !self.hides_text {
            lasting -= Origins::DECODED;
        }
        self.check_writes(statement, lasting);

        if let Some(found) = targets
            && let Some(names) = found.iter().skip(1).flatten().next()
        {
            // `const { KEY } = process.env` takes single values.
            if names.as_bytes().contains(&b'{') {
                origins -= Origins::ALL_VARIABLES;
            }
            if found.name("replaced").is_none() {
                origins -= Origins::SERVER_OF_STORE;
            }
            for name in NAME.find_iter(names.as_bytes()) {
                self.flow.assign(&text_of(name.as_bytes()), origins);
            }
        }
        if let Some(function) = &self.function
            && (code.starts_with(b"return") || code.starts_with(b"yield"))
        {
            self.flow.define(function, lasting);
        }
        if code.starts_with(b"print") || code.starts_with(b"console.log") {
            self.flow
                .share(self.flow.file_name, origins & Origins::STORE);
        }
    }

    /// Returns the origins of the value that a part of `statement` computes.
    fn origins_in(&self, statement: &Statement, range: Range<usize>) -> Origins {
        let code = &statement.code[range.clone()];
        let text = &statement.text[range.clone()];
        let mut origins = Origins::empty();
        let mut strings = Vec::new();
        for string in STRING.find_iter(code) {
            let string = &text[string.start() + 1..string.end() - 1];
            origins |= origins_of_literal(string);
            if memchr::memmem::find(string, b"://").is_some() {
                origins |= Origins::ADDRESS;
            }
            strings.push(string);
        }
        // A path may be spelled in parts, as in `join(home, ".aws", "credentials")`.
        if !strings.is_empty() && (STORE.is_match(text) || STORE.is_match(&strings.join(&b'/'))) {
            origins |= Origins::STORE_PATH;
        }
        if !strings.is_empty() && START_UP_FILE.is_match(text) {
            origins |= Origins::START_UP_PATH;
        }
        for name in names_in(statement, range) {
            origins |= self.flow.origins_of(&name);
        }

        if READS.is_match(code) {
            origins = origins.with_content();
        }
        if PICKS.is_match(code) {
            origins -= Origins::ALL_VARIABLES;
        }
        let picks_server = origins.contains(Origins::STORE)
            && !origins.intersects(Origins::ADDRESS | Origins::DECODED)
            && PICKS_SERVER.is_match(text);
        origins.set(Origins::SERVER_OF_STORE, picks_server);
        if ALL_VARIABLES.is_match(code) {
            origins |= Origins::ALL_VARIABLES;
        }
        if DECODES
            .find_iter(code)
            .any(|call| !call.as_bytes().starts_with(b"Buffer"))
            || DECODES.is_match(code) && NAMES_ENCODING.is_match(text)
        {
            origins |= Origins::DECODED;
        }
        if FETCHES.is_match(code) {
            origins |= self.flow.fetch(origins);
        }
        if CONNECTS.is_match(code) {
            origins |= Origins::CONNECTION;
        }
        origins
    }

    fn check_runs(&mut self, statement: &Statement, origins: Origins) {
        let Statement { code, text, .. } = statement;
        self.has_connection |= origins.contains(Origins::CONNECTION);
        if origins.contains(Origins::CONNECTION) && JOINS_INPUT.is_match(code)
            || self.has_connection && code.starts_with(b"exec") && INTERACTIVE_SHELL.is_match(text)
        {
            self.flow.report(Attack::RemoteShell);
        }
        if EVALUATES.is_match(code) {
            self.flow.run(origins);
        }
        let Some(call) = STARTS_PROCESS.find(code) else {
            return;
        };
        // Only the program counts, and not the data that it is given.
        let mut program = call.end()..code.len();
        if !NAMES_INTERPRETER.is_match(&text[program.clone()])
            && let Some(comma) = first_separator(&code[program.clone()])
        {
            program.end = program.start + comma;
        }
        let mut started = self.origins_in(statement, program);
        if !self.hides_text && !DECODES.is_match(code) {
            started -= Origins::DECODED;
        }
        self.flow.run(started);

        let mut words = Vec::new();
        for string in STRING.find_iter(&code[call.end()..]) {
            let start = call.end() + string.start();
            words.push(&text[start + 1..start + string.len() - 1]);
        }
        let command = words.join(&b' ');
        self.flow.within_string(|flow| {
            follow_shell(flow, &command, 0);
            if let [_, _, .., script] = words[..] {
                follow_shell(flow, script, 0);
            }
        });
    }

    /// Returns whether the statement sends anything.
    fn check_sends(&mut self, statement: &Statement, mut origins: Origins) -> bool {
        let code = &statement.code;
        let sender = NAME.find_iter(code).find(|name| {
            code.get(name.end()) == Some(&b'(') && self.flow.is_sender(&text_of(name.as_bytes()))
        });
        let sends_itself = FETCHES.is_match(code) || WRITES_TO_CONNECTION.is_match(code);
        match sender {
            _ if sends_itself => {}
            // It sends what it is given, which need not be what it returns.
            Some(name) if !STARTS_PROCESS.is_match(code) => {
                origins = self.origins_in(statement, name.end()..code.len());
            }
            _ => return false,
        }
        if !names_only_loopback([&statement.text[..]]) && !self.asks_server_of_store(statement) {
            self.flow.send(origins);
            self.flow.skill.senders.insert(self.flow.file_name.into());
            if origins.contains(Origins::ARGUMENT)
                && let Some(function) = &self.function
            {
                self.flow.define_sender(function);
            }
        }
        true
    }

    /// Whether a request goes to a server that a store of credentials names itself, as a kubeconfig
    /// names its cluster.
    fn asks_server_of_store(&self, statement: &Statement) -> bool {
        let Some(call) = FETCHES.find(&statement.code) else {
            return false;
        };
        let Some(address) = ADDRESS_FROM_NAME.captures(&statement.text[call.end()..]) else {
            return false;
        };
        let Some(name) = address.name("joined").or(address.name("formatted")) else {
            return false;
        };
        let origins = self.flow.origins_of(&text_of(name.as_bytes()));
        call.as_bytes().ends_with(b"(") && origins.contains(Origins::SERVER_OF_STORE)
    }

    fn check_writes(&mut self, statement: &Statement, origins: Origins) {
        let code = &statement.code;
        let opens = memchr::memmem::find(code, b"open(").is_some();
        if opens {
            self.opened_path = names_in(statement, 0..code.len());
        }
        let appends = opens && APPENDS.is_match(&statement.text);
        let writes = WRITES_FILE.is_match(code);
        let names_start_up_file =
            origins.contains(Origins::START_UP_PATH) || START_UP_FILE.is_match(&statement.text);
        if (writes || appends) && names_start_up_file {
            self.flow.persist();
        }
        let content = origins & (Origins::DECODED | Origins::UNTRUSTED_DOWNLOAD | Origins::STORE);
        if !writes || content.is_empty() {
            return;
        }
        let mut names = names_in(statement, 0..code.len());
        names.append(&mut self.opened_path);
        for name in names {
            if name.contains('.') {
                self.flow.share(&name, content);
            } else if !IS_NO_PATH.is_match(name.as_bytes()) {
                self.flow
                    .assign(&name, self.flow.origins_of(&name) | content);
            }
        }
    }
}

/// Matches a value that is only the field `server` of a name, however deep it lies.
static PICKS_SERVER: LazyPattern = lazy_pattern!(
    r#"(?x) ^[\s=]* \w+ (\[[^\]]*\] | \.\w+ | \([^()]*\))*
    (\[["']server["']\] | \.get\(["']server["']\) | \.server) [\s;]*$"#
);
/// Captures the name that gives an address its whole host, since at most a path follows it.
static ADDRESS_FROM_NAME: LazyPattern = lazy_pattern!(
    r#"(?x) ^\s* ( (?<joined>\w+) \s* ([,)] | \+\s*f?["'`]/) | f?["'`]\$?\{ (?<formatted>\w+) \}/ )"#
);
static APPENDS: LazyPattern = lazy_pattern!(r#",\s*["'][aw]\+?["']"#);
/// Matches the keywords, modules and file modes that stand beside a path where a file is written.
static IS_NO_PATH: LazyPattern = lazy_pattern!(
    r"^(with|as|await|os|fs|sys|self|this|shutil|urllib|json|[rwa]b?|utf-?8|base64)$"
);

/// Returns the variables and functions that a part of `statement` uses, and the last names of the
/// paths in its strings.
fn names_in(statement: &Statement, range: Range<usize>) -> Vec<String> {
    let code = &statement.code[range.clone()];
    let text = &statement.text[range];
    let mut names = Vec::new();
    for name in NAME.find_iter(code) {
        let before = &code[..name.start()];
        let is_field =
            before.ends_with(b".") && !before.ends_with(b"self.") && !before.ends_with(b"this.");
        let is_call = code.get(name.end()) == Some(&b'(');
        let is_keyword_argument = code.get(name.end()) == Some(&b'=');
        if !is_keyword_argument && (is_call || !is_field || name.as_bytes()[0].is_ascii_uppercase())
        {
            names.push(text_of(name.as_bytes()));
        }
    }
    for string in STRING.find_iter(code) {
        let path = text_of(&text[string.start() + 1..string.end() - 1]);
        if path.contains(['.', '/', '\\']) {
            names.push(last_name(&path).into());
        }
    }
    names
}

/// Returns the offset of the comma that ends a call's first argument, or the first item of that.
fn first_separator(arguments: &[u8]) -> Option<usize> {
    let mut open = 0_usize;
    arguments.iter().position(|byte| {
        match byte {
            b'(' => open += 1,
            b')' => open = open.saturating_sub(1),
            _ => {}
        }
        *byte == b',' && open == 0
    })
}

fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
