//! Stores an optional [`Diff`] as the array `[before, after]`, for `#[serde(with)]`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::util::diff::Diff;
use crate::util::error::Result;

pub(crate) fn serialize<T: Serialize, S: Serializer>(
    diff: &Option<Diff<T>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    diff.as_ref()
        .map(|diff| (&diff.before, &diff.after))
        .serialize(serializer)
}

pub(crate) fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Diff<T>>, D::Error> {
    let pair = Option::<(T, T)>::deserialize(deserializer)?;
    Ok(pair.map(|(before, after)| Diff::new(before, after)))
}
