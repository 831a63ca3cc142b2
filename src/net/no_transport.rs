//! Stands in for the HTTP transport in a build without the feature `network`.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::error::{Failure, unavailable};
use super::reply::{Headers, Redirects, Reply};
use crate::util::environment::Environment;
use crate::util::error::Result;

/// A transport on which every request fails.
#[derive(Clone)]
pub(super) struct Transport;

impl Transport {
    pub(super) fn new(_: &Environment, _: Duration, _: Redirects) -> Result<Self> {
        Ok(Self)
    }

    pub(super) fn send(&self, url: &Url, _: Option<&Value>, _: &Headers) -> Result<Reply, Failure> {
        Err(unavailable(
            url,
            "this skillstow was built without the feature `network`",
        )
        .into())
    }
}
