//! Says whether a command works on the catalog or on the nearest project.

/// What a command reads and changes.
///
/// Commands with a `--project` flag pass a scope to one function, which does what the two cases
/// have in common and branches where they differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    /// The home's catalog, and the targets of this machine's profile.
    #[default]
    Catalog,
    /// The pins in the nearest project's lock, and that project's targets.
    Project,
}

impl Scope {
    /// Returns the scope that the `--project` flag selects.
    pub(crate) fn from_project_flag(project: bool) -> Self {
        if project {
            Self::Project
        } else {
            Self::Catalog
        }
    }
}
