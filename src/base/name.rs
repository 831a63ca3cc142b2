//! The syntax that all names in a catalog share, which makes each one safe as a file name.

use unicode_normalization::UnicodeNormalization as _;
use unicode_normalization::char::is_combining_mark;

pub(crate) const MAX_LENGTH: usize = 64;

/// Lowercase ASCII words of letters and digits, joined by single hyphens.
pub(crate) fn is_slug(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'))
    };
    text.len() <= MAX_LENGTH && text.split('-').all(is_word)
}

/// The slug of at most `length` bytes that is nearest to `text`. It may be empty.
pub(crate) fn slugify(text: &str, length: usize) -> String {
    let plain: String = text.nfkd().filter(|c| !is_combining_mark(*c)).collect();
    let words: Vec<_> =
        plain.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(length);
    slug.trim_end_matches('-').to_owned()
}

/// A readable slug that two machines give to the same `identity` and to nothing else, so that
/// their histories merge without a clash of names.
pub(crate) fn unique_slug(label: &str, identity: &str) -> String {
    let digest = blake3::hash(identity.as_bytes()).to_hex();
    slugify(&format!("{} {}", slugify(label, 40), &digest[..8]), MAX_LENGTH)
}

/// A hint that names the candidate nearest to a mistyped word, or else `fallback`.
pub(crate) fn suggest<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
    fallback: &str,
) -> String {
    let typed = typed.to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&typed, candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.8)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(
            || fallback.into(),
            |(_, best)| format!("did you mean `{best}`? If not, {fallback}"),
        )
}

/// Defines a string type that holds only slugs, wherever it was read from.
macro_rules! slug_type {
    ($(#[$doc:meta])* $visibility:vis $name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(try_from = "String")]
        $visibility struct $name(std::sync::Arc<str>);

        impl $name {
            /// The name as text.
            $visibility fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = $crate::base::error::Error;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::base::error::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                if $crate::base::name::is_slug(text) {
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
