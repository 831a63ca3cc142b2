//! The syntax that all names in a catalog share, which makes each one safe as a file name.

use std::fmt::Display;

use itertools::Itertools as _;
use strum::VariantArray;
use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

use super::error::{Error, Result};

pub(crate) const MAX_LENGTH: usize = 64;

/// Whether `text` is lowercase ASCII words of letters and digits, joined by single hyphens.
pub(crate) fn is_slug(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    text.len() <= MAX_LENGTH && text.split('-').all(is_word)
}

/// Turns `text` into a slug of at most `length` bytes. The result may be empty.
pub(crate) fn slugify(text: &str, length: usize) -> String {
    let plain: String = text.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let mut words = plain
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(length);
    slug.trim_end_matches('-').to_owned()
}

/// Makes a readable slug from `label` and a hash of `identity`. Two machines give the same identity
/// the same slug, and different ones different slugs, so their histories merge without a clash.
pub(crate) fn unique_slug(label: &str, identity: &str) -> String {
    let digest = blake3::hash(identity.as_bytes()).to_hex();
    slugify(
        &format!("{} {}", slugify(label, 40), &digest[..8]),
        MAX_LENGTH,
    )
}

/// Returns the readable part of a slug that [`unique_slug`] has made. Any other slug stays whole.
pub(crate) fn without_digest(slug: &str) -> &str {
    match slug.rsplit_once('-') {
        Some((label, digest))
            if digest.len() == 8 && digest.bytes().all(|byte| byte.is_ascii_hexdigit()) =>
        {
            label
        }
        _ => slug,
    }
}

/// Returns a hint that names the candidate nearest to a mistyped word, or else just `fallback`.
pub(crate) fn suggest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    fallback: &str,
) -> String {
    let typed = typed.to_lowercase();
    let best = candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate))
        .filter(|(similarity, _)| *similarity > 0.8)
        .max_by(|(a, _), (b, _)| a.total_cmp(b));
    match best {
        Some((_, best)) => format!("did you mean `{best}`? If not, {fallback}"),
        None => fallback.into(),
    }
}

/// Lets `#[serde(try_from = "String")]` use a type's `FromStr`.
macro_rules! parsed_from_string {
    ($name:ident) => {
        impl TryFrom<String> for $name {
            type Error = $crate::util::error::Error;

            fn try_from(text: String) -> std::result::Result<Self, Self::Error> {
                text.parse()
            }
        }
    };
}
pub(crate) use parsed_from_string;

/// Lets an enum be parsed, also by `#[serde(try_from = "String")]`, from the names that it prints.
macro_rules! parsed_from_variant_names {
    ($name:ident) => {
        impl std::str::FromStr for $name {
            type Err = $crate::util::error::Error;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                $crate::util::name::parse_variant(text)
            }
        }

        $crate::util::name::parsed_from_string!($name);
    };
}
pub(crate) use parsed_from_variant_names;

/// Returns the variant that `text` names, in any letter case. The error lists them all.
pub(crate) fn parse_variant<T: VariantArray + Display + Copy>(text: &str) -> Result<T> {
    let is_named = |variant: &&T| variant.to_string().eq_ignore_ascii_case(text.trim());
    if let Some(variant) = T::VARIANTS.iter().find(is_named) {
        return Ok(*variant);
    }
    let mut names: Vec<_> = T::VARIANTS
        .iter()
        .map(|variant| format!("`{variant}`"))
        .collect();
    let last = names.pop().unwrap_or_default();
    Err(Error::invalid(
        format!("`{text}` is not {} or {last}", names.join(", ")),
        "choose one of those",
    ))
}

/// Defines a string type that holds only slugs, wherever it was read from.
macro_rules! slug_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(try_from = "String")]
        #[schemars(extend("pattern" = "^[a-z0-9]+(-[a-z0-9]+)*$", "maxLength" = 64))]
        $visibility struct $name(std::sync::Arc<str>);

        impl $name {
            /// The name as text.
            $visibility fn as_str(&self) -> &str {
                &self.0
            }
        }

        $crate::util::name::parsed_from_string!($name);

        impl std::str::FromStr for $name {
            type Err = $crate::util::error::Error;

            fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
                if $crate::util::name::is_slug(text) {
                    return Ok(Self(text.into()));
                }
                Err(Self::Err::invalid(
                    format!("`{text}` is not a valid {}", $what),
                    "use up to 64 lowercase letters, digits and single inner hyphens",
                ))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}
pub(crate) use slug_type;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_keep_what_can_be_kept() {
        assert_eq!(slugify("Café au_Lait!", 64), "cafe-au-lait");
        assert_eq!(slugify("-tea", 64), "tea");
        assert_eq!(slugify("green tea", 6), "green");
        assert_eq!(slugify("绿茶", 64), "");
    }

    #[test]
    fn any_text_gives_a_valid_unique_slug() {
        crate::testing::check(
            (|label, identity| is_slug(&unique_slug(&label, &identity)))
                as fn(String, String) -> bool,
        );
    }
}
