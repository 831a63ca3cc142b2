//! `--help`, and what is said of a wrong command line.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::process::ExitCode;

use clap::error::ContextKind;
use clap::{ColorChoice, CommandFactory as _, FromArgMatches as _, Parser as _};

use super::commands::TASKS;
use super::line::escape;
use super::ui::Ui;
use super::{Cli, GlobalArgs};
use crate::git::without_credentials;
use crate::util::error::{Error, ErrorKind};

const BEGINNING: &str = "
  skillstow adopt                                  # take in the skills that your agents have
  skillstow add owner/repo --all --to claude-code  # deploy new ones
  skillstow help add                               # any command's flags and examples";

/// What other tools call our commands.
const HABITS: [(&[&str], &str); 6] = [
    (&["install"], "`skillstow add` takes new skills in, and `skillstow sync` deploys a lock"),
    (&["uninstall", "rm", "delete"], "`skillstow remove` takes skills out"),
    (
        &["rollback", "revert"],
        "`skillstow undo` reverts a command, and `skillstow restore` brings back a revision",
    ),
    (&["upgrade", "outdated"], "`skillstow update` fetches what has changed upstream"),
    (&["init"], "nothing needs setting up; begin with `skillstow adopt` or `skillstow add`"),
    (
        &["config"],
        "`skillstow settings` is for this machine, and `skillstow policy` for the catalog",
    ),
];

/// Only a line that ends in help or a complaint pays for laying the help out.
pub(super) fn parse(arguments: &[OsString]) -> Result<Cli, clap::Error> {
    Cli::try_parse_from(arguments).or_else(|_| {
        let command = by_task(with_examples(Cli::command().color(colour_among(arguments))));
        Cli::from_arg_matches(&command.try_get_matches_from(arguments)?)
    })
}

/// Clap stops at `--help` or a mistake without handing any flag over.
fn colour_among(arguments: &[OsString]) -> ColorChoice {
    let mut values = arguments.windows(2).filter_map(|pair| {
        let word = pair[1].to_str()?;
        if pair[0] == "--color" { Some(word) } else { word.strip_prefix("--color=") }
    });
    values.find_map(|value| value.parse().ok()).unwrap_or_default()
}

/// Every command but `help`, with all its arguments and examples.
pub(super) fn all_commands() -> clap::Command {
    with_examples(Cli::command().disable_help_subcommand(true))
        .after_help(format!("Examples:{BEGINNING}"))
}

/// Lists the commands by task, which clap cannot do by itself.
fn by_task(command: clap::Command) -> clap::Command {
    let (header, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut template = String::from("{about}\n\n{usage-heading} {usage}\n");
    for (task, names) in TASKS {
        let _ = writeln!(template, "\n{header}{task}:{header:#}");
        for subcommand in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = subcommand.get_about().map(ToString::to_string).unwrap_or_default();
            let _ =
                writeln!(template, "  {literal}{:11}{literal:#} {about}", subcommand.get_name());
        }
    }
    let _ = write!(
        template,
        "\n{header}Global options:{header:#}\n{{options}}\n\nTo begin:{BEGINNING}"
    );
    // Its own list would be of bare names, copied before the commands were described.
    let own = "{about}\n\n{usage-heading} {usage}";
    command.help_template(template).mut_subcommand("help", |help| help.help_template(own))
}

/// Gives each subcommand that has no examples those of its parent that use it.
fn with_examples(mut command: clap::Command) -> clap::Command {
    fn hand_down(command: clap::Command, path: &str, offered: &str) -> clap::Command {
        let path = format!("{path}{} ", command.get_name());
        let own = command.get_after_help().map(ToString::to_string);
        let lines = offered.lines().filter(|line| format!("{} ", line.trim()).starts_with(&path));
        let help = own.or_else(|| {
            let lines = Vec::from_iter(lines);
            (!lines.is_empty()).then(|| format!("Examples:\n{}", lines.join("\n")))
        });
        let offered = help.as_deref().unwrap_or_default();
        let command = command.mut_subcommands(|child| hand_down(child, &path, offered));
        match help {
            Some(help) => command.after_help(help),
            None => command,
        }
    }
    // Until then, a command is only a name.
    command.build();
    hand_down(command, "", "")
}

fn hint_of(error: &clap::Error) -> Option<&str> {
    let ours = std::error::Error::source(error).and_then(|cause| cause.downcast_ref());
    ours.map(Error::hint).or_else(|| {
        let typed = error.get(ContextKind::InvalidSubcommand)?.to_string();
        let is_nested =
            error.get(ContextKind::Usage)?.to_string().split_whitespace().any(is_command);
        HABITS
            .iter()
            .filter(|_| !is_nested)
            .find(|(words, _)| words.contains(&typed.as_str()))
            .map(|(_, hint)| *hint)
    })
}

