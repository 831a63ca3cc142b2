//! Keeps a plugin one source of the catalog, whichever of its names the user types.

use super::open::OpenedSource;
use crate::curate::source_location::source_at;
use crate::home::{Home, HomeState};
use crate::source::Location;
use crate::util::code::Code;
use crate::util::error::{Error, Result};
use crate::util::notice::Need;

/// If `opened` is a plugin that has been renamed, makes it the source that the catalog has under any
/// of the plugin's names, or else a new one under its present name.
pub(super) fn match_renamed_plugin(
    home: &Home,
    current: &HomeState<'_>,
    opened: &mut OpenedSource,
) -> Result<()> {
    let Location::Plugin { marketplace, .. } = &opened.source.location else {
        return Ok(());
    };
    let mut chosen = None;
    for plugin in &opened.source.plugin_names {
        let location = marketplace.clone().with_plugin(Some(plugin.clone()));
        let (name, record) = source_at(
            &current.catalog,
            &current.settings,
            &home.environment,
            &location,
        )?;
        if record.pin.is_some() {
            let message = format!("this plugin is `{location}`, which is pinned");
            let need = Need::run(Code::Held, message, &["source", "unpin", name.as_str()]);
            return Err(Error::refused(need, "unpin it"));
        }
        if current.catalog.source(&name)?.is_some() {
            chosen = Some((location, record));
            break;
        }
        chosen.get_or_insert((location, record));
    }
    if let Some((location, record)) = chosen {
        opened.source.location = location;
        opened.record = record;
    }
    Ok(())
}
