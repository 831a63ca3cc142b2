//! The skills that are compiled into the program. A newer program is their update.

use super::spool::Spool;
use super::{Location, ParsedSource, Source};
use crate::folder::intake::Limits;
use crate::object::TreePath;
use crate::skill::MANIFEST;
use crate::util::error::{Error, Result};

const SKILLS: [(&str, &str); 2] = [
    ("skill-from-source", include_str!("builtin/skill-from-source/SKILL.md")),
    ("using-skillstow", include_str!("builtin/using-skillstow/SKILL.md")),
];

pub(super) fn has(name: &str) -> bool {
    SKILLS.iter().any(|(known, _)| *known == name)
}

/// One of them, or without a name all.
pub(super) fn spelling(name: &str) -> Result<ParsedSource> {
    if !name.is_empty() && !has(name) {
        let known = SKILLS.map(|(known, _)| format!("`builtin:{known}`"));
        return Err(Error::not_found(
            format!("there is no built-in skill `{name}`"),
            format!("write {}", known.join(" or ")),
        ));
    }
    let mut spelling = ParsedSource::whole(Location::Builtin);
    spelling.scope = TreePath::parse(name)?;
    Ok(spelling)
}

pub(super) fn open(limits: &Limits) -> Result<Source> {
    let mut spool = Spool::new(limits)?;
    for (name, text) in SKILLS {
        let file = spool.write(&mut text.as_bytes(), text.len() as u64, false)?;
        spool.mount(&TreePath::parse(name)?, vec![(TreePath::parse(MANIFEST)?, file)])?;
    }
    Ok(spool.into_source(Location::Builtin))
}
