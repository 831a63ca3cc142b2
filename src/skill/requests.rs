//! What a skill asks to be allowed or able to do. An update that asks for more says so first.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::examine::is_script;
use super::fields::Fields;
use super::scan::compile;
use super::{Frontmatter, manifest_bytes};
use crate::object::TreeId;
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// Larger files are data, and are not searched for hosts.
const MAX_SEARCHED: u64 = 16 << 20;

static HOST: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"\b(?i:https?|wss?|ftp|ssh)://(?:[^\s/@]*@)?([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)")
});

/// The tools, hooks, hosts and executables of a skill, or those that a version adds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub(crate) struct Requests {
    /// From `allowed-tools`, which an agent then uses without asking.
    pub(crate) tools: BTreeSet<String>,
    /// And other commands that an agent runs by itself.
    pub(crate) hooks: BTreeSet<String>,
    pub(crate) hosts: BTreeSet<String>,
    /// Scripts, and files with the execute bit.
    pub(crate) executables: BTreeSet<String>,
}

impl Requests {
    /// What `after` has and `before` has not.
    pub(crate) fn added(
        store: &Store,
        before: Option<TreeId>,
        after: Option<TreeId>,
    ) -> Result<Self> {
        let [old, new] = [before, after]
            .map(|tree| tree.map_or(Ok(Self::default()), |tree| Self::of(store, tree)));
        let (old, new) = (old?, new?);
        Ok(Self {
            tools: &new.tools - &old.tools,
            hooks: &new.hooks - &old.hooks,
            hosts: &new.hosts - &old.hosts,
            executables: &new.executables - &old.executables,
        })
    }

    fn of(store: &Store, tree: TreeId) -> Result<Self> {
        let manifest = manifest_bytes(store, tree)?;
        let text = Text::decode(&manifest);
        let fields = Fields::new(&text.text, Frontmatter::parse(&text).span);
        let mut this = Self { tools: fields.tools(), hooks: fields.hooks(), ..Self::default() };
        this.hooks
            .extend(commands_on_load(&text.text).map(|(_, command)| format!("on load: {command}")));
        for (path, node) in store.files(tree)? {
            if node.is_executable() || is_script(&path) {
                this.executables.insert(path.to_string());
            }
            if matches!(
                path.as_bytes(),
                b".claude-plugin/plugin.json" | b"hooks/hooks.json" | b".mcp.json"
            ) {
                // With its id, so that any change to it is news.
                this.hooks.extend(node.as_file().map(|(blob, _)| format!("{path} ({blob:.8})")));
            }
            if let Some((blob, _)) = node.as_file().filter(|(_, size)| *size <= MAX_SEARCHED) {
                let bytes = store.blob(blob)?;
                this.executables.extend(bytes.starts_with(b"#!").then(|| path.to_string()));
                let text = Text::decode(&bytes).text;
                let hosts = HOST.captures_iter(text.as_bytes());
                this.hosts
                    .extend(hosts.map(|found| String::from_utf8_lossy(&found[1]).to_lowercase()));
            }
        }
        Ok(this)
    }

    /// Each kind that has any, by its name.
    pub(crate) fn kinds(&self) -> impl Iterator<Item = (&'static str, &BTreeSet<String>)> {
        [
            ("tools", &self.tools),
            ("hooks", &self.hooks),
            ("hosts", &self.hosts),
            ("executables", &self.executables),
        ]
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
    }
}

/// The commands written as `` !`command` ``, each with its place.
pub(super) fn commands_on_load(text: &str) -> impl Iterator<Item = (usize, &str)> {
    memchr::memmem::find_iter(text.as_bytes(), b"!`").filter_map(|at| {
        let starts_word = text[..at].chars().next_back().is_none_or(char::is_whitespace);
        let (command, _) = text[at + 2..].split_once('`').filter(|_| starts_word)?;
        (!command.trim().is_empty() && !command.contains('\n')).then_some((at, command))
    })
}
