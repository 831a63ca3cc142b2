//! The private count of what agents were given. It has times and ids, and never a prompt.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Write as _};

use jiff::Timestamp;

use crate::platform::files::private_open_options;
use crate::skill::SkillId;
use crate::store::Layout;
use crate::util::error::{Result, if_found};

/// Records that `skills` were served now. It appends in one write, so that turns in several agents
/// need no lock.
pub(crate) fn record<'a>(layout: &Layout, skills: impl Iterator<Item = &'a SkillId>) -> Result<()> {
    let now = Timestamp::now().as_second();
    let lines: String = skills.map(|id| format!("{now} {id}\n")).collect();
    if !lines.is_empty() && !layout.is_read_only() {
        private_open_options()
            .create(true)
            .append(true)
            .open(layout.served())?
            .write_all(lines.as_bytes())?;
    }
    Ok(())
}

/// How often a skill has been served, and when last.
pub(crate) struct Tally {
    pub(crate) count: u64,
    pub(crate) last: Timestamp,
}

/// Returns the tally of each skill that has been served. A torn line is skipped.
pub(crate) fn read(layout: &Layout) -> Result<BTreeMap<SkillId, Tally>> {
    let mut tallies = BTreeMap::new();
    let Some(file) = if_found(fs_err::File::open(layout.served()))? else {
        return Ok(tallies);
    };
    for line in BufReader::new(file).split(b'\n') {
        if let Some((time, id)) = parse_line(&line?) {
            let tally = tallies.entry(id).or_insert(Tally {
                count: 0,
                last: time,
            });
            tally.count += 1;
            tally.last = tally.last.max(time);
        }
    }
    Ok(tallies)
}

fn parse_line(line: &[u8]) -> Option<(Timestamp, SkillId)> {
    let (seconds, id) = std::str::from_utf8(line).ok()?.split_once(' ')?;
    let time = Timestamp::from_second(seconds.parse().ok()?).ok()?;
    Some((time, id.trim().parse().ok()?))
}
