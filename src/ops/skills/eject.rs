//! Plans `eject`, which stops managing deployed copies and leaves them in place.

use crate::home::Home;
use crate::plan::Plan;
use crate::plan::make::make_plan;
use crate::plan::request::{Deployment, Request};
use crate::util::error::Result;

/// Plans dropping the receipts at `targets`, or everywhere if none is named. The copies stay as
/// plain files.
pub(crate) fn plan_eject(home: &Home, targets: Vec<String>) -> Result<Plan<'_>> {
    make_plan(
        home,
        Request {
            deployment: Deployment::Eject(targets),
            ..Request::default()
        },
    )
}
