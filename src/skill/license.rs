//! Which licence a skill has, as an SPDX expression, and what class that is in.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use spdx::{Expression, LicenseReq, ParseMode};

use super::fields::Fields;
use super::license_texts::Texts;
use super::{Frontmatter, manifest_bytes};
use crate::object::{BlobId, Name, TreeId};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// Longer than any licence.
pub(crate) const MAX_TEXT: u64 = 256 << 10;
/// SPDX's word for terms that could not be identified.
const UNIDENTIFIED: &str = "NOASSERTION";
const PROPRIETARY: &str = "LicenseRef-Proprietary";
const RESTRICTED: [&str; 11] = [
    "GPL-",
    "AGPL-",
    "SSPL-",
    "BUSL-",
    "FSL-",
    "Elastic-",
    "PolyForm-",
    "CC-BY-NC-",
    "CC-BY-ND-",
    "RPL-",
    "OSL-",
];
/// No free licence says these, so a text that does has been given terms of its own.
const ADDED_TERMS: [&str; 7] = [
    "commercial use",
    "commercial purposes only",
    "not for commercial",
    "commons clause",
    "personal use only",
    "research purposes only",
    "educational purposes only",
];
/// A field of only these words names a file, and no licence.
const POINTER_WORDS: &str = "see refer to in the root repository repo file for details complete full terms text license licence copying txt md";
const CONDITIONAL: [&str; 6] = ["CC-BY-", "EPL-", "MPL-", "CDDL-", "OFL-", "Artistic-"];

/// How freely a skill may be used and passed on, from most to least.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LicenseClass {
    Permissive,
    /// Attribution, or copyleft that stays within the work.
    Conditional,
    /// Strong copyleft, limits on use or change, or proprietary.
    Restricted,
    Unknown,
}

/// Where a licence was found. The first of these that says anything counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum LicenseEvidence {
    File,
    Field,
    Repository,
}

/// A skill's licence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct License {
    /// An SPDX expression. `NOASSERTION` stands for terms that were not recognised, and `NONE` for none.
    pub(crate) spdx: String,
    pub(crate) class: LicenseClass,
    pub(crate) from: Option<LicenseEvidence>,
}

impl LicenseClass {
    pub(crate) const ALL: [Self; 4] =
        [Self::Permissive, Self::Conditional, Self::Restricted, Self::Unknown];

    /// As policy and JSON spell it.
    pub(crate) fn name(self) -> &'static str {
        ["permissive", "conditional", "restricted", "unknown"][self as usize]
    }

    fn of(term: &LicenseReq) -> Self {
        let Some(id) = term.license.id() else {
            return if term.license.to_string() == PROPRIETARY {
                Self::Restricted
            } else {
                Self::Unknown
            };
        };
        let is_among =
            |prefixes: &[&str]| prefixes.iter().any(|prefix| id.name.starts_with(prefix));
        match () {
            _ if is_among(&RESTRICTED) => Self::Restricted,
            _ if is_among(&CONDITIONAL) || id.is_copyleft() => Self::Conditional,
            _ if id.is_osi_approved() || id.is_fsf_free_libre() => Self::Permissive,
            _ => Self::Unknown,
        }
    }
}

impl License {
    /// `repository` is what the skill's origin said.
    pub(crate) fn of(store: &Store, tree: TreeId, repository: Option<&str>) -> Result<Self> {
        // It is called for skill after skill, so what it loads has to stay.
        static TEXTS: Texts = Texts::new();
        let entries = store.tree(tree)?.entries;
        let files = entries
            .iter()
            .filter(|(name, _)| is_license_file(name))
            .filter_map(|(_, node)| node.as_file());
        let texts = files
            .map(|(blob, size)| if size > MAX_TEXT { Ok(Vec::new()) } else { store.blob(blob) });
        let manifest = manifest_bytes(store, tree)?;
        let text = Text::decode(&manifest);
        let field =
            || match Fields::new(&text.text, Frontmatter::parse(&text).span).get("license")? {
                Value::Array(items) => {
                    all_of(items.iter().filter_map(|item| read_field(item.as_str()?)).collect())
                }
                other => read_field(other.as_str()?),
            };

        let found = (identify(&texts.collect::<Result<Vec<_>>>()?, &TEXTS)
            .map(|spdx| (spdx, LicenseEvidence::File)))
        .or_else(|| Some((field()?, LicenseEvidence::Field)))
        .or_else(|| Some((repository?.into(), LicenseEvidence::Repository)));
        let (spdx, from) =
            found.map_or_else(|| ("NONE".into(), None), |(spdx, from)| (spdx, Some(from)));
        let mut license = Self { spdx, class: LicenseClass::Unknown, from };
        let best = LicenseClass::ALL
            .into_iter()
            .find(|class| license.holds(|term| LicenseClass::of(term) <= *class));
        license.class = best.unwrap_or(LicenseClass::Unknown);
        Ok(license)
    }

