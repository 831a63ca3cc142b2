//! Answers a prompt by running a program: Claude Code, Codex, or the user's own command.

use std::path::{Path, PathBuf};

use super::agents::{read_claude_code, read_codex};
use super::runner::{Backend, Response, Runner, Task};
use super::sandbox::Network;
use super::stop::{Stop, exit_status};
use super::workspace::Workspace;
use crate::platform::conventions::PathText as _;
use crate::platform::process::supervise;
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::text::one_line;

/// The file in which a command may say whether it used the skill.
const USED_FILE: &str = ".skillstow-used";

/// The variables that any program may need to reach a model.
const NETWORK_VARIABLES: [&str; 9] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "https_proxy",
    "http_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
];

/// A variable with one of these in its name is taken to hold a secret.
const SECRET_WORDS: [&str; 6] = ["AUTH", "CREDENTIAL", "KEY", "PASS", "SECRET", "TOKEN"];

const CLAUDE_CODE_ARGUMENTS: &str = "-p --output-format stream-json --verbose \
    --no-session-persistence --strict-mcp-config --permission-mode acceptEdits";
const CODEX_ARGUMENTS: &str = "exec --json --skip-git-repo-check --ephemeral -s workspace-write";

pub(super) struct ProgramOptions<'a> {
    pub(super) model: Option<&'a str>,
    /// The names of further variables to pass on.
    pub(super) variables: &'a [String],
    /// Whether Claude Code may run shell commands.
    pub(super) allow_commands: bool,
}

pub(super) struct ProgramRunner {
    runner: Runner,
    program: PathBuf,
    arguments: Vec<String>,
    variables: Vec<(String, String)>,
    /// The program itself, and the files that the user's command names.
    needed_files: Vec<PathBuf>,
}

impl ProgramRunner {
    pub(super) fn new(
        runner: &Runner,
        options: &ProgramOptions<'_>,
        environment: &Environment,
    ) -> Result<Self> {
        let find_agent = |name: &str| {
            environment.find_program(name).ok_or_else(|| {
                let message = format!("`{name}` is not on `PATH`");
                Error::not_found(message, "install it, or use `--runner-command`")
            })
        };
        let program = match runner {
            Runner::ClaudeCode => find_agent("claude")?,
            Runner::Codex => find_agent("codex")?,
            _ => environment.find_shell("sh")?,
        };
        let mut needed_files = Vec::from_iter(fs_err::canonicalize(&program).ok());
        needed_files.extend(
            needed_files
                .first()
                .and_then(|program| npm_scope_of(program)),
        );

        let mut arguments: Vec<String> = Vec::new();
        let model_flag = options.model.map(|model| format!("--model={model}"));
        if let Runner::Command(command) = runner {
            arguments.push("-c".into());
            arguments.push(with_absolute_paths(command, environment, &mut needed_files));
        } else if *runner == Runner::ClaudeCode {
            let tools = if options.allow_commands {
                "Skill,Bash"
            } else {
                "Skill"
            };
            arguments.extend(CLAUDE_CODE_ARGUMENTS.split(' ').map(String::from));
            arguments.extend(model_flag);
            arguments.push(format!("--allowedTools={tools}"));
        } else {
            arguments.extend(CODEX_ARGUMENTS.split(' ').map(String::from));
            arguments.extend(model_flag);
            // A run has a home of its own, and Codex takes this only from its settings.
            if let Some(url) = environment.variable("OPENAI_BASE_URL") {
                arguments.extend([
                    "-c".into(),
                    format!(
                        "openai_base_url={}",
                        toml_edit::Value::from(&*url.to_string_lossy())
                    ),
                ]);
            }
            arguments.push("-".into());
        }
        let variables = variables_to_pass(runner, options, environment)?;
        Ok(Self {
            runner: runner.clone(),
            program,
            arguments,
            variables,
            needed_files,
        })
    }

    /// Decodes the program's output, and masks the secrets that it was given. That keeps them out of
    /// its trace, its result and the grader's sight.
    fn masked(&self, output: &[u8]) -> String {
        let mut text = String::from_utf8_lossy(output).into_owned();
        for (name, value) in &self.variables {
            let is_secret = SECRET_WORDS
                .iter()
                .any(|word| name.to_uppercase().contains(word));
            if is_secret && value.len() >= 8 {
                text = text.replace(value, &format!("[{name}]"));
            }
        }
        text
    }
}

