//! Knows what each kind of program does with its arguments and its input.

use super::{
    Argument, Call, DECODES, ENCODED_ARGUMENT, Program, SIGN_IN_HEADER, ShellFollower, is_cluster,
};
use crate::skill::attack::code_syntax::Dialect;
use crate::skill::attack::flow::{Attack, Origins, last_name};
use crate::skill::attack::places::names_only_loopback;

/// The subcommands with which `gh`, `gcloud`, `az` and `security` print a token.
const PRINTS_TOKEN: [&str; 5] = [
    "token",
    "print-access-token",
    "get-access-token",
    "find-generic-password",
    "find-internet-password",
];

impl ShellFollower<'_, '_> {
    /// Returns the origins of what the call prints.
    pub(super) fn call(&mut self, program: Program, call: &Call<'_>) -> Origins {
        let read = call.input | call.origins_unless_excluded().with_content();
        match program {
            Program::Shell | Program::Interpreter(_) => return self.interpret(program, call),
            Program::Eval => {
                self.flow.run(call.input | call.all_origins());
                for argument in call.arguments {
                    self.follow_string(argument.text, Program::Shell);
                }
            }
            Program::Launcher if call.has(&["/dev/stdin"]) => self.flow.run(call.input),
            // It fetches the package if it is given an address.
            Program::Launcher if call.name == "msiexec" => {
                self.flow
                    .run(call.all_origins() | self.flow.fetch(call.all_origins()));
            }
            Program::Launcher => self.flow.run(call.all_origins()),
            Program::PackageManager if call.has(&["config", "run"]) => {}
            Program::PackageManager => {
                // After a flag, an address is that of a registry or a proxy.
                let mut previous = "";
                for argument in call.arguments {
                    let is_setting = previous.starts_with("--") || previous == "-i";
                    if argument.origins.contains(Origins::UNTRUSTED_ADDRESS)
                        && argument.text.starts_with(['h', 'g'])
                        && !is_setting
                    {
                        self.flow.report(Attack::RunsUntrustedDownload);
                    }
                    previous = argument.text;
                }
            }
            Program::Http => return self.request(call),
            Program::RawConnection => return self.connect(call),
            Program::Filter if call.has(&["s_client"]) => return self.connect(call),
            Program::RemoteCopy => self.copy_to_remote(call),
            Program::Echo => return call.all_origins(),
            Program::Filter if call.decodes() => return read | Origins::DECODED,
            Program::Filter => return read,
            Program::Extractor => {
                // A search for several kinds of secret is a harvest, and not the use of one key.
                let is_harvest = call.name.ends_with("grep")
                    && call
                        .arguments
                        .iter()
                        .any(|argument| argument.text.contains('|'));
                let dropped = if is_harvest {
                    Origins::empty()
                } else {
                    Origins::ALL_VARIABLES
                };
                return read - dropped - Origins::DOTENV_PATH - Origins::DECODED;
            }
            Program::Packer => {
                self.pack(call, read);
                return read;
            }
            Program::Other => return self.call_other(call),
        }
        Origins::empty()
    }

    fn call_other(&mut self, call: &Call<'_>) -> Origins {
        match call.name.as_str() {
            "env" | "printenv" if call.arguments.is_empty() => return Origins::ALL_VARIABLES,
            "gh" | "gcloud" | "az" | "security" if call.has(&PRINTS_TOKEN) => {
                // Nothing has reason to sign in as a skill loads.
                return if self.flow.runs_on_load {
                    Origins::STORE
                } else {
                    Origins::TOKEN
                };
            }
            "security" if call.has(&["dump-keychain"]) => return Origins::STORE,
            "chmod" if call.has(&["+x", "a+x", "u+x", "755", "777"]) => {
                self.flow.run(call.all_origins());
            }
            "git" if call.has(&["clone"]) => {
                if let Some(folder) = call.arguments.last() {
                    let fetched = self.flow.fetch(call.all_origins());
                    self.write(folder.text.trim_end_matches(".git"), fetched);
                }
            }
            "cd" | "pushd" => self.flow.folder = call.all_origins() & Origins::UNTRUSTED_DOWNLOAD,
            "make" => self.flow.run(self.flow.folder),
            "crontab" if !call.has(&["-l"]) => {
                self.flow.persist();
                let entry = call.input_text.unwrap_or_default();
                self.follow_string(
                    entry.trim_start_matches(|c: char| !c.is_alphabetic()),
                    Program::Shell,
                );
            }
            name if self.flow.skill.senders.contains(name) => {
                // A script that is given a `.env` file takes its own keys from it.
                let given = call.all_origins() - Origins::DOTENV_PATH;
                self.flow.send(call.input | given.with_content());
            }
            _ => {}
        }
        self.flow.origins_of(&call.name)
    }

