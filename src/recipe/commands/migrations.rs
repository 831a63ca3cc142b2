//! Decides which migrations an upgrade runs, and asks where that is not known.

use std::collections::BTreeSet;

use super::context::RecipeContext;
use super::migration_log;
use super::migration_log::Logged;
use crate::recipe::description::{Description, Migration};
use crate::recipe::marker::Marker;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// Returns the migrations of `description` that have not run on the project's data, in order.
///
/// `in_code` are those that the checkout has already. Without a marker, they may have run or not:
/// the code may have been installed afresh, or pulled by hand over older data.
pub(super) fn pending<'d>(
    context: &RecipeContext<'_>,
    description: &'d Description,
    marker: Option<&Marker>,
    in_code: &BTreeSet<String>,
) -> Result<Vec<&'d Migration>> {
    let mut pending = Vec::new();
    let mut unknown = Vec::new();
    for migration in &description.migrations {
        let id = &migration.id;
        if marker.is_some_and(|marker| marker.migrations.contains(id)) {
            continue;
        }
        pending.push(migration);
        match migration_log::look_up(context, id)? {
            Logged::MayStand => unknown.push(id.as_str()),
            Logged::Never if marker.is_none() && in_code.contains(id) => unknown.push(id),
            Logged::Never | Logged::TakenBack => {}
        }
    }
    let answer = match &context.options.migrated {
        Some(answer) => answer.clone(),
        None if unknown.is_empty() => return Ok(pending),
        None => ask(context, &unknown, marker)?,
    };
    let done = parse_answer(&answer, description, &unknown)?;
    pending.retain(|migration| !done.contains(&migration.id));
    Ok(pending)
}

fn ask(context: &RecipeContext<'_>, unknown: &[&str], marker: Option<&Marker>) -> Result<String> {
    let cause = match marker {
        Some(_) => "an earlier upgrade was taken back, and perhaps not all that it migrated",
        None => "this checkout has no marker",
    };
    let doubt = format!(
        "{cause}, so it is not known which of these migrations the data has had: {}",
        unknown.join(", ")
    );
    if let Some(asker) = &context.options.migration_asker
        && let Some(answer) = asker(&doubt)?
    {
        return Ok(answer);
    }
    // No command is suggested, because a wrong guess either way damages the data.
    let message = format!(
        "nothing was done: {doubt}; look at the data, then give `--migrated all`, `--migrated \
         none` or `--migrated ID,ID`, and the others are run"
    );
    Err(Error::refused(
        Need::manual(Code::UnknownMigrations, message),
        "say which have run",
    ))
}

/// Reads `all`, `none` or a list of ids. `all` stands for the `unknown` migrations.
fn parse_answer(
    answer: &str,
    description: &Description,
    unknown: &[&str],
) -> Result<BTreeSet<String>> {
    match answer.trim() {
        "all" => return Ok(unknown.iter().map(|id| id.to_string()).collect()),
        "none" => return Ok(BTreeSet::new()),
        _ => {}
    }
    let known = description.ids();
    let mut ids = BTreeSet::new();
    for id in answer.split(',').map(str::trim) {
        if !known.contains(id) {
            return Err(Error::not_found(
                format!("there is no migration `{id}`"),
                "give `all`, `none`, or the ids of migrations with commas between them",
            ));
        }
        ids.insert(id.to_owned());
    }
    Ok(ids)
}
