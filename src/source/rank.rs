//! Decides which of several copies of a skill in one source is the primary one.

use super::manifest::Manifest;
use crate::object::TreePath;
use crate::skill::SkillId;

const SAMPLES: [&str; 14] = [
    "test",
    "tests",
    "__tests__",
    "testdata",
    "fixture",
    "fixtures",
    "__fixtures__",
    "template",
    "templates",
    "example",
    "examples",
    "samples",
    "node_modules",
    "vendor",
];
const TESTS: [&str; 2] = ["test", "tests"];
const RETIRED: [&str; 5] = ["deprecated", "archive", "archived", "legacy", "old"];
const TRANSLATED: [&str; 6] = ["docs", "i18n", "l10n", "locale", "locales", "translations"];
const LANGUAGES: [&str; 16] = [
    "ar", "de", "es", "fr", "hi", "it", "ja", "ko", "nl", "pl", "pt", "ru", "th", "tr", "vi", "zh",
];

/// The sort key of a copy. A lower rank is better, and earlier fields weigh more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    is_sample: bool,
    is_retired: bool,
    is_translation: bool,
    /// Whether the `SKILL.md` is a link.
    is_linked: bool,
    is_hidden: bool,
    is_outside_skills_folder: bool,
    /// Whether the folder's name differs from the skill's id.
    is_misnamed: bool,
    depth: usize,
    path: TreePath,
}

impl Rank {
    pub(super) fn of(
        path: &TreePath,
        manifest: &Manifest,
        id: &SkillId,
        folder_name: &str,
    ) -> Self {
        let names: Vec<_> = path
            .names()
            .map(|name| name.to_string().to_lowercase())
            .collect();
        let parents = &names[..names.len().saturating_sub(1)];
        let is_misnamed = id.as_str() != folder_name;
        Self {
            is_sample: parents.iter().any(|name| is_among(name, &SAMPLES))
                || (is_misnamed && names.last().is_some_and(|name| is_among(name, &SAMPLES))),
            is_retired: parents.iter().any(|name| is_among(name, &RETIRED)),
            is_translation: parents
                .iter()
                .any(|name| is_among(name, &TRANSLATED) || is_language(name)),
            is_linked: manifest.real.as_ref() != Ok(&manifest.shown),
            is_hidden: names.iter().any(|name| name.starts_with('.')),
            is_outside_skills_folder: !parents.iter().any(|name| name == "skills"),
            is_misnamed,
            depth: names.len(),
            path: path.clone(),
        }
    }

    /// Whether the skill is neither a sample, nor retired, nor a translation.
    pub(super) fn is_original(&self) -> bool {
        !self.is_sample && !self.is_retired && !self.is_translation
    }
}

/// Whether the skill at `path` is only there for a test to read.
pub(super) fn is_fixture(path: &TreePath) -> bool {
    let Some((parent, _)) = path.split_last() else {
        return false;
    };
    let mut is_category = false;
    for name in parent.names() {
        let name = name.to_string().to_lowercase();
        let name = name.trim_matches(['.', '_']).replace('_', "-");
        let is_test_data = name.ends_with("fixture")
            || name.ends_with("fixtures")
            || ["testdata", "test-data"].contains(&name.as_str());
        // `skills/test` and `plugins/test` hold skills about testing.
        if is_test_data || (TESTS.contains(&name.as_str()) && !is_category) {
            return true;
        }
        is_category = name == "skills" || name.ends_with("plugins");
    }
    false
}

/// Whether `name` is one of `words`, with or without leading dots and underscores.
fn is_among(name: &str, words: &[&str]) -> bool {
    words.contains(&name) || words.contains(&name.trim_start_matches(['.', '_']))
}

/// Whether `name` is a language tag such as `de`, `pt-br` or `zh_hans`.
fn is_language(name: &str) -> bool {
    match name.split_once(['-', '_']) {
        Some((language, region)) => LANGUAGES.contains(&language) && matches!(region.len(), 2 | 4),
        None => LANGUAGES.contains(&name),
    }
}
