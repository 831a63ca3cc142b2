//! Keeping targets, sources and the home out of each other.

use super::{Current, Home};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::path::RealPath;
use crate::folder::disk::has_receipt;

impl Home {
    /// Refuses a target that is no folder, or that overlaps the home, the pool, a source or another
    /// target.
    pub(super) fn check_target<'a>(
        &self,
        current: &Current<'_>,
        target: &RealPath,
        others: impl IntoIterator<Item = &'a RealPath>,
    ) -> Result<()> {
        if let Some(file) =
            target.ancestors().find(|path| path.exists()).filter(|path| !path.is_dir())
        {
            return Err(Error::invalid(
                format!(
                    "the target `{target}` cannot be a folder, since `{}` is a file",
                    file.display()
                ),
                "name another target",
            ));
        }
        refuse_overlap(("target", target), ("home", self.store.layout().root()))?;
        if let Some(pool) = &current.settings.pool {
            refuse_overlap(
                ("target", target),
                ("pool folder", &self.environment.real_path(pool)?),
            )?;
        }
        let enclosing = target
            .ancestors()
            .skip(1)
            .find(|folder| has_receipt(folder))
            .map(RealPath::resolve)
            .transpose()?;
        others
            .into_iter()
            .filter(|other| *other != target)
            .try_for_each(|other| refuse_overlap(("target", target), ("target", other)))?;
        enclosing
            .iter()
            .try_for_each(|other| refuse_overlap(("target", target), ("target", other)))?;
        for (name, path) in &current.settings.sources {
            let Some(source) =
                self.environment.real_path(path).ok().filter(|source| source.overlaps(target))
            else {
                continue;
            };
            if current
                .catalog
                .skills()?
                .iter()
                .any(|skill| skill.latest_origins().contains_key(name))
            {
                let hint = format!(
                    "choose another folder, or run `skillstow source remove {name}`, which keeps its skills"
                );
                refuse_overlap(("target", target), ("source", &source))
                    .map_err(|error| error.with_hint(hint))?;
            }
        }
        Ok(())
    }
}

pub(super) fn refuse_overlap(
    (role, path): (&str, &RealPath),
    (other_role, other): (&str, &RealPath),
) -> Result<()> {
    if !path.overlaps(other) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Overlap,
        format!("the {role} `{path}` overlaps the {other_role} `{other}`"),
        "choose folders of which neither contains the other",
    ))
}
