//! Reads an agent's transcripts, each from where the last reading stopped. Only the openings of skills are
//! kept, and never a prompt.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Seek as _, SeekFrom};
use std::path::Path;

use ignore::WalkBuilder;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tracing::debug;

use super::formats::{Opening, TranscriptFormat, time_of};
use crate::home::Home;
use crate::platform::conventions::PathText as _;
use crate::store::Cache;
use crate::util::error::Result;

/// What is known of one agent's sessions.
pub(super) struct Sessions {
    /// By the path of the transcript. An agent may since have deleted it.
    pub(super) transcripts: BTreeMap<String, Transcript>,
    /// The time of the oldest record. It is `None` if there is none, or a transcript could not be read.
    pub(super) known_since: Option<Timestamp>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transcript {
    bytes_read: u64,
    start: Option<Timestamp>,
    /// The last opening of each skill.
    pub(super) openings: Vec<Opening>,
}

pub(super) fn read_sessions(home: &Home, format: TranscriptFormat) -> Sessions {
    let name = format!("transcripts-v1-{}", format.agent());
    let cache = Cache::<BTreeMap<String, Transcript>>::in_home(home.store.layout(), &name);
    let mut transcripts = cache.load().unwrap_or_default();
    let mut has_failed = false;
    for folder in format
        .folders(&home.environment)
        .iter()
        .filter(|folder| folder.exists())
    {
        for entry in WalkBuilder::new(folder).standard_filters(false).build() {
            let Ok(entry) = entry else {
                has_failed = true;
                continue;
            };
            let path = entry.path();
            if path
                .extension()
                .is_some_and(|extension| extension == "jsonl")
                && path.is_file()
            {
                let transcript = transcripts.entry(path.with_slashes()).or_default();
                if let Err(error) = transcript.read_on(path, format) {
                    debug!(%error, "could not read a transcript");
                    has_failed = true;
                }
            }
        }
    }
    if !transcripts.is_empty() {
        cache.save(&transcripts);
    }
    Sessions {
        known_since: if has_failed {
            None
        } else {
            transcripts
                .values()
                .filter_map(|transcript| transcript.start)
                .min()
        },
        transcripts,
    }
}

impl Transcript {
    fn read_on(&mut self, path: &Path, format: TranscriptFormat) -> Result<()> {
        let size = fs_err::metadata(path)?.len();
        if size == self.bytes_read {
            return Ok(());
        }
        // A file that has shrunk was written anew.
        if size < self.bytes_read {
            self.bytes_read = 0;
        }
        let mut reader = BufReader::new(fs_err::File::open(path)?);
        reader.seek(SeekFrom::Start(self.bytes_read))?;
        let mut line = Vec::new();
        // A line without its end is still being written.
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            self.start = self.start.or_else(|| time_of(&line));
            for opening in format.openings_in(&line) {
                self.openings.retain(|known| known.id != opening.id);
                self.openings.push(opening);
            }
            self.bytes_read += line.len() as u64;
            line.clear();
        }
        Ok(())
    }
}
