//! Completes words in a shell. The shell's script calls this program each time, so that the names of
//! skills, agents and sets are the present ones.

use std::collections::BTreeSet;
use std::ffi::OsString;

use clap::builder::ValueParser;
use clap::{Arg, Command};
use clap_complete::env::Shells;
use clap_complete::{ArgValueCandidates, CompleteEnv, CompletionCandidate, Shell};
use itertools::Itertools as _;

use super::context::Context;
use super::global_args::GlobalArgs;
use super::ui::Ui;
use crate::agent::Agent;
use crate::catalog::SetName;
use crate::home::Home;
use crate::home::skill_names::readable_project;
use crate::skill::SkillId;
use crate::util::error::{Error, Result};

/// The scripts set this variable to their shell's name when they call the program.
const VARIABLE: &str = "SKILLSTOW_COMPLETE";

/// Zsh runs a file from `fpath` as the completion itself, the first time that it is needed.
const ZSH_AUTOLOAD: &str = r#"if [ "$funcstack[1]" = "_skillstow" ]; then
    _clap_dynamic_completer_skillstow "$@"
fi
"#;

/// Returns the script that makes `shell` ask this program.
pub(super) fn script(shell: Shell) -> Result<String> {
    let shells = Shells::builtins();
    let completer = shells.completer(&shell.to_string()).ok_or_else(|| {
        Error::invalid(
            format!("there is no script for {shell}"),
            "choose another shell",
        )
    })?;
    let mut script = Vec::new();
    completer.write_registration(VARIABLE, "skillstow", "skillstow", "skillstow", &mut script)?;
    if shell == Shell::Zsh {
        script.extend(ZSH_AUTOLOAD.as_bytes());
    }
    Ok(String::from_utf8_lossy(&script).into())
}

/// If a shell is asking, prints the completions for `arguments` and returns true.
pub(super) fn answer_shell(arguments: &[OsString], all_commands: fn() -> Command) -> bool {
    if std::env::var_os(VARIABLE).is_none() {
        return false;
    }
    let mut pairs = arguments.iter().tuple_windows();
    let home = pairs
        .find(|(flag, _)| *flag == "--home")
        .map(|(_, folder)| folder.into());
    let global = GlobalArgs {
        home,
        ..GlobalArgs::default()
    };
    let folder = std::env::current_dir().ok();
    let completion =
        CompleteEnv::with_factory(|| with_candidates(all_commands(), &global)).var(VARIABLE);
    // An error would only garble the line that is being typed.
    completion
        .try_complete(arguments, folder.as_deref())
        .unwrap_or(true)
}

type ReadNames = fn(&Home) -> Result<BTreeSet<String>>;

fn with_candidates(command: Command, global: &GlobalArgs) -> Command {
    let offer_names = |mut argument: Arg| {
        let Some(read) = names_for(&argument) else {
            return argument;
        };
        let global = global.clone();
        if matches!(argument.get_long(), Some("to" | "from")) {
            argument = argument.value_delimiter(',');
        }
        argument.add(ArgValueCandidates::new(move || {
            let ui = Ui::new(&global, &[]);
            let home = Context {
                ui: &ui,
                global: &global,
            }
            .home_read_only();
            let names = home.and_then(|home| read(&home)).unwrap_or_default();
            names.into_iter().map(CompletionCandidate::new).collect()
        }))
    };
    command
        .mut_args(offer_names)
        .mut_subcommands(|subcommand| with_candidates(subcommand, global))
}

/// Returns how to read the names that `argument` takes, if it takes any.
fn names_for(argument: &Arg) -> Option<ReadNames> {
    let value_type = argument.get_value_parser().type_id();
    let value_name = argument
        .get_value_names()
        .and_then(<[_]>::first)
        .map_or("", |name| name.as_str());
    if value_type == ValueParser::from(clap::value_parser!(SetName)).type_id() {
        Some(sets)
    } else if value_name.starts_with("SKILL") {
        Some(skills)
    } else if value_name == "TARGET" || value_name == "AGENT" {
        Some(agents)
    } else if argument.get_long() == Some("source") {
        Some(sources)
    } else {
        None
    }
}

fn skills(home: &Home) -> Result<BTreeSet<String>> {
    let mut ids = home.current()?.catalog.skill_ids()?;
    if let Some(project) = readable_project(home) {
        ids.extend(project.lock.pins.into_keys());
    }
    Ok(ids.iter().map(SkillId::to_string).collect())
}

fn sets(home: &Home) -> Result<BTreeSet<String>> {
    Ok(home
        .current()?
        .catalog
        .sets()?
        .keys()
        .map(SetName::to_string)
        .collect())
}

fn sources(home: &Home) -> Result<BTreeSet<String>> {
    let sources = home.current()?.catalog.sources()?;
    Ok(sources
        .iter()
        .map(|(name, record)| record.short_name(name))
        .collect())
}

fn agents(_: &Home) -> Result<BTreeSet<String>> {
    Ok(Agent::all().iter().map(|agent| agent.id.into()).collect())
}
