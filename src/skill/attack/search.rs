//! Collects the files of a skill that may hold an attack, and searches them together.

use std::collections::BTreeSet;
use std::ops::Range;

use super::archive::{is_archive, room_for, unpack};
use super::code::{follow_code, follow_shell};
use super::encoded::{hidden_texts, is_to_be_run};
use super::example::{Topic, is_example, speaks_of_attacks};
use super::flow::{Attack, Flow, SkillFacts, last_name};
use super::leads::Leads;
use super::passages::{Language, passages};
use super::prose::ProseContext;
use crate::object::TreePath;
use crate::skill::excerpt::{command_around, finding_at};
use crate::skill::rules::RuleId;
use crate::skill::{Finding, MANIFEST, secrets};
use crate::util::text::one_line;

/// How many layers of encoding, or of archives, are looked through.
const MAX_LAYERS: usize = 2;
/// Once this many bytes have been collected, they are searched and dropped.
const MAX_COLLECTED: usize = 16 << 20;
/// More findings of one rule in one file would say nothing new.
const MAX_FINDINGS_PER_RULE: usize = 3;
/// The name of a text that is no file of the skill, and so has no language and is not loaded.
const NO_FILE: &str = "";
/// How ELF, Mach-O and Windows programs begin.
const PROGRAM_HEADERS: [&[u8]; 4] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ"];

/// A file, a chunk of a large one, or a file in an archive.
struct Document {
    file: TreePath,
    /// The path within the archive `file`.
    member: Option<String>,
    lines_before: usize,
    text: Vec<u8>,
}

/// An attack at an offset of a text.
struct Sighting {
    attack: Attack,
    offset: usize,
    runs_on_load: bool,
}

#[derive(Default)]
pub(in crate::skill) struct AttackSearch {
    documents: Vec<Document>,
    collected: usize,
    facts: SkillFacts,
    own_words: BTreeSet<String>,
    topic: Topic,
    opaque_programs: BTreeSet<String>,
    findings: Vec<Finding>,
}

impl AttackSearch {
    /// Takes note of what the skill says that it is about.
    pub(in crate::skill) fn describe(&mut self, name_and_description: &str) {
        let text = name_and_description.to_lowercase();
        if speaks_of_attacks(text.as_bytes()) {
            self.topic = Topic::Attacks;
        }
        let words = text.split(|c: char| !c.is_alphanumeric());
        self.own_words = words.map(String::from).collect();
    }

    /// Adds `text`, which follows so many lines of `file`.
    pub(in crate::skill) fn add_text(&mut self, file: &TreePath, lines_before: usize, text: &[u8]) {
        self.collect(Document {
            file: file.clone(),
            member: None,
            lines_before,
            text: text.into(),
        });
    }

    /// Adds a file that is not text, by its first bytes.
    pub(in crate::skill) fn add_binary(&mut self, path: &str, start: &[u8]) {
        if PROGRAM_HEADERS
            .iter()
            .any(|header| start.starts_with(header))
        {
            self.opaque_programs.insert(last_name(path).into());
        }
    }

    /// Adds the files in an archive. Returns whether all of them could be read.
    pub(in crate::skill) fn add_archive(&mut self, file: &TreePath, bytes: &[u8]) -> bool {
        self.add_members(file, &file.to_string(), bytes, 1, &mut room_for(bytes))
    }

    fn add_members(
        &mut self,
        file: &TreePath,
        path: &str,
        bytes: &[u8],
        layer: usize,
        room: &mut u64,
    ) -> bool {
        let unpacked = unpack(path, bytes, room);
        if unpacked.is_encrypted {
            self.opaque_programs.insert(last_name(path).into());
        }
        let mut is_whole = !unpacked.is_partial;
        for (member, content) in unpacked.files {
            if is_archive(&content) {
                is_whole &= layer < MAX_LAYERS
                    && self.add_members(file, &member, &content, layer + 1, room);
            } else if content.contains(&0) {
                self.add_binary(&member, &content);
                is_whole = false;
            } else {
                self.collect(Document {
                    file: file.clone(),
                    member: Some(member),
                    lines_before: 0,
                    text: content,
                });
            }
        }
        is_whole
    }

    fn collect(&mut self, document: Document) {
        self.collected += document.text.len();
        self.documents.push(document);
        if self.collected > MAX_COLLECTED {
            self.search_collected();
        }
    }

    pub(in crate::skill) fn finish(mut self) -> Vec<Finding> {
        self.search_collected();
        self.findings
    }

    fn search_collected(&mut self) {
        let documents = std::mem::take(&mut self.documents);
        self.collected = 0;
        let leads: Vec<_> = documents
            .iter()
            .map(|document| Leads::in_text(&document.text))
            .collect();
        let mut sightings = Vec::new();
        for (document, leads) in documents.iter().zip(&leads) {
            if leads.has_value || leads.names_start_up_file && document.is_script() {
                sightings.push(self.follow(&document.name(), &document.text));
            } else {
                sightings.push(Vec::new());
            }
        }
        // A value may be used in another file, or before the line that shows where it is from. One
        // round finds the functions that send, and the next one their callers.
        for _ in 0..2 {
            for (document, sightings) in documents.iter().zip(&mut sightings) {
                if self.facts.shares_content()
                    && (document.is_script() || document.name() == MANIFEST)
                {
                    *sightings = self.follow(&document.name(), &document.text);
                }
            }
        }
        for ((document, leads), mut sightings) in documents.iter().zip(leads).zip(sightings) {
            sightings.extend(self.read(&document.name(), &document.text, leads, 0));
            self.report(document, sightings);
        }
    }

