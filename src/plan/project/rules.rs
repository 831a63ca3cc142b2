//! Holds a project's pins to the rules of the project and of the catalog.

use super::obtain::obtain_pins;
use crate::home::pin_license::{license_at_origin, license_for_deployment};
use crate::home::rules::Rules;
use crate::home::{Home, HomeState};
use crate::project::{Pin, PinOrigin, Project};
use crate::skill::{License, SkillId};
use crate::util::code::Code;
use crate::util::error::Result;
use crate::util::notice::Need;

/// How closely pins are looked at.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scrutiny {
    /// The lock's word on a repository's licence counts. The catalog's licences are left to the sync.
    Sync,
    /// The lock may have been edited by hand, so the repository is asked.
    Audit,
}

/// Returns a need for each of `pins` that breaks a rule, or cannot be shown to keep it. A source that is
/// not allowed is never contacted.
pub(crate) fn broken_rules(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    pins: Vec<(&SkillId, &Pin)>,
    scrutiny: Scrutiny,
) -> Result<Vec<Need>> {
    let policy = current.catalog.policy()?;
    let rules = Rules::of(&policy, Some(project));
    let mut needs = Vec::new();
    let mut passed = Vec::new();
    for (id, pin) in pins {
        let need = match pin.upstream().followed() {
            Some((location, _)) => match rules.forbids_source(&location)? {
                Some(need) => Some(need),
                None => rules
                    .forbids_as_too_new(
                        home,
                        &location,
                        pin.upstream().revision().as_deref(),
                        &policy.limits,
                    )
                    .unwrap_or_else(|error| {
                        Some(could_not_check("its age", &error.with_next_step()))
                    }),
            }
            .map(|need| Need {
                message: format!("the lock pins `{id}`, and {}", need.message),
                ..need
            }),
            None if *pin.upstream() == PinOrigin::Vendored => rules.forbids_vendoring(id)?,
            None => None,
        };
        match need {
            Some(need) => needs.push(need),
            None => passed.push((id, pin)),
        }
    }

    let of_catalog = policy
        .licenses
        .deploy
        .filter(|_| scrutiny == Scrutiny::Audit);
    if !rules.limits_licenses() && of_catalog.is_none() {
        return Ok(needs);
    }
    needs.extend(obtain_pins(home, current, project, passed.clone())?);
    for (id, pin) in passed
        .into_iter()
        .filter(|(_, pin)| home.store.has_intact_tree(pin.tree))
    {
        let license = match license_of(home, current, project, id, pin, scrutiny) {
            Ok(license) => license,
            Err(error) => {
                needs.push(could_not_check(
                    &format!("the licence of `{id}`"),
                    &error.with_next_step(),
                ));
                continue;
            }
        };
        needs.extend(rules.forbids_license(id, &license));
        if let Some(allowed) = &of_catalog
            && let Some(exclusion) = current.catalog.disallowed(&license, allowed, pin.tree)?
        {
            needs.push(exclusion.need(id, pin.tree, "would not be deployed"));
        }
    }
    Ok(needs)
}

fn license_of(
    home: &Home,
    current: &HomeState<'_>,
    project: &Project,
    id: &SkillId,
    pin: &Pin,
    scrutiny: Scrutiny,
) -> Result<License> {
    if scrutiny == Scrutiny::Sync || home.options.offline {
        return license_for_deployment(home, &current.catalog, project, id, pin);
    }
    let own = License::of(&home.store, pin.tree, None)?;
    if own.from.is_some() {
        return Ok(own);
    }
    license_at_origin(home, &current.catalog, project, pin)
}

fn could_not_check(what: &str, why: &str) -> Need {
    Need::manual(
        Code::CouldNotCheck,
        format!("{what} could not be checked: {why}"),
    )
}
