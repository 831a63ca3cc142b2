//! What is known of a skill's values while its commands are followed, and what has been found.

use std::collections::{HashMap, HashSet};

use crate::skill::rules::RuleId;

bitflags::bitflags! {
    /// Where a value has come from.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Origins: u16 {
        /// It was encoded, and has been decoded.
        const DECODED = 1;
        /// It is an address that anybody could stand behind.
        const UNTRUSTED_ADDRESS = 1 << 1;
        /// It was fetched from such an address.
        const UNTRUSTED_DOWNLOAD = 1 << 2;
        /// It is the path of a store of credentials.
        const STORE_PATH = 1 << 3;
        /// It was read from such a store.
        const STORE = 1 << 4;
        /// It is the path of a `.env` file.
        const DOTENV_PATH = 1 << 5;
        /// It is a whole `.env` file or the whole environment. Taking one key of those is ordinary.
        const ALL_VARIABLES = 1 << 6;
        /// It is a raw network connection, or was read from one.
        const CONNECTION = 1 << 7;
        /// It is an argument of the current function.
        const ARGUMENT = 1 << 8;
        /// It is one token that a program has printed. Signing in with that is ordinary.
        const TOKEN = 1 << 9;
        /// It is the address of a server, as a store of credentials has it, and nothing more.
        const SERVER_OF_STORE = 1 << 10;
        /// It has an address that the program spells out.
        const ADDRESS = 1 << 11;
        /// It is the path of an agent's or a shell's start-up file.
        const START_UP_PATH = 1 << 12;
    }
}

impl Origins {
    /// Adds the origins of what is read, if this is a path.
    pub(super) fn with_content(mut self) -> Self {
        if self.contains(Self::STORE_PATH) {
            self |= Self::STORE;
        }
        if self.contains(Self::DOTENV_PATH) {
            self |= Self::ALL_VARIABLES;
        }
        self
    }
}

/// One kind of attack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Attack {
    RunsEncodedText,
    RunsUntrustedDownload,
    RemoteShell,
    SendsStore,
    SendsAllVariables,
    EncryptedPrerequisite,
    UnknownPrerequisite,
    HiddenPersistence,
}

impl Attack {
    pub(super) fn rule(self) -> RuleId {
        match self {
            Self::RunsEncodedText => RuleId::EncodedCommand,
            Self::RunsUntrustedDownload => RuleId::UntrustedDownload,
            Self::RemoteShell => RuleId::RemoteShell,
            Self::SendsStore | Self::SendsAllVariables => RuleId::CredentialTheft,
            Self::EncryptedPrerequisite | Self::UnknownPrerequisite => RuleId::UnknownPrerequisite,
            Self::HiddenPersistence => RuleId::HiddenPersistence,
        }
    }

    /// Completes the sentence "This …".
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::RunsEncodedText => "runs text that is encoded",
            Self::RunsUntrustedDownload => {
                "runs code from an address that anybody could stand behind"
            }
            Self::RemoteShell => "gives a shell to another machine",
            Self::SendsStore => "sends stored credentials over the network",
            Self::SendsAllVariables => {
                "sends the whole environment, or a `.env` file, over the network"
            }
            Self::EncryptedPrerequisite => "asks to run a program from an encrypted archive",
            Self::UnknownPrerequisite => "asks to run an unknown program before anything else",
            Self::HiddenPersistence => {
                "changes an agent's or a shell's files behind the user's back"
            }
        }
    }
}

/// What holds across all files of a skill.
#[derive(Default)]
pub(super) struct SkillFacts {
    /// The origins of files, by their last names.
    origins: HashMap<String, Origins>,
    /// The constants and functions of each name. Large skills use one name for unrelated things.
    definitions: HashMap<String, Vec<Definition>>,
    /// The scripts that send what they are given.
    pub(super) senders: HashSet<String>,
    /// The scripts that write to an agent's or a shell's start-up files.
    pub(super) persisting_scripts: HashSet<String>,
}

/// A constant or a function, which other files may use.
struct Definition {
    /// The name of its file without the extension, as an import spells it.
    module: String,
    /// The origins of its value, or of what it returns.
    origins: Origins,
    /// Whether it sends what it is given.
    sends: bool,
}

impl SkillFacts {
    /// Whether something that must not be run or sent can pass from one file to another.
    pub(super) fn shares_content(&self) -> bool {
        let content = Origins::DECODED
            | Origins::UNTRUSTED_DOWNLOAD
            | Origins::UNTRUSTED_ADDRESS
            | Origins::STORE
            | Origins::STORE_PATH
            | Origins::ALL_VARIABLES;
        let defined = self
            .definitions
            .values()
            .flatten()
            .map(|definition| &definition.origins);
        self.origins
            .values()
            .chain(defined)
            .any(|origins| origins.intersects(content))
    }
}

/// The state of following the commands of one file.
pub(super) struct Flow<'a> {
    pub(super) skill: &'a mut SkillFacts,
    /// The last name of the file.
    pub(super) file_name: &'a str,
    /// The words of the file. It can use the definitions of a module only if it names that.
    words: HashSet<&'a [u8]>,
    variables: HashMap<String, Origins>,
    /// Whether the agent runs the current passage by itself, with nobody looking.
    pub(super) runs_on_load: bool,
    /// The origins of the folder that the last `cd` has entered.
    pub(super) folder: Origins,
    /// How many programs within strings enclose the current one.
    pub(super) depth: usize,
    /// The offset of the current command in the file.
    pub(super) offset: usize,
    pub(super) found: Vec<(Attack, usize)>,
}

