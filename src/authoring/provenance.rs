//! The file that says which commit a skill was written from. `format/provenance.md` defines it.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use super::evidence::Evidence;
use super::{MAX_PAGE, prose};
use crate::git::{GitRef, GitUrl, without_credentials};
use crate::object::TreePath;
use crate::util::encoding::Text;

const SCHEMA: &str = "skillstow.repo-provenance.v1";

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Provenance {
    /// Never on this machine, and never with credentials.
    pub(crate) url: Option<GitUrl>,
    pub(crate) reference: Option<GitRef>,
    pub(crate) commit: Option<GitRef>,
    pub(crate) is_dirty: Option<bool>,
    pub(crate) dirty_paths: BTreeSet<TreePath>,
    pub(crate) evidence: Evidence,
    /// Another tool wrote it, and so not all that it lists need be a path.
    pub(crate) is_foreign: bool,
    /// What it holds and should not. All of that is left out of the other fields.
    pub(crate) leaks: Vec<&'static str>,
}

impl Provenance {
    /// The error is the cause, in words.
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() as u64 > MAX_PAGE {
            return Err("it is over 1 MiB".into());
        }
        let text = Text::decode(bytes).text;
        let record = match json_block(&text).map(|block| serde_json::from_str::<Value>(&block)) {
            Some(Err(error)) => return Err(format!("its JSON block is invalid: {error}")),
            Some(Ok(record)) => record,
            None => Value::Null,
        };
        let schema = record["schema"].as_str().unwrap_or_default();
        if schema.starts_with("skillstow.") && schema != SCHEMA {
            return Err(format!("its schema `{schema:.60}` needs a newer skillstow"));
        }
        let mut found = Self {
            is_foreign: schema != SCHEMA,
            ..Self::default()
        };
        found.read_record(&record);
        if found.is_foreign {
            prose::complete(&mut found, &text);
        }
        Ok(found)
    }

    fn read_record(&mut self, record: &Value) {
        let repository = &record["repository"];
        let text = |keys: &[&str]| keys.iter().find_map(|key| repository[*key].as_str());
        text(&["remote_url"])
            .into_iter()
            .for_each(|url| self.take_url(url));
        self.reference = text(&["ref", "branch"]).and_then(|name| name.parse().ok());
        self.commit = text(&["commit"]).and_then(commit_id);
        self.is_dirty = text(&["working_tree"]).map(|state| !state.starts_with("clean"));
        self.dirty_paths = self.paths_in(&repository["dirty_paths"]);
        let groups = match &record["evidence"] {
            Value::Object(groups) => groups
                .iter()
                .map(|(name, paths)| (&**name, paths))
                .collect(),
            paths => vec![("paths", paths)],
        };
        for (group, paths) in groups
            .into_iter()
            .filter(|(name, _)| !name.contains("exclu"))
        {
            self.paths_in(paths)
                .into_iter()
                .for_each(|path| self.evidence.add(group, path));
        }
    }

    fn paths_in(&mut self, value: &Value) -> BTreeSet<TreePath> {
        match value {
            Value::String(text) if text.is_empty() => BTreeSet::new(),
            Value::String(text) => {
                let path = inside(text);
                self.leaks
                    .extend(path.is_none().then_some("a path outside the repository"));
                path.into_iter().collect()
            }
            Value::Array(items) => items.iter().flat_map(|item| self.paths_in(item)).collect(),
            Value::Object(items) => items
                .values()
                .flat_map(|item| self.paths_in(item))
                .collect(),
            _ => BTreeSet::new(),
        }
    }

    pub(super) fn take_url(&mut self, text: &str) {
        if text.starts_with(['/', '.', '~']) || text.starts_with("file:") {
            return self.leaks.push("the path of a repository on one machine");
        }
        self.leaks
            .extend((without_credentials(text) != text).then_some("a URL with credentials"));
        self.url = text.parse().ok().as_ref().map(GitUrl::public);
    }

    /// A path of the evidence that differed from the commit when the skill was written.
    pub(crate) fn uncommitted_evidence(&self) -> Option<&TreePath> {
        let watchers = self.evidence.watchers();
        self.dirty_paths
            .iter()
            .find(|path| watchers.iter().any(|(_, concerns)| concerns(path)))
    }

    /// The whole file. No JSON string spans lines, so none can end the block.
    pub(crate) fn page(&self) -> String {
        let record = json!({
            "schema": SCHEMA,
            "repository": {
                "remote_url": self.url.as_ref().map(GitUrl::to_string),
                "ref": self.reference.as_ref().map(GitRef::to_string),
                "commit": self.commit.as_ref().map(GitRef::to_string),
                "working_tree": self.is_dirty.map(|dirty| if dirty { "dirty" } else { "clean" }),
                "dirty_paths": self.dirty_paths,
            },
            "evidence": self.evidence,
        });
        format!(
            "{}\n```json\n{record:#}\n```\n",
            include_str!("template/provenance.md")
        )
    }
}

/// A commit's id, perhaps abbreviated.
pub(super) fn commit_id(text: &str) -> Option<GitRef> {
    let is_id = (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    text.to_ascii_lowercase().parse().ok().filter(|_| is_id)
}

/// A path from a repository's root, unless it leads elsewhere.
pub(super) fn inside(text: &str) -> Option<TreePath> {
    let is_absolute = text.starts_with('/') || text.starts_with("~/") || text.contains(":\\");
    TreePath::parse(text).ok().filter(|_| !is_absolute)
}

fn json_block(text: &str) -> Option<String> {
    let is_start = |event: &Event<'_>| matches!(event, Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(kind))) if &**kind == "json");
    let mut events = Parser::new(text);
    events.find(is_start)?;
    let inner = events.take_while(|event| *event != Event::End(TagEnd::CodeBlock));
    let texts = inner.filter_map(|event| match event {
        Event::Text(text) => Some(text.into_string()),
        _ => None,
    });
    Some(texts.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_path_is_read_back_as_it_was_written() {
        let survives = |name: String| {
            let Some(path) = inside(&format!("a/```\n{name}")) else {
                return true;
            };
            let mut written = Provenance {
                is_dirty: Some(true),
                ..Provenance::default()
            };
            written.dirty_paths.insert(path.clone());
            written.evidence.add("paths", path);
            Provenance::parse(written.page().as_bytes()) == Ok(written)
        };
        crate::testing::check(survives as fn(String) -> bool);
    }

    #[test]
    fn no_text_yields_a_local_address() {
        let is_remote = |text: String| {
            let page = format!("- Remote URL: file://{text}\n- Commit: {text}\n# Evidence\n{text}");
            let url = Provenance::parse(page.as_bytes())
                .ok()
                .and_then(|found| found.url);
            url.is_none_or(|url| !url.is_local())
        };
        crate::testing::check(is_remote as fn(String) -> bool);
    }
}
