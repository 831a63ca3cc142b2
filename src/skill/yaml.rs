//! Parses YAML from untrusted files, within limits that no honest frontmatter comes near.

use serde::de::DeserializeOwned;

/// The most bytes that frontmatter may have.
pub(super) const MAX_SIZE: usize = 256 << 10;
const MAX_DEPTH: usize = 32;

/// Parses `yaml`. Deep nesting and runaway aliases are errors.
pub(crate) fn read_yaml<T: DeserializeOwned>(yaml: &str) -> Result<T, Box<serde_saphyr::Error>> {
    let mut options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_nodes: 100_000,
            max_aliases: 1000,
            max_total_scalar_bytes: 4 * MAX_SIZE,
        },
    };
    options.alias_limits.max_total_replayed_events = 100_000;
    serde_saphyr::from_str_with_options(yaml, options).map_err(Box::new)
}
