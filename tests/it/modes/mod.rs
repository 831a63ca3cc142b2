//! Targets that get a router, stubs, one role's skills, or pinned links.

mod links;
mod roles;
mod router;
mod stubs;

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use crate::harness::Machine;
use crate::system::{PathText as _, canonical};

fn frontmatter(text: &str) -> Option<Value> {
    serde_saphyr::from_str(
        text.trim_start_matches('\u{feff}')
            .strip_prefix("---")?
            .split("\n---")
            .next()?,
    )
    .ok()
}

impl Machine {
    /// The skills that an agent lists if it looks at every depth, and honours the frontmatter's flag.
    pub fn listing(&self, target: &str) -> Vec<String> {
        let manifests = self
            .contents(target)
            .into_iter()
            .filter(|(path, _)| path.file_name().unwrap().eq_ignore_ascii_case("SKILL.md"));
        let is_hidden = |text: &str| match frontmatter(text) {
            Some(keys) => keys["disable-model-invocation"] == true,
            None => text
                .lines()
                .any(|line| line == "disable-model-invocation: true"),
        };
        let listed =
            manifests.filter(|(_, (_, bytes))| !is_hidden(&String::from_utf8_lossy(bytes)));
        listed
            .map(|(path, _)| path.parent().unwrap().with_slashes())
            .collect()
    }

    /// Follows every link of the router's own pages. Returns each skill with the links that it took.
    pub fn walk_router(&self, target: &str) -> BTreeMap<String, usize> {
        let router = self.path(target).join("skill-router");
        let (mut pending, mut skills) = (
            VecDeque::<(PathBuf, usize)>::from([(router.join("SKILL.md"), 0)]),
            BTreeMap::new(),
        );
        while let Some((page, depth)) = pending.pop_front() {
            let text = fs_err::read_to_string(&page).unwrap();
            assert!(text.len() <= 12_000, "{}", page.with_slashes());
            for event in Parser::new_ext(
                &text,
                Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS,
            ) {
                assert!(
                    !matches!(
                        event,
                        Event::Html(_)
                            | Event::InlineHtml(_)
                            | Event::Start(Tag::Image { .. } | Tag::Emphasis)
                    ),
                    "{event:?}"
                );
                let Event::Start(Tag::Link { dest_url, .. }) = event else {
                    continue;
                };
                let end = canonical(&page.parent().unwrap().join(Path::new(
                    &*percent_decode_str(&dest_url).decode_utf8().unwrap(),
                )));
                if end.starts_with(router.join("references")) {
                    pending.push_back((end, depth + 1));
                } else {
                    skills
                        .entry(
                            end.parent()
                                .unwrap()
                                .file_name()
                                .unwrap()
                                .display()
                                .to_string(),
                        )
                        .or_insert(depth + 1);
                }
            }
        }
        skills
    }
}
