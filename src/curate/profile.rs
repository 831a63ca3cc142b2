//! The edits of `profile`: creating, choosing and removing profiles.

use super::{Edit, Session};
use crate::catalog::layout::CatalogDir;
use crate::catalog::{Profile, ProfileName};
use crate::util::error::{Error, Result};

pub(crate) enum ProfileEdit {
    /// Creates a profile, with the targets and routes of the profile `from` if one is given.
    Create {
        name: ProfileName,
        description: String,
        from: Option<ProfileName>,
    },
    /// Makes this machine use a profile.
    Use(ProfileName),
    Remove(ProfileName),
}

impl Edit for ProfileEdit {
    fn apply(&self, session: &mut Session<'_>) -> Result<String> {
        match self {
            Self::Create {
                name,
                description,
                from,
            } => {
                create_profile(session, name, description, from.as_ref())?;
                Ok(format!("Create the profile {name}"))
            }
            Self::Use(name) => {
                session.draft.base.known_profile(name)?;
                session.settings.profile = name.clone();
                Ok(format!("Use the profile {name}"))
            }
            Self::Remove(name) => {
                remove_profile(session, name)?;
                Ok(format!("Remove the profile {name}"))
            }
        }
    }
}

fn create_profile(
    session: &mut Session<'_>,
    name: &ProfileName,
    description: &str,
    from: Option<&ProfileName>,
) -> Result<()> {
    let catalog = &session.draft.base;
    if catalog.profile_names()?.contains(name) {
        let message = format!("the profile `{name}` exists already");
        return Err(Error::invalid(message, "choose another name"));
    }
    let mut profile = match from {
        Some(from) => catalog.known_profile(from)?,
        None => Profile::default(),
    };
    profile.description = Some(description.into());
    session
        .draft
        .edit(CatalogDir::Profiles.path(name), |stored| *stored = profile)?;

    if let Some(from) = from {
        session.edit_routes(|routes| {
            if let Some(targets) = routes.get(from).cloned() {
                routes.insert(name.clone(), targets);
            }
        })?;
    }
    Ok(())
}

fn remove_profile(session: &mut Session<'_>, name: &ProfileName) -> Result<()> {
    if *name == session.settings.profile {
        return Err(Error::invalid(
            format!("this machine uses the profile `{name}`"),
            "run `skillstow profile use` with another first",
        ));
    }
    session.draft.base.known_profile(name)?;
    session.draft.set(CatalogDir::Profiles.path(name), None);
    session.edit_routes(|routes| {
        routes.remove(name);
    })
}
