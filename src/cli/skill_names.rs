//! Parses the command line so that a skill's frontmatter name may stand for its id.
//!
//! Commands declare their arguments as `SkillId`, and see only ids. If a name was typed in such an
//! argument, the line is parsed again, with a value parser that knows the id of that name.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ffi::OsString;

use clap::builder::ValueParser;
use clap::error::ErrorKind;
use clap::{Arg, ArgMatches, Command, FromArgMatches as _, Parser};

use super::context::Context;
use super::global_args::GlobalArgs;
use super::help;
use super::ui::Ui;
use crate::home::Home;
use crate::home::skill_names::{past_or_present_skill_named, skill_named};
use crate::skill::SkillId;
use crate::util::error::ErrorKind::InvalidInput;
use crate::util::error::{Error, Result};

/// The arguments that give a new name, and mean no skill of the catalog, each after its command.
const NEW_IDS: [(&str, &str); 7] = [
    ("add", "as_id"),
    ("adopt", "skills"),
    ("capture", "name"),
    ("fork", "new"),
    ("new", "name"),
    ("new", "sub_skill"),
    ("publish", "name"),
];

/// The commands that may name a skill which has been removed.
const HISTORY_COMMANDS: [&str; 2] = ["log", "restore"];

/// The id, or the error, for each typed word that is not simply an id.
type Translations = BTreeMap<String, Result<SkillId>>;

/// Any text that was typed in place of a skill's id.
#[derive(Clone)]
struct TypedSkill(String);

/// Parses `arguments`, with the id of each skill in place of its name.
pub(super) fn parse<T: Parser>(arguments: &[OsString]) -> Result<T, clap::Error> {
    let translations = match help::parse::<T>(arguments, |command| command) {
        Ok(mut matches) => {
            let translations = translate(&matches)?;
            if translations.is_empty() {
                return T::from_arg_matches_mut(&mut matches);
            }
            translations
        }
        Err(error) if error.kind() == ErrorKind::ValueValidation => {
            let any_text = |text: &str| Ok::<_, Infallible>(TypedSkill(text.into()));
            translate(&parse_with::<T>(arguments, &any_text.into())?)?
        }
        Err(error) => return Err(error),
    };
    let id_of = move |text: &str| match translations.get(text) {
        Some(translation) => translation.clone(),
        None => text.parse::<SkillId>(),
    };
    T::from_arg_matches_mut(&mut parse_with::<T>(arguments, &id_of.into())?)
}

/// Parses `arguments`, with `parser` for each argument that names an existing skill.
fn parse_with<T: Parser>(
    arguments: &[OsString],
    parser: &ValueParser,
) -> Result<ArgMatches, clap::Error> {
    help::parse::<T>(arguments, |mut root| {
        // Subcommands are deferred, and have no arguments until they are built.
        root.build();
        with_skill_parser(root, parser)
    })
}

fn with_skill_parser(command: Command, parser: &ValueParser) -> Command {
    let name = command.get_name().to_owned();
    let id_type = ValueParser::from(clap::value_parser!(SkillId)).type_id();
    let replace_parser = |argument: Arg| {
        let is_id = argument.get_value_parser().type_id() == id_type;
        if is_id && !NEW_IDS.contains(&(name.as_str(), argument.get_id().as_str())) {
            argument.value_parser(parser.clone())
        } else {
            argument
        }
    };
    command
        .mut_args(replace_parser)
        .mut_subcommands(|subcommand| with_skill_parser(subcommand, parser))
}

/// Looks up each word of `matches` that stands for an existing skill.
fn translate(matches: &ArgMatches) -> Result<Translations, clap::Error> {
    let mut translations = Translations::new();
    let words = typed_skills(matches);
    if words.is_empty() {
        return Ok(translations);
    }
    let global = GlobalArgs::from_arg_matches(matches)?;
    let context = Context {
        ui: &Ui::new(&global, &[]),
        global: &global,
    };
    let home = context.home_read_only();
    let command = matches.subcommand_name().unwrap_or_default();
    for word in words {
        let is_id = word.parse::<SkillId>().is_ok();
        let found = match &home {
            Ok(home) => look_up(home, command, &word),
            Err(_) if is_id => continue,
            Err(error) => Err(error.clone()),
        };
        let translation = match found {
            Ok(Some(id)) if id.as_str() != word => Ok(id),
            Err(error) if !is_id || error.kind() == InvalidInput => Err(error),
            Ok(None) if !is_id => Err(Error::invalid(
                format!("`{word}` is not a valid skill id, and no skill has that name"),
                "see `skillstow list`",
            )),
            // The command itself reports an unknown id, or a home that cannot be read.
            _ => continue,
        };
        translations.insert(word, translation);
    }
    Ok(translations)
}

fn look_up(home: &Home, command: &str, word: &str) -> Result<Option<SkillId>> {
    if HISTORY_COMMANDS.contains(&command) {
        past_or_present_skill_named(home, word)
    } else {
        skill_named(home, word)
    }
}

/// Returns the values of the arguments that name existing skills.
fn typed_skills(mut matches: &ArgMatches) -> Vec<String> {
    let mut words = Vec::new();
    while let Some((command, own_matches)) = matches.subcommand() {
        matches = own_matches;
        for argument in matches.ids().map(clap::Id::as_str) {
            if NEW_IDS.contains(&(command, argument)) {
                continue;
            }
            if let Ok(Some(ids)) = matches.try_get_many::<SkillId>(argument) {
                words.extend(ids.map(SkillId::to_string));
            } else if let Ok(Some(texts)) = matches.try_get_many::<TypedSkill>(argument) {
                words.extend(texts.map(|TypedSkill(text)| text.clone()));
            }
        }
    }
    words
}
