//! The private count of what agents were given. It has times and ids, and never a prompt.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Write as _};

use jiff::Timestamp;

use crate::platform::files::private_open_options;
use crate::skill::SkillId;
use crate::store::Layout;
use crate::util::error::{Result, if_found};

/// One appending write, so that turns in several agents need no lock.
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

/// How often each skill was served, and when last. A torn line is passed over.
pub(crate) fn read(layout: &Layout) -> Result<BTreeMap<SkillId, (u64, Timestamp)>> {
    let mut counts = BTreeMap::new();
    let Some(file) = if_found(fs_err::File::open(layout.served()))? else {
        return Ok(counts);
    };
    let parse = |line: &[u8]| {
        let (time, id) = std::str::from_utf8(line).ok()?.split_once(' ')?;
        Some((
            Timestamp::from_second(time.parse().ok()?).ok()?,
            id.trim().parse::<SkillId>().ok()?,
        ))
    };
    for line in BufReader::new(file).split(b'\n') {
        if let Some((time, id)) = parse(&line?) {
            let (count, last) = counts.entry(id).or_insert((0, time));
            (*count, *last) = (*count + 1, time.max(*last));
        }
    }
    Ok(counts)
}
