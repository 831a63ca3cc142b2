//! What stands for the models in a build without them. No such value can be made.

use std::path::Path;

use crate::util::error::{Error, Result};

pub(crate) enum Encoder {}

pub(crate) enum Reranker {}

fn missing() -> Error {
    Error::invalid(
        "this skillstow was built without local models",
        "install it with `--features models`, or use an endpoint",
    )
}

pub(crate) fn check_support() -> Result<()> {
    Err(missing())
}

impl Encoder {
    pub(crate) fn load(_: &Path) -> Result<Self> {
        Err(missing())
    }

    pub(crate) fn identity(&self) -> blake3::Hash {
        match *self {}
    }

    pub(crate) fn embed(&self, _: &[String]) -> Result<Vec<Vec<f32>>> {
        match *self {}
    }
}

impl Reranker {
    pub(crate) fn load(_: &Path) -> Result<Self> {
        Err(missing())
    }

    pub(crate) fn relevance(&self, _: &str, _: &[String]) -> Result<Vec<f32>> {
        match *self {}
    }
}
