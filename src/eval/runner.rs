//! Having one prompt answered, by a command, an agent or an endpoint.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::path::PathBuf;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::agents::{read_claude_code, read_codex};
use super::record::{RunState, Usage};
use super::sandbox::{Network, Sandbox};
use super::suite::Case;
use super::workspace::Workspace;
use crate::corpus::rubric::object;
use crate::net::{Answer, Chat, Endpoint};
use crate::platform::process::{Bounds, Ending, Finished, supervise};
use crate::skill::{SkillId, Summary};
use crate::util::environment::Environment;
use crate::util::error::{Error, Result};
use crate::util::text::{one_line, start_of};

/// What answers the prompts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Runner {
    /// For `sh -c`, with the prompt on standard input and the answer on standard output.
    Command(String),
    ClaudeCode,
    Codex,
    /// One request, with the skill's text as its instructions. It has no tools.
    Endpoint,
}

/// What came of a prompt.
#[derive(Default)]
pub(crate) struct Work {
    pub(crate) answer: String,
    /// Unset if the runner does not tell.
    pub(crate) used_skill: Option<bool>,
    /// The one that it says it ran on.
    pub(crate) model: Option<String>,
    pub(crate) usage: Usage,
}

/// Why a run has no score.
pub(crate) struct Stop(pub(crate) RunState, pub(crate) String);

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self(RunState::Errored, error.with_next_step())
    }
}

/// A runner that is ready.
pub(crate) struct Engine {
    pub(crate) runner: Runner,
    pub(crate) model: Option<String>,
    means: RunnerBackend,
}

enum RunnerBackend {
    Program {
        words: Vec<OsString>,
        variables: Vec<(String, String)>,
        needs: Vec<PathBuf>,
    },
    Endpoint(Endpoint),
}

pub(crate) struct Task<'a> {
    pub(crate) case: &'a Case,
    pub(crate) id: &'a SkillId,
    pub(crate) skill: Option<Summary>,
    pub(crate) workspace: &'a Workspace,
    pub(crate) sandbox: &'a Sandbox,
    pub(crate) bounds: Bounds<'a>,
}

const TO_REACH_A_MODEL: [&str; 9] = [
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

impl Runner {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Command(_) => "command",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Endpoint => "endpoint",
        }
    }

    /// Where in a workspace it finds skills.
    pub(crate) fn places(&self) -> &'static [&'static str] {
        match self {
            Self::Command(_) => &[".agents/skills", ".claude/skills"],
            Self::ClaudeCode => &[".claude/skills"],
            Self::Codex => &[".agents/skills"],
            Self::Endpoint => &[],
        }
    }
}

impl Engine {
    pub(crate) fn of_endpoint(endpoint: Endpoint, model: String) -> Self {
        Self {
            runner: Runner::Endpoint,
            model: Some(model),
            means: RunnerBackend::Endpoint(endpoint),
        }
    }

    /// `passed` names further variables to hand on.
    pub(crate) fn of_program(
        runner: Runner,
        model: Option<String>,
        passed: &[String],
        may_run_commands: bool,
        environment: &Environment,
    ) -> Result<Self> {
        let (name, flags, prefixes): (_, _, &[_]) = match &runner {
            Runner::ClaudeCode => (
                "claude",
                "-p --output-format stream-json --verbose --no-session-persistence --strict-mcp-config --permission-mode acceptEdits",
                &["ANTHROPIC_", "CLAUDE_CODE_OAUTH_TOKEN"],
            ),
            Runner::Codex => (
                "codex",
                "exec --json --skip-git-repo-check --ephemeral -s workspace-write",
                &["CODEX_API_KEY", "OPENAI_"],
            ),
            _ => ("sh", "-c", &[]),
        };
        let program = environment.find_program(name).ok_or_else(|| {
            Error::not_found(
                format!("`{name}` is not on `PATH`"),
                "install it, or use `--runner-command`",
            )
        })?;
        let mut needs = Vec::from_iter(fs_err::canonicalize(&program).ok());
        let mut words: Vec<OsString> = [program.into()]
            .into_iter()
            .chain(flags.split(' ').map(Into::into))
            .collect();
        let chosen = model.iter().map(|model| format!("--model={model}").into());
        match &runner {
            Runner::Command(command) => {
                words.push(anchored(command, environment, &mut needs).into())
            }
            Runner::ClaudeCode => {
                let tools = if may_run_commands {
                    "--allowedTools=Skill,Bash"
                } else {
                    "--allowedTools=Skill"
                };
                words.extend(chosen.chain([tools.into()]));
            }
            _ => words.extend(chosen.chain(["-".into()])),
        }
        if let Some(name) = passed
            .iter()
            .find(|name| environment.variable(name).is_none())
        {
            return Err(Error::invalid(
                format!("the variable `{name}` is not set"),
                "name a variable to pass on, without a value",
            ));
        }
        let is_passed = |name: &str| {
            prefixes.iter().any(|prefix| name.starts_with(prefix))
                || TO_REACH_A_MODEL.contains(&name)
                || passed.iter().any(|typed| typed == name)
        };
        let variables = environment
            .variables_from("")
            .filter(|(name, _)| is_passed(name));
        let mut variables: Vec<_> = variables
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        variables.extend(
            model
                .iter()
                .map(|model| ("SKILLSTOW_MODEL".into(), model.clone())),
        );
        Ok(Self {
            runner,
            model,
            means: RunnerBackend::Program {
                words,
                variables,
                needs,
            },
        })
    }