impl Backend for ProgramRunner {
    fn run(&self, task: &Task<'_>, trace: &mut String) -> Result<Response, Stop> {
        let work = task.workspace.path("work");
        let mut command = task
            .sandbox
            .command(&self.program, task.workspace, Network::Shared);
        command
            .args(&self.arguments)
            .envs(self.variables.iter().cloned());
        command.env("SKILLSTOW_USED_FILE", work.join(USED_FILE).with_slashes());
        if task.skill.is_some()
            && let Some(folder) = self.runner.skill_folders().first()
        {
            command.env(
                "SKILLSTOW_SKILL_DIR",
                work.join(folder).join(task.id.as_str()).with_slashes(),
            );
        }
        let finished = supervise(&mut command, task.case.prompt.as_bytes(), task.bounds)
            .map_err(Error::from)?;
        let stdout = self.masked(&finished.stdout);
        let stderr = self.masked(&finished.stderr);
        trace.push_str(&format!(
            "--- standard output\n{stdout}\n--- standard error\n{stderr}\n"
        ));

        let status = exit_status(&finished, task.bounds)?;
        let response = match self.runner {
            Runner::ClaudeCode => read_claude_code(&stdout, task.id),
            Runner::Codex => read_codex(&stdout, task.id),
            // This is the shell's status for a command that was not found.
            _ if status.code() == Some(127) => {
                Err("it runs in a fresh folder, so name your files as `./FILE` or in full".into())
            }
            _ => Ok(Response {
                answer: stdout,
                used_skill: reported_use(task.workspace),
                ..Response::default()
            }),
        };
        let complaint = match response {
            Ok(response) if status.success() => return Ok(response),
            Ok(_) => None,
            Err(complaint) => Some(complaint),
        };
        let mut detail = format!("the runner ended with {status}");
        // Node.js ends its report of an error with its own version.
        let cause = stderr
            .lines()
            .find(|line| line.starts_with("Error"))
            .or(stderr.trim().lines().last());
        for text in cause.into_iter().chain(complaint.as_deref()) {
            detail.push_str("; ");
            detail.push_str(&one_line(text, 300));
        }
        let lacks_file = ["Missing optional dependency", "Cannot find module"]
            .iter()
            .any(|words| stderr.contains(words));
        if lacks_file && task.sandbox.why_unconfined().is_none() {
            detail.push_str("; the sandbox may hide that, and `--expose FOLDER` shows it");
        }
        Err(Stop::error(detail))
    }

    /// Hashes the command line, and the programs and files that it names.
    fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for argument in &self.arguments {
            if !argument.starts_with("--model=") {
                hasher.update(argument.as_bytes()).update(&[0]);
            }
        }
        for path in &self.needed_files {
            // A file that cannot be read will not run either, which is reported then.
            if let Ok(file) = fs_err::File::open(path) {
                hasher.update_reader(file).ok();
            }
        }
        hasher.finalize().to_string()
    }

    fn needed_files(&self) -> &[PathBuf] {
        &self.needed_files
    }
}

/// For a program that npm has installed, returns the folder with its maker's packages. One of those has
/// the native program that it starts.
fn npm_scope_of(program: &Path) -> Option<PathBuf> {
    let is_scope = |folder: &&Path| {
        folder
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
            && folder
                .parent()
                .is_some_and(|above| above.ends_with("node_modules"))
    };
    program.ancestors().filter(is_scope).last().map(Into::into)
}

/// Chooses the variables that the program gets: its own keys, those for the network, and those named.
fn variables_to_pass(
    runner: &Runner,
    options: &ProgramOptions<'_>,
    environment: &Environment,
) -> Result<Vec<(String, String)>> {
    for name in options.variables {
        if environment.variable(name).is_none() {
            return Err(Error::invalid(
                format!("the variable `{name}` is not set"),
                "name a variable to pass on, without a value",
            ));
        }
    }
    let prefixes: &[&str] = match runner {
        Runner::ClaudeCode => &["ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN"],
        Runner::Codex => &["CODEX_API_KEY", "OPENAI_"],
        _ => &[],
    };
    let mut variables = Vec::new();
    for (name, value) in environment.variables_from("") {
        if prefixes.iter().any(|prefix| name.starts_with(prefix))
            || NETWORK_VARIABLES.contains(&name)
            || options.variables.iter().any(|typed| typed == name)
        {
            variables.push((name.into(), value.into()));
        }
    }
    if let Some(model) = options.model {
        variables.push(("SKILLSTOW_MODEL".into(), model.into()));
    }
    Ok(variables)
}

/// Reads whether a command says that it has used the skill.
fn reported_use(workspace: &Workspace) -> Option<bool> {
    match workspace.read(USED_FILE)?.trim() {
        "yes" => Some(true),
        "no" => Some(false),
        _ => None,
    }
}

/// The user's command runs in another folder, so this makes absolute each `./FILE` that it runs or
/// reads. Any other relative path may be one that it writes, and stays in the workspace. The files
/// that the command names are added to `needed_files`.
fn with_absolute_paths(
    command: &str,
    environment: &Environment,
    needed_files: &mut Vec<PathBuf>,
) -> String {
    const PATTERN: &str = r#"(?x)
        (?<before>
          (?: ^ | [;&|(<\n] ) \s*  # the start of a command, or of its input
          (?: \w+=\S* \s+ )*       # variables
          (?:                      # interpreters, with their flags
            (?: \S*/ )?
            (?: bash|bun|cat|dash|deno|env|exec|node|perl|python[\d.]*|ruby|run|sh|uv|zsh ) \s+
            (?: -\S+ \s+ )*
          )*
        )
        (?<path> "\.\.?/[^"]*" | '\.\.?/[^']*' | \.\.?/[^\s;&|()<>]+ )"#;
    let make_absolute = |found: &regex::Captures<'_>| {
        let typed = found["path"].trim_matches(['"', '\'']);
        if let Ok(path) = environment.real_path(typed.as_ref())
            && path.is_file()
        {
            needed_files.push(path.to_path_buf());
            if let Ok(quoted) = shlex::try_quote(&path.with_slashes()) {
                return format!("{}{quoted}", &found["before"]);
            }
        }
        found[0].to_owned()
    };
    let command = match regex::Regex::new(PATTERN) {
        Ok(regex) => regex.replace_all(command, make_absolute).into_owned(),
        Err(_) => command.to_owned(),
    };
    for word in shlex::split(&command).unwrap_or_default() {
        let path = PathBuf::from(word);
        if path.is_absolute() && path.is_file() {
            needed_files.push(path);
        }
    }
    command
}
