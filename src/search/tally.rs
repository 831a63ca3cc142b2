//! The private count of what agents were given. It has times and ids, and never a prompt.

use std::collections::BTreeMap;
use std::io::Write as _;

use jiff::Timestamp;

use crate::object::TreeId;
use crate::platform::files::private_open_options;
use crate::skill::SkillId;
use crate::store::Layout;
use crate::util::error::{Result, if_found};

/// One skill in one turn.
pub(crate) struct Serving {
    pub(crate) time: Timestamp,
    pub(crate) id: SkillId,
    pub(crate) tree: Option<TreeId>,
    pub(crate) agent: Option<String>,
}

impl Serving {
    fn to_line(&self) -> String {
        let tree = self.tree.map_or("-".into(), |tree| tree.to_string());
        let agent = self.agent.as_deref().unwrap_or_default();
        format!("{} {} {tree} {agent}\n", self.time.as_second(), self.id)
    }

    fn from_line(line: &[u8]) -> Option<Self> {
        let mut words = std::str::from_utf8(line).ok()?.split_whitespace();
        Some(Self {
            time: Timestamp::from_second(words.next()?.parse().ok()?).ok()?,
            id: words.next()?.parse().ok()?,
            tree: words.next().and_then(|word| word.parse().ok()),
            agent: words.next().map(String::from),
        })
    }
}

/// Appends `servings` in one write, so that turns in several agents need no lock.
pub(crate) fn record(layout: &Layout, servings: &[Serving]) -> Result<()> {
    let lines: String = servings.iter().map(Serving::to_line).collect();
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

/// Returns all that has been served. A torn line is skipped.
pub(crate) fn servings(layout: &Layout) -> Result<Vec<Serving>> {
    let bytes = if_found(fs_err::read(layout.served()))?.unwrap_or_default();
    Ok(bytes
        .split(|byte| *byte == b'\n')
        .filter_map(Serving::from_line)
        .collect())
}

/// Returns the tally of each skill that has been served.
pub(crate) fn read(layout: &Layout) -> Result<BTreeMap<SkillId, Tally>> {
    let mut tallies = BTreeMap::new();
    for Serving { time, id, .. } in servings(layout)? {
        let tally = tallies.entry(id).or_insert(Tally {
            count: 0,
            last: time,
        });
        tally.count += 1;
        tally.last = tally.last.max(time);
    }
    Ok(tallies)
}
