//! Turning the links that leave a skill into URLs at the commit that it came from.

use super::{text_of, with_text};
use crate::object::{TreeId, TreePath};
use crate::skill::links;
use crate::store::Store;
use crate::util::error::{Error, Result};
use crate::util::text::encoded;

/// Where a skill lies in a repository.
#[derive(Clone, Debug)]
pub(crate) struct RepoLocation {
    pub(crate) repository: String,
    pub(crate) commit: String,
    pub(crate) path: TreePath,
}

impl RepoLocation {
    /// The page that shows `path`, on the forges whose addresses are known.
    fn url(&self, path: &TreePath, is_folder: bool) -> Option<String> {
        let address = self
            .repository
            .split_once("://")
            .map_or(&*self.repository, |(_, rest)| rest);
        let (host, name) = address.rsplit('@').next()?.split_once([':', '/'])?;
        let kind = if is_folder { "tree" } else { "blob" };
        let route = match host {
            "github.com" => kind.into(),
            "gitlab.com" => format!("-/{kind}"),
            "bitbucket.org" => "src".into(),
            "codeberg.org" => "src/commit".to_owned(),
            _ => return None,
        };
        let (name, path) = (encoded(name.as_bytes()), encoded(path.as_bytes()));
        Some(format!(
            "https://{host}/{name}/{route}/{}/{path}",
            self.commit
        ))
    }
}

/// `is_folder` tells what the commit has at a path, if anything. It is asked only about links that
/// leave the skill, and the first that cannot be resolved is the error.
pub(crate) fn pin(
    store: &Store,
    tree: TreeId,
    origin: Option<&RepoLocation>,
    is_folder: impl Fn(&TreePath) -> Result<Option<bool>>,
) -> Result<TreeId> {
    let (mut files, mut failure) = (store.files(tree)?, None);
    for (file, node) in files
        .iter_mut()
        .filter(|(file, _)| file.as_bytes().to_ascii_lowercase().ends_with(b".md"))
    {
        let Some(text) = text_of(store, *node)?.filter(|text| text.contains("..")) else {
            continue;
        };
        let folder = file
            .split_last()
            .map(|(folder, _)| folder)
            .unwrap_or_default();
        let url = |path: &str| {
            let unresolved = |why: &str| {
                Error::invalid(
                    format!("`{file}` links to `{path}`, and {why}"),
                    "mend that link, or stop pinning links for this target",
                )
            };
            let origin = origin.ok_or_else(|| unresolved("the skill comes from no git commit"))?;
            let end = links::resolve(&origin.path.join_path(&folder), path)
                .ok_or_else(|| unresolved("that is outside its repository"))?;
            let is_folder =
                is_folder(&end)?.ok_or_else(|| unresolved("its commit has no such file"))?;
            origin.url(&end, is_folder).ok_or_else(|| {
                unresolved("its repository is on no forge whose addresses are known")
            })
        };
        let pinned = links::rewrite(file, &text, |link| {
            let url = link.inside.is_none().then(|| url(&link.path))?;
            url.map(|url| url + link.suffix)
                .map_err(|error| failure.get_or_insert(error).kind())
                .ok()
        });
        *node = if pinned == text {
            *node
        } else {
            with_text(store, *node, &pinned)
        };
    }
    failure.map_or_else(|| Ok(store.draft_files(files)), Err)
}