    /// Whether the terms can be met with only these classes and SPDX ids.
    pub(crate) fn is_among(&self, allowed: &BTreeSet<String>) -> bool {
        let is_allowed =
            |word: &str| allowed.iter().any(|allowed| allowed.trim().eq_ignore_ascii_case(word));
        is_allowed(self.class.name())
            || self.holds(|term| {
                is_allowed(LicenseClass::of(term).name()) || is_allowed(&term.license.to_string())
            })
    }

    fn holds(&self, test: impl FnMut(&LicenseReq) -> bool) -> bool {
        Expression::parse_mode(&self.spdx, ParseMode::LAX)
            .is_ok_and(|expression| expression.evaluate(test))
    }
}

/// Whether policy could mean anything by `word`.
pub(crate) fn is_class_or_id(word: &str) -> bool {
    LicenseClass::ALL.iter().any(|class| class.name().eq_ignore_ascii_case(word))
        || word.starts_with("LicenseRef-")
        || spdx::identifiers::LICENSES.iter().any(|license| license.name.eq_ignore_ascii_case(word))
}

pub(crate) fn is_license_file(name: &Name) -> bool {
    let name = name.to_string().to_lowercase();
    let stem = [".md", ".txt", ".rst"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(&name);
    let rest = ["license", "licence", "copying", "unlicense"]
        .iter()
        .find_map(|word| stem.strip_prefix(word));
    // `LICENSE-MIT` is one, and `license-checker.md` is not.
    rest.is_some_and(|rest| {
        ["", "-mit", "-apache", "-code", "-docs", ".lesser"]
            .iter()
            .any(|known| rest == *known || (!known.is_empty() && rest.starts_with(known)))
    })
}

/// The licence that some files give together, if there are any.
pub(crate) fn identify(files: &[Vec<u8>], texts: &Texts) -> Option<String> {
    static KNOWN: Mutex<Option<HashMap<BlobId, String>>> = Mutex::new(None);
    let one = |bytes: &Vec<u8>| {
        // Many skills carry the same file, and comparing it with every licence is slow.
        let mut known = KNOWN.lock();
        known
            .get_or_insert_default()
            .entry(BlobId::of(bytes))
            .or_insert_with(|| identify_text(&Text::decode(bytes).text, texts))
            .clone()
    };
    all_of(files.iter().map(one).collect())
}

fn all_of(ids: BTreeSet<String>) -> Option<String> {
    (!ids.is_empty()).then(|| Vec::from_iter(ids).join(" AND "))
}

fn identify_text(text: &str, texts: &Texts) -> String {
    let tagged = text.lines().take(5).find_map(|line| line.split_once("SPDX-License-Identifier:"));
    let named = tagged
        .map(|(_, id)| id)
        .or(Some(text).filter(|text| text.len() < 40))
        .and_then(|id| read_expression(id.trim()));
    let matched = || {
        let best = texts.closest(text)?;
        let words = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        let has_own_terms = ADDED_TERMS.iter().any(|term| words.contains(term))
            && !RESTRICTED.iter().any(|prefix| best.starts_with(prefix));
        Some(if has_own_terms { UNIDENTIFIED } else { best }.to_owned())
    };
    named.or_else(matched).unwrap_or_else(|| unrecognised(text))
}

fn read_expression(text: &str) -> Option<String> {
    let exact = || {
        let canonical = Expression::canonicalize(text).ok()?.unwrap_or_else(|| text.into());
        Expression::parse_mode(&canonical, ParseMode::LAX).ok().map(|_| canonical)
    };
    let wanted = essence(text);
    let is_meant = |known: &&spdx::License| {
        !wanted.is_empty()
            && [known.name, known.full_name].into_iter().any(|name| essence(name) == wanted)
    };
    exact().or_else(|| Some(spdx::identifiers::LICENSES.iter().find(is_meant)?.name.into()))
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|c: char| !c.is_alphanumeric() && c != '+')
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// What `Apache License, Version 2.0` and `apache-2.0` have in common.
fn essence(name: &str) -> String {
    words(name)
        .filter(|word| !["the", "license", "licence", "version"].contains(&&**word))
        .collect()
}

fn unrecognised(text: &str) -> String {
    let text = text.to_lowercase();
    let reserves_rights = ["proprietary", "all rights reserved", "confidential", "unlicensed"]
        .iter()
        .any(|words| text.contains(words));
    if reserves_rights { PROPRIETARY } else { UNIDENTIFIED }.into()
}

/// A field that only points to a file says nothing by itself.
fn read_field(text: &str) -> Option<String> {
    let is_pointer =
        |text: &str| words(text).all(|word| POINTER_WORDS.split(' ').any(|known| known == word));
    let before_pointer = || {
        let mut starts = text.match_indices([' ', '(']).map(|(at, _)| at);
        starts.find_map(|at| {
            read_expression(text[..at].trim_end_matches([' ', '.', ',', ';']))
                .filter(|_| is_pointer(&text[at..]))
        })
    };
    (!is_pointer(text)).then(|| {
        read_expression(text.trim()).or_else(before_pointer).unwrap_or_else(|| unrecognised(text))
    })
}
