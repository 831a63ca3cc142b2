//! The fuzz target for the files that agents and other tools keep in a user's home folder.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use super::scratch::{named_file, write_file};
use crate::agent::Agent;
use crate::agent::connection::{ConnectMode, Connector};
use crate::exchange::remote::aws_profile::AwsProfile;
use crate::ops::authoring::sarif::read_sarif;
use crate::ops::inspect::usage::formats::TranscriptFormat;
use crate::source::importers::{Importers, Installed};
use crate::source::npm::npmrc;
use crate::util::diff::Diff;
use crate::util::encoding::Text;
use crate::util::environment::Environment;
use crate::util::jsonc::{JsonPath, JsonText, without_emptied};

const FILES: [&str; 9] = [
    "agent-settings",
    "transcript",
    "scan.sarif",
    ".npmrc",
    ".aws/config",
    ".agents/.skill-lock.json",
    ".apm/apm.lock.yaml",
    ".tome/tome.toml",
    ".claude/skills/tea/SKILL.md",
];

/// Reads the file that the input's first line names.
pub fn user_file(input: &[u8]) {
    let Some((name, content)) = named_file(input, &FILES) else {
        return;
    };
    match name {
        "agent-settings" => connect_and_disconnect(&Text::decode(content).text),
        "transcript" => {
            for format in TranscriptFormat::ALL {
                format.openings_in(content);
            }
        }
        _ => read_from_disk(name, content),
    }
}

/// Edits `text` as the settings of each agent. An edit that works must need no second one.
fn connect_and_disconnect(text: &str) {
    remove_each_member(text);
    let command = ["skillstow".to_owned(), "hook".to_owned()];
    let folders = ["/copies".into()];
    let path = Path::new("settings");
    for agent in Agent::all() {
        for connector in Connector::all_of(agent, ConnectMode::Mcp).unwrap_or_default() {
            let edit = |text: &str, command| connector.edit(path, text, command, &folders);
            if let Ok(connected) = edit(text, Some(&command)) {
                assert_eq!(edit(&connected, Some(&command)).unwrap(), connected);
                if let Ok(disconnected) = edit(&connected, None) {
                    without_emptied(Diff::new(&connected, &disconnected), &BTreeSet::new());
                }
            }
        }
    }
}

/// If `text` is a JSON object, removing any of its keys must leave valid JSON with all the others.
fn remove_each_member(text: &str) {
    let value_of = |text: &str| JsonText::parse(text).ok()?.get(&JsonPath::default());
    let Some(Value::Object(members)) = value_of(text) else {
        return;
    };
    for key in members.keys().take(8) {
        let mut json = JsonText::parse(text).unwrap();
        while json.remove(&JsonPath::of(&[key])) {}
        let mut others = members.clone();
        others.remove(key);
        assert_eq!(value_of(json.as_str()), Some(Value::Object(others)));
    }
}

fn read_from_disk(name: &str, content: &[u8]) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join(name);
    write_file(&path, content);
    let environment = Environment::new(home.path(), [("HOME".into(), home.path().into())]);
    match name {
        "scan.sarif" => drop(read_sarif(&path)),
        ".npmrc" => drop(npmrc::load(&environment)),
        ".aws/config" => drop(AwsProfile::load(&environment)),
        _ => {
            let place = home.path().join(".claude/skills/tea");
            Importers::new(&environment).recover(&Installed {
                place: &place,
                real: &place,
                manifest: content,
            });
        }
    }
}