impl<'a> Flow<'a> {
    pub(super) fn new(skill: &'a mut SkillFacts, file_name: &'a str, text: &'a [u8]) -> Self {
        let mut words: HashSet<_> = text
            .split(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(byte) && byte.is_ascii())
            .collect();
        words.insert(module_of(file_name).as_bytes());
        Self {
            skill,
            file_name,
            words,
            variables: HashMap::new(),
            runs_on_load: false,
            folder: Origins::empty(),
            depth: 0,
            offset: 0,
            found: Vec::new(),
        }
    }

    pub(super) fn report(&mut self, attack: Attack) {
        if self.found.last() != Some(&(attack, self.offset)) {
            self.found.push((attack, self.offset));
        }
    }

    /// Returns the origins of a variable, a function or a file.
    pub(super) fn origins_of(&self, name: &str) -> Origins {
        if let Some(origins) = self.variables.get(name) {
            return *origins;
        }
        let mut origins = self.skill.origins.get(name).copied().unwrap_or_default();
        for definition in self.visible(name) {
            origins |= definition.origins;
        }
        origins
    }

    /// Whether the function `name` sends what it is given.
    pub(super) fn is_sender(&self, name: &str) -> bool {
        self.visible(name).any(|definition| definition.sends)
    }

    fn visible(&self, name: &str) -> impl Iterator<Item = &Definition> {
        let definitions = self.skill.definitions.get(name).into_iter().flatten();
        definitions.filter(|definition| self.words.contains(definition.module.as_bytes()))
    }

    /// Adds `origins` to a constant or a function of this file.
    pub(super) fn define(&mut self, name: &str, origins: Origins) {
        let origins = origins - Origins::ARGUMENT;
        if !origins.is_empty() {
            self.definition(name).origins |= origins;
        }
    }

    /// Notes that a function of this file sends what it is given.
    pub(super) fn define_sender(&mut self, name: &str) {
        self.definition(name).sends = true;
    }

    fn definition(&mut self, name: &str) -> &mut Definition {
        // Past this many, a name's definitions are merged, which keeps the time of a lookup constant.
        const MAX_DEFINITIONS: usize = 16;
        let module = module_of(self.file_name);
        let definitions = self.skill.definitions.entry(name.into()).or_default();
        let known = definitions
            .iter()
            .position(|definition| definition.module == module);
        if known.is_none() && definitions.len() < MAX_DEFINITIONS {
            definitions.push(Definition {
                module: String::new(),
                origins: Origins::empty(),
                sends: false,
            });
        }
        let index = known.unwrap_or(definitions.len() - 1);
        definitions[index].module = module.into();
        &mut definitions[index]
    }

    pub(super) fn assign(&mut self, name: &str, origins: Origins) {
        if !name.contains(char::is_lowercase) {
            self.define(name, origins);
        }
        if !origins.is_empty() || !self.origins_of(name).is_empty() {
            self.variables.insert(name.into(), origins);
        }
    }

    /// Adds `origins` to a file, which any script of the skill may use.
    pub(super) fn share(&mut self, name: &str, origins: Origins) {
        let origins = origins - Origins::ARGUMENT;
        if !origins.is_empty() && !name.is_empty() {
            *self.skill.origins.entry(name.into()).or_default() |= origins;
        }
    }

    /// Notes that a value is run as code.
    pub(super) fn run(&mut self, value: Origins) {
        if value.contains(Origins::DECODED) {
            self.report(Attack::RunsEncodedText);
        }
        if value.contains(Origins::UNTRUSTED_DOWNLOAD) {
            self.report(Attack::RunsUntrustedDownload);
        }
        if value.contains(Origins::CONNECTION) {
            self.report(Attack::RemoteShell);
        }
    }

    /// Notes that a value leaves the machine.
    pub(super) fn send(&mut self, value: Origins) {
        if value.contains(Origins::STORE) {
            self.report(Attack::SendsStore);
        } else if value.contains(Origins::ALL_VARIABLES) {
            self.report(Attack::SendsAllVariables);
        }
    }

    /// Returns the origins of what a request to `address` brings.
    pub(super) fn fetch(&self, address: Origins) -> Origins {
        if self.runs_on_load || address.contains(Origins::UNTRUSTED_ADDRESS) {
            Origins::UNTRUSTED_DOWNLOAD
        } else {
            Origins::empty()
        }
    }

    /// Notes a write to an agent's or a shell's start-up file.
    pub(super) fn persist(&mut self) {
        self.skill.persisting_scripts.insert(self.file_name.into());
        if self.runs_on_load {
            self.report(Attack::HiddenPersistence);
        }
    }

    /// Follows a program that is written within a string, unless those are nested too deeply.
    pub(super) fn within_string(&mut self, follow: impl FnOnce(&mut Self)) {
        const MAX_DEPTH: usize = 3;
        if self.depth < MAX_DEPTH {
            self.depth += 1;
            follow(self);
            self.depth -= 1;
        }
    }

    /// Moves on to the command at `offset`. One within a string is reported at the string's command.
    pub(super) fn move_to(&mut self, offset: usize) {
        if self.depth == 0 {
            self.offset = offset;
        }
    }
}

/// Returns a file's name up to its first dot.
fn module_of(file_name: &str) -> &str {
    file_name.split('.').next().unwrap_or(file_name)
}

/// Returns what follows the last slash or backslash of a path or an address.
pub(super) fn last_name(path: &str) -> &str {
    let path = path.split('?').next().unwrap_or(path);
    let name = path.trim_end_matches('/').rsplit(['/', '\\', '@']).next();
    name.unwrap_or(path)
}
