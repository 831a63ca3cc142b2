//! Fetches sources and reads their skills, under the catalog's limits and policy.

mod attempts;
mod choose;
pub(crate) mod closure;
pub(crate) mod fetch;
mod installed;
pub(crate) mod open;
pub(crate) mod options;
mod renamed_plugin;
pub(crate) mod take;
pub(crate) mod upstream_catalog;
