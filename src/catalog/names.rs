//! The validated names that the catalog and the settings use as keys.

use crate::util::name::slug_type;

slug_type! {
    /// The catalog's name for a place that skills come from.
    pub SourceName, "source name"
}

slug_type! {
    /// A profile's name for a target: an agent's id, or the name of a slot.
    pub TargetName, "target name"
}

slug_type! {
    /// The name of a list of targets in the catalog.
    pub(crate) ProfileName, "profile name"
}

slug_type! {
    /// This machine's name for a place that it pushes to and pulls from.
    pub(crate) RemoteName, "remote name"
}

impl Default for ProfileName {
    fn default() -> Self {
        Self("default".into())
    }
}