/// Its cause alone, on one line.
pub(super) fn usage_error(error: &clap::Error) -> Error {
    let text = error.render().to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let cause: Vec<_> = cause.split_whitespace().map(without_credentials).collect();
    Error::new(
        ErrorKind::InvalidInput,
        cause.join(" "),
        hint_of(error).unwrap_or("see `skillstow --help`"),
    )
}

pub(super) fn report_usage(error: &clap::Error, arguments: &[OsString]) -> ExitCode {
    let text = error.render().to_string();
    let hint = hint_of(error);
    let mut flags = arguments.iter().take_while(|argument| *argument != "--");
    if error.use_stderr() && flags.any(|argument| argument == "--json") {
        let cause = usage_error(error);
        let ui = Ui::new(&GlobalArgs { json: true, ..GlobalArgs::default() }, arguments);
        ui.error("usage", &cause.to_string(), cause.hint());
    } else if arguments
        .iter()
        .map(|argument| argument.to_string_lossy())
        .all(|text| is_printable(&text))
    {
        // Nothing is left to do about a closed pipe.
        let _ = error.print();
        hint.into_iter().for_each(|hint| Ui::new(&GlobalArgs::default(), arguments).hint(hint));
    } else {
        let lines = text
            .lines()
            .map(|line| line.split(' ').map(without_credentials).collect::<Vec<_>>().join(" "));
        let ui = Ui::new(&GlobalArgs::default(), arguments);
        lines.for_each(|line| ui.note(line));
    }
    // Exit 2 from a hook would make the agent discard the user's prompt.
    ExitCode::from(if error.use_stderr() && !is_hook(arguments) { 2 } else { 0 })
}

fn is_command(word: &str) -> bool {
    TASKS.iter().any(|(_, names)| names.contains(&word))
}

/// Whether the first word that names a command, and is no flag's value, is `hook`.
fn is_hook(arguments: &[OsString]) -> bool {
    let mut words = arguments.windows(2).filter(|pair| pair[0] != "--home").map(|pair| &pair[1]);
    let first = words.find(|word| word.to_str().is_some_and(is_command));
    first.map_or_else(|| arguments.iter().any(|word| word == "hook"), |word| word == "hook")
}

/// Clap quotes arguments back as they are.
fn is_printable(argument: &str) -> bool {
    escape(argument) == without_credentials(argument)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_under_one_task() {
        let command = all_commands();
        let mut all: Vec<_> = command.get_subcommands().map(clap::Command::get_name).collect();
        let mut listed: Vec<_> =
            TASKS.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        all.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, all);
    }

    #[test]
    fn every_argument_is_explained() {
        let (mut pending, mut bare) = (vec![all_commands()], Vec::new());
        while let Some(command) = pending.pop() {
            let unexplained = command.get_arguments().filter(|each| each.get_help().is_none());
            bare.extend(unexplained.map(|each| format!("{command} {}", each.get_id())));
            pending.extend(command.get_subcommands().cloned());
        }
        assert_eq!(bare, [""; 0]);
    }

    /// The commands of ours on a line of shell that do not parse.
    fn faults(line: &str) -> Vec<String> {
        let is_placeholder = |word: &str| word == "SHA256:…" || word.starts_with("$(skillstow key");
        let filled = |word: String| {
            if is_placeholder(&word) { format!("SHA256:{}", "A".repeat(43)) } else { word }
        };
        let words = Vec::from_iter(shlex::split(line).unwrap_or_default().into_iter().map(filled));
        let commands = words.split(|word| word.starts_with(['&', '|', '<', '>']));
        let ours = commands.filter(|words| words.first().is_some_and(|first| first == "skillstow"));
        let parsed = ours.map(|words| Cli::command().try_get_matches_from(words));
        parsed
            .filter_map(Result::err)
            .filter(clap::Error::use_stderr)
            .map(|error| format!("{line}: {}", usage_error(&error)))
            .collect()
    }

    #[test]
    fn every_command_has_examples_and_all_in_the_help_and_the_manual_parse() {
        let all = all_commands();
        let (mut pending, mut texts) = (Vec::from_iter(all.get_subcommands()), Vec::new());
        while let Some(command) = pending.pop() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Example"), "{command}: {:?}", command.get_about());
            texts.push(help);
            pending.extend(command.get_subcommands());
        }
        let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let pages = fs_err::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
        for page in pages.chain([root.join("README.md")]).filter(|path| path.is_file()) {
            let text = fs_err::read_to_string(page).unwrap();
            texts.extend(
                text.split("```sh\n")
                    .skip(1)
                    .filter_map(|rest| Some(rest.split_once("```")?.0.to_owned())),
            );
        }
        assert_eq!(
            Vec::from_iter(texts.iter().flat_map(|text| text.lines()).flat_map(faults)),
            [""; 0]
        );
    }
}