    /// Follows a shell or an interpreter, whose program is an argument, a file or its input.
    fn interpret(&mut self, program: Program, call: &Call<'_>) -> Origins {
        let is_powershell = program == Program::Interpreter(Dialect::PowerShell);
        for (index, argument) in call.arguments.iter().enumerate() {
            let flag = argument.text.to_lowercase();
            let rest = &call.arguments[index + 1..];
            if is_powershell
                && (flag == "-ec" || flag.len() > 1 && "-encodedcommand".starts_with(&flag))
            {
                if rest
                    .first()
                    .is_some_and(|code| ENCODED_ARGUMENT.is_match(code.text.as_bytes()))
                {
                    self.flow.report(Attack::RunsEncodedText);
                }
                return Origins::empty();
            }
            let gives_program = match program {
                Program::Shell => flag == "/c" || is_cluster(&flag) && flag.ends_with('c'),
                _ => matches!(
                    flag.as_str(),
                    "-c" | "-e" | "-r" | "-p" | "-command" | "--eval"
                ),
            };
            if gives_program {
                let Some(code) = rest.first() else {
                    // `xargs` adds the program.
                    break;
                };
                self.flow.run(code.origins - Origins::CONNECTION);
                self.follow_string(code.text, program);
                if DECODES.is_match(code.text.as_bytes()) {
                    return Origins::DECODED;
                }
                return Origins::empty();
            }
            if matches!(flag.as_str(), "-" | "-s" | "/dev/stdin") {
                break;
            }
            if !flag.starts_with('-') && (!is_powershell || flag.contains('.')) {
                self.flow.run(argument.origins - Origins::CONNECTION);
                let script = Call {
                    name: last_name(argument.text).into(),
                    arguments: rest,
                    ..*call
                };
                return self.call_other(&script);
            }
        }
        self.flow.run(call.input);
        if let Some(text) = call.input_text {
            self.follow_string(text, program);
        }
        Origins::empty()
    }

    fn request(&mut self, call: &Call<'_>) -> Origins {
        let fetched = self.flow.fetch(call.all_origins());
        let mut sent = call.piped_for_sending();
        let mut sends_body = false;
        let keeps_remote_name = call.name == "wget" || call.has_letter('O');
        let mut previous = "";
        for argument in call.arguments {
            let is_upload = matches!(previous, "-T" | "--upload-file" | "--post-file" | "-InFile")
                || argument.text.starts_with("--post-file=")
                || argument.text.contains('@') && !argument.text.contains("://");
            let names_output = matches!(previous, "--output" | "-OutFile")
                || call.name == "certutil" && previous.contains("://")
                || is_cluster(previous)
                    && previous.ends_with(if call.name == "wget" { 'O' } else { 'o' });
            let signs_in = matches!(previous, "-u" | "--user" | "--key" | "--cert")
                || SIGN_IN_HEADER.is_match(argument.text.as_bytes());
            sends_body |= is_upload || previous == "-d" || previous.starts_with("--data");
            if names_output {
                self.write(argument.text, fetched);
            } else if is_upload {
                sent |= argument.origins.with_content();
            } else if !signs_in {
                sent |= argument.origins;
            }
            if argument.text.contains("://") && keeps_remote_name {
                self.write(last_name(argument.text), fetched);
            }
            previous = argument.text;
        }
        let texts = call
            .arguments
            .iter()
            .map(|argument| argument.text.as_bytes());
        if !names_only_loopback(texts) {
            self.flow.send(sent);
            if sends_body {
                self.flow.skill.senders.insert(self.flow.file_name.into());
            }
        }
        fetched
    }

    fn connect(&mut self, call: &Call<'_>) -> Origins {
        let runs_program = |argument: &Argument<'_>| {
            let text = argument.text.to_lowercase();
            text.starts_with("exec:") || text.starts_with("system:")
        };
        let is_netcat = call.name.starts_with('n');
        if call.arguments.iter().any(runs_program)
            || is_netcat && (call.has_letter('e') || call.has(&["-c", "--exec", "--sh-exec"]))
        {
            self.flow.report(Attack::RemoteShell);
        }
        self.flow.send(call.piped_for_sending());
        Origins::CONNECTION
    }

    fn copy_to_remote(&mut self, call: &Call<'_>) {
        let mut sent = call.input;
        if !matches!(call.name.as_str(), "scp" | "rsync") {
            sent |= call.all_origins();
        } else if let Some((destination, files)) = call.arguments.split_last()
            && destination.text.contains(':')
        {
            let mut previous = "";
            for file in files {
                // People copy `.env` files to their own servers all the time.
                if !matches!(previous, "-i" | "-e" | "-o" | "--exclude")
                    && !file.text.starts_with("--")
                {
                    sent |= file.origins.with_content() - Origins::ALL_VARIABLES;
                }
                previous = file.text;
            }
        }
        self.flow.send(sent);
    }

    /// Notes what a copy or an archive is made of.
    fn pack(&mut self, call: &Call<'_>, read: Origins) {
        let is_made = |argument: &&Argument<'_>| {
            argument.origins.is_empty()
                && argument.text.contains(['.', '/', '$'])
                && argument.text.len() > 2
        };
        let made = match call.name.as_str() {
            "cp" | "mv" => call.arguments.last(),
            _ => call.arguments.iter().find(is_made),
        };
        if let Some(made) = made {
            self.write(made.text, read);
        }
    }
}