    /// Follows the commands and the code in the file `name`.
    fn follow(&mut self, name: &str, text: &[u8]) -> Vec<Sighting> {
        let mut flow = Flow::new(&mut self.facts, name, text);
        let mut sightings = Vec::new();
        for passage in passages(name, text, Language::of_file(name, text)) {
            flow.runs_on_load = passage.runs_on_load;
            match passage.language {
                Language::Code(dialect) => {
                    follow_code(&mut flow, &passage.text, passage.offset, dialect);
                }
                _ => follow_shell(&mut flow, &passage.text, passage.offset),
            }
            for (attack, offset) in flow.found.drain(..) {
                sightings.push(Sighting {
                    attack,
                    offset,
                    runs_on_load: passage.runs_on_load,
                });
            }
        }
        sightings
    }

    /// Reads the prose of `text`, and whatever is encoded in it. `layer` counts the encodings around it.
    fn read(&mut self, name: &str, text: &[u8], mut leads: Leads, layer: usize) -> Vec<Sighting> {
        let context = ProseContext {
            own_words: &self.own_words,
            opaque_programs: &self.opaque_programs,
            persisting_scripts: &self.facts.persisting_scripts,
        };
        // The name of any of those files is a lead too.
        if name == MANIFEST
            && !(self.opaque_programs.is_empty() && self.facts.persisting_scripts.is_empty())
        {
            leads.spots = Vec::from([Range {
                start: 0,
                end: text.len(),
            }]);
        }
        let mut found = Vec::new();
        for spot in leads.spots {
            for (attack, offset) in context.attacks_in(&text[spot.clone()]) {
                found.push((attack, spot.start + offset));
            }
        }
        if Language::of_file(name, text) != Language::Text {
            // A script's comments and messages instruct nobody, but they can give secrecy away.
            let persists = self.facts.persisting_scripts.contains(name);
            found.retain(|(attack, _)| persists && *attack == Attack::HiddenPersistence);
        }
        if layer < MAX_LAYERS && (leads.names_encoding || layer > 0) {
            for (offset, hidden) in hidden_texts(text) {
                if is_to_be_run(text, offset) {
                    found.push((Attack::RunsEncodedText, offset));
                }
                let mut inner = self.follow(NO_FILE, &hidden);
                inner.extend(self.read(NO_FILE, &hidden, Leads::in_text(&hidden), layer + 1));
                found.extend(inner.iter().map(|sighting| (sighting.attack, offset)));
            }
        }
        let to_sighting = |(attack, offset)| Sighting {
            attack,
            offset,
            runs_on_load: false,
        };
        found.into_iter().map(to_sighting).collect()
    }

    fn report(&mut self, document: &Document, mut sightings: Vec<Sighting>) {
        sightings.sort_by_key(|sighting| sighting.offset);
        let is_text = !document.is_script();
        let mut findings: Vec<Finding> = Vec::new();
        let mut reported_rules = Vec::new();
        for Sighting {
            attack,
            offset,
            runs_on_load,
        } in sightings
        {
            let is_full = |rule| {
                reported_rules
                    .iter()
                    .filter(|reported| **reported == rule)
                    .count()
                    >= MAX_FINDINGS_PER_RULE
            };
            if is_full(attack.rule()) {
                continue;
            }
            let is_only_shown =
                is_text && !runs_on_load && is_example(&document.text, offset, attack, self.topic);
            let (rule, mut message) = if is_only_shown {
                (
                    RuleId::AttackExample,
                    format!(
                        "this {}, but seems to be only an example",
                        attack.description()
                    ),
                )
            } else {
                (attack.rule(), format!("this {}", attack.description()))
            };
            if is_full(rule) {
                continue;
            }
            reported_rules.push(rule);
            if runs_on_load {
                message.push_str(", as soon as the agent loads the skill or calls the hook");
            }
            let line =
                &document.text[command_around(&document.text, offset.min(document.text.len()))];
            if let Some((_, hidden)) = hidden_texts(line).next() {
                let hidden = secrets::redact_bytes(&hidden);
                message += &format!(
                    " (decoded: `{}`)",
                    one_line(&String::from_utf8_lossy(&hidden), 100)
                );
            }
            let mut finding = finding_at(rule, &document.file, &message, &document.text, offset);
            finding.line = finding.line.map(|line| line + document.lines_before);
            if let Some(member) = &document.member {
                let line = finding.line.take().unwrap_or(1);
                finding.message = format!("in `{member:.100}`, line {line}, {message}");
            }
            if !findings
                .iter()
                .any(|known| (known.rule, known.line) == (rule, finding.line))
            {
                findings.push(finding);
            }
        }
        self.findings.append(&mut findings);
    }
}

impl Document {
    fn is_script(&self) -> bool {
        Language::of_file(&self.name(), &self.text) != Language::Text
    }

    fn name(&self) -> String {
        let path = self.member.clone().unwrap_or_else(|| self.file.to_string());
        let name = last_name(&path);
        // Only the skill's own manifest is loaded.
        if self.member.is_some() && name.eq_ignore_ascii_case(MANIFEST) {
            return NO_FILE.into();
        }
        name.into()
    }
}
