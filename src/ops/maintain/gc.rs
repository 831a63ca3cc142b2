//! Plans `gc`, which reclaims the space of objects that nothing needs.

use std::time::Duration;

use jiff::Timestamp;

use crate::home::Home;
use crate::home::collection::Collection;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Maintenance, Request};
use crate::util::error::Result;

/// Plans deleting what no revision, operation, receipt or known lock needs. With `older_than`,
/// operations and revisions of that age are deleted first; head never is.
pub(crate) fn plan_gc(home: &Home, older_than: Option<Duration>) -> Result<Plan<'_>> {
    let cutoff = older_than.map(|age| Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN));
    let request = Request {
        maintenance: Some(Maintenance::Collect(Collection::new(cutoff))),
        ..Request::default()
    };
    make_plan(home, request)
}