    /// Of all that makes two runners the same but for the model: the address, or the command line with
    /// the programs and files that it names.
    pub(crate) fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        match &self.means {
            RunnerBackend::Endpoint(endpoint) => _ = hasher.update(endpoint.to_string().as_bytes()),
            RunnerBackend::Program { words, needs, .. } => {
                let words = words.iter().skip(1).map(|word| word.as_encoded_bytes());
                words
                    .filter(|word| !word.starts_with(b"--model="))
                    .for_each(|word| _ = hasher.update(word).update(&[0]));
                // One that cannot be read will not run either.
                needs
                    .iter()
                    .flat_map(fs_err::File::open)
                    .for_each(|file| _ = hasher.update_reader(file));
            }
        }
        hasher.finalize().to_string()
    }

    /// The files that a sandbox must let it read.
    pub(crate) fn needs(&self) -> &[PathBuf] {
        if let RunnerBackend::Program { needs, .. } = &self.means {
            needs
        } else {
            &[]
        }
    }

    /// All that it prints goes into `trace`.
    pub(crate) fn run(&self, task: &Task<'_>, trace: &mut String) -> Result<Work, Stop> {
        let (words, variables) = match &self.means {
            RunnerBackend::Endpoint(endpoint) => return self.ask(endpoint, task, trace),
            RunnerBackend::Program {
                words, variables, ..
            } => (words, variables),
        };
        let Task { workspace, id, .. } = task;
        let mut command = task.sandbox.command(&words[0], workspace, Network::Shared);
        command.args(&words[1..]).envs(variables.iter().cloned());
        command.env("SKILLSTOW_USED_FILE", workspace.path("work").join(USED));
        if let Some(place) = self
            .runner
            .places()
            .first()
            .filter(|_| task.skill.is_some())
        {
            command.env(
                "SKILLSTOW_SKILL_DIR",
                workspace.path("work").join(place).join(id.as_str()),
            );
        }
        let finished = supervise(&mut command, task.case.prompt.as_bytes(), task.bounds)
            .map_err(Error::from)?;
        let [stdout, stderr] = [&finished.stdout, &finished.stderr].map(|bytes| {
            // A key that a run prints stays out of its trace, its result and the grader's sight.
            let secrets = variables.iter().filter(|(name, value)| {
                value.len() >= 8
                    && ["AUTH", "CREDENTIAL", "KEY", "PASS", "SECRET", "TOKEN"]
                        .iter()
                        .any(|part| name.to_uppercase().contains(part))
            });
            secrets.fold(
                String::from_utf8_lossy(bytes).into_owned(),
                |text, (name, value)| text.replace(value, &format!("[{name}]")),
            )
        });
        let _ = write!(
            trace,
            "--- standard output\n{stdout}\n--- standard error\n{stderr}\n"
        );
        let status = exit_of(&finished, task.bounds)?;
        let work = match self.runner {
            Runner::ClaudeCode => read_claude_code(&stdout, id),
            Runner::Codex => read_codex(&stdout, id),
            _ if status.code() == Some(127) => {
                Err("it runs in a fresh folder, so name your files as `./FILE` or in full".into())
            }
            _ => Ok(Work {
                used_skill: said_of_use(workspace),
                answer: stdout,
                ..Work::default()
            }),
        };
        match work {
            Ok(work) if status.success() => Ok(work),
            work => {
                let said = [
                    stderr.trim().lines().last(),
                    work.as_ref().err().map(String::as_str),
                ]
                .into_iter()
                .flatten();
                let parts = [format!("the runner ended with {status}")]
                    .into_iter()
                    .chain(said.map(|said| one_line(said, 300)));
                Err(Stop(
                    RunState::Errored,
                    parts.collect::<Vec<_>>().join("; "),
                ))
            }
        }
    }

    fn ask(&self, endpoint: &Endpoint, task: &Task<'_>, trace: &mut String) -> Result<Work, Stop> {
        const MAX_FIXTURE: usize = 20_000;
        #[derive(Deserialize)]
        struct Choice {
            load: bool,
        }
        let mut chat = Chat {
            instructions: String::new(),
            question: task.case.prompt.clone(),
            shape: None,
            max_tokens: 4000,
        };
        for path in task.case.files.keys() {
            let text = task.workspace.read(path).unwrap_or_default();
            let _ = write!(
                chat.question,
                "\n\nThe file {path}:\n{}",
                start_of(&text, MAX_FIXTURE)
            );
        }
        match &task.skill {
            Some(skill) if task.case.is_trigger() => {
                let listed = json!({"name": task.id, "description": skill.description}).to_string();
                chat.instructions = include_str!("prompts/trigger.txt").replace("{skill}", &listed);
                chat.shape = Some(object(json!({"load": {"type": "boolean"}})));
            }
            Some(skill) => {
                chat.instructions = format!(
                    "Follow this skill where it applies.\n\n{}",
                    skill.body.trim()
                )
            }
            None => {}
        }
        let (chat, answer) = chat_within(
            endpoint,
            self.model.as_deref().unwrap_or_default(),
            chat,
            task.bounds,
        )?;
        let _ = writeln!(trace, "--- answer\n{}", answer.text);
        let used_skill = task
            .case
            .is_trigger()
            .then(|| answer.sole(&chat).map(|Choice { load }| load))
            .transpose()?;
        let Answer {
            input_tokens,
            output_tokens,
            ..
        } = answer;
        Ok(Work {
            answer: answer.text,
            used_skill,
            model: None,
            usage: Usage {
                input_tokens,
                output_tokens,
                cost_usd: None,
            },
        })
    }
}

