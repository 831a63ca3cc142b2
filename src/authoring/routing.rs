//! The areas and families that a skill of an AREX-style collection gives itself.

use serde::Deserialize;

use super::{MAX_PAGE, ROUTING, stored_file};
use crate::catalog::{Category, Skill};
use crate::store::Store;
use crate::util::code::Code;
use crate::util::encoding::Text;
use crate::util::error::Result;
use crate::util::name::{MAX_LENGTH, slugify};
use crate::util::notice::Warning;

/// A family, with the names that the metadata has for it and its area.
#[derive(Clone)]
pub(crate) struct Route {
    pub(crate) category: Category,
    pub(crate) area: String,
    pub(crate) family: String,
}

/// What a skill's routing metadata file says.
pub(crate) enum Routing {
    Absent,
    /// The families of the skill. There are none if it is unclassified.
    Routes(Vec<Route>),
    Malformed(Warning),
}

#[derive(Deserialize)]
struct Metadata {
    schema_version: Option<String>,
    routing_status: Option<Status>,
    #[serde(default)]
    assignments: Vec<Assignment>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum Status {
    Classified,
    Unclassified,
}

#[derive(Deserialize)]
struct Assignment {
    area: String,
    family: String,
}

impl Routing {
    pub(crate) fn of(store: &Store, skill: &Skill) -> Result<Self> {
        let Some(tree) = skill.accepted.or(skill.pending) else {
            return Ok(Self::Absent);
        };
        let Some(bytes) = stored_file(store, tree, ROUTING)? else {
            return Ok(Self::Absent);
        };
        match parse(&bytes) {
            Ok(routes) => Ok(Self::Routes(routes)),
            Err(cause) => {
                let message = format!(
                    "the `{ROUTING}` of `{}` was passed over: {cause}; mend it, or classify the \
                     skill with `--category`",
                    skill.id
                );
                Ok(Self::Malformed(Warning::new(
                    Code::RoutingMetadata,
                    message,
                )))
            }
        }
    }
}

impl Assignment {
    fn into_route(self) -> Result<Route, String> {
        let Self { area, family } = self;
        let name = format!(
            "{}/{}",
            slugify(&area, MAX_LENGTH),
            slugify(&family, MAX_LENGTH)
        );
        let Ok(category) = name.parse() else {
            return Err(format!(
                "no category can be named after `{area:.60}` and `{family:.60}`"
            ));
        };
        Ok(Route {
            category,
            area,
            family,
        })
    }
}

/// Parses a routing metadata file. The error says in words what is wrong with it.
pub(super) fn parse(bytes: &[u8]) -> Result<Vec<Route>, String> {
    if bytes.len() as u64 > MAX_PAGE {
        return Err("it is over 1 MiB".into());
    }
    let metadata: Metadata = serde_json::from_str(&Text::decode(bytes).text)
        .map_err(|error| format!("{:.200}", error.to_string()))?;
    if let Some(version) = metadata.schema_version
        && version.split('.').next() != Some("2")
    {
        return Err(format!(
            "it has schema version `{version:.20}`, and only 2 is known"
        ));
    }
    let is_unclassified = metadata.routing_status == Some(Status::Unclassified);
    if is_unclassified && !metadata.assignments.is_empty() {
        return Err("it is unclassified, and has assignments".into());
    }
    if !is_unclassified && metadata.assignments.is_empty() {
        return Err("it has no assignments, and is not unclassified".into());
    }

    let mut routes = Vec::new();
    for assignment in metadata.assignments {
        routes.push(assignment.into_route()?);
    }
    routes.sort_by(|a, b| a.category.cmp(&b.category));
    routes.dedup_by(|a, b| a.category == b.category);
    Ok(routes)
}