/// The file in which a command may say whether it used the skill.
const USED: &str = ".skillstow-used";

fn said_of_use(workspace: &Workspace) -> Option<bool> {
    match workspace.read(USED)?.trim() {
        "yes" => Some(true),
        "no" => Some(false),
        _ => None,
    }
}

/// `command` with each `./FILE` that it runs or reads in full, since it runs elsewhere. Any other may be
/// one that it writes, and stays in the workspace. The paths that it names join `needs`.
fn anchored(command: &str, environment: &Environment, needs: &mut Vec<PathBuf>) -> String {
    const PATTERN: &str = r#"(?x)
        ( (?: ^ | [;&|(<\n] ) \s* (?: \w+=\S* \s+ )*
          (?: (?: \S*/ )? (?: bash|bun|cat|dash|deno|env|exec|node|perl|python[\d.]*|ruby|run|sh|uv|zsh ) \s+ (?: -\S+ \s+ )* )* )
        ( "\.\.?/[^"]*" | '\.\.?/[^']*' | \.\.?/[^\s;&|()<>]+ )"#;
    let anchor = |found: &regex::Captures<'_>| {
        let path = environment
            .real_path(found[2].trim_matches(['"', '\'']).as_ref())
            .ok();
        let full = path
            .filter(|path| path.is_file())
            .map(|path| path.to_path_buf());
        let quoted = full
            .as_ref()
            .and_then(|full| shlex::try_quote(full.to_str()?).ok());
        let word = format!("{}{}", &found[1], quoted.as_deref().unwrap_or(&found[2]));
        needs.extend(full);
        word
    };
    let command = regex::Regex::new(PATTERN).map_or(command.into(), |regex| {
        regex.replace_all(command, anchor).into_owned()
    });
    let words = shlex::split(&command)
        .unwrap_or_default()
        .into_iter()
        .map(PathBuf::from);
    needs.extend(words.filter(|path| path.is_absolute() && path.is_file()));
    command
}

/// How a process ended, if it did so by itself.
pub(crate) fn exit_of(
    finished: &Finished,
    bounds: Bounds<'_>,
) -> Result<std::process::ExitStatus, Stop> {
    match finished.ending {
        Ending::Exited(status) => Ok(status),
        Ending::TimedOut => Err(timed_out(bounds)),
        Ending::Cancelled => Err(cancelled()),
        Ending::Suspended => Err(Stop(RunState::Errored, "it wants the terminal".into())),
        Ending::Flooded => Err(Stop(
            RunState::Errored,
            format!("it printed more than {} MiB", bounds.output >> 20),
        )),
    }
}

fn timed_out(bounds: Bounds<'_>) -> Stop {
    Stop(
        RunState::TimedOut,
        format!(
            "it was stopped after {:?}; `--timeout` allows more",
            bounds.time
        ),
    )
}

pub(crate) fn cancelled() -> Stop {
    Stop(RunState::Cancelled, "the evaluation was interrupted".into())
}

/// A request cannot be taken back, so one that is late is left to its thread.
pub(crate) fn chat_within(
    endpoint: &Endpoint,
    model: &str,
    chat: Chat,
    bounds: Bounds<'_>,
) -> Result<(Chat, Answer), Stop> {
    let ((sender, receiver), began) = (channel(), Instant::now());
    let (endpoint, model) = (endpoint.clone(), model.to_owned());
    let ask = move || {
        sender
            .send(endpoint.chat(&model, &chat).map(|answer| (chat, answer)))
            .ok()
    };
    std::thread::Builder::new()
        .spawn(ask)
        .map_err(Error::from)?;
    loop {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            _ if began.elapsed() >= bounds.time => return Err(timed_out(bounds)),
            Ok(answer) => return Ok(answer?),
            Err(RecvTimeoutError::Timeout) if !bounds.cancellation.is_requested() => {}
            Err(_) => return Err(cancelled()),
        }
    }
}
