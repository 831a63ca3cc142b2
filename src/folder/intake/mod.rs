//! Chooses which files of a folder belong to a skill. That one list is hashed, stored and deployed.
//!
//! [`Inventory::of`] chooses the files of a commit from names alone, so a remote need only send
//! those.

mod walk;

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

pub(crate) use super::limits::Limits;
use super::listing::Contents;
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{Examiner, Finding, Report, VARIANTS_FOLDER, VariantFile, VariantName};
use crate::store::{Files, Hashing, Sink};
use crate::util::error::Result;
use crate::util::tee::Tee;

/// The outcome for one skill. The error says why it cannot be taken.
pub(crate) type Verdict<T> = std::result::Result<T, Finding>;

/// A skill's files under their final names, each with its place in the source.
pub(crate) struct Inventory {
    root: Vec<(Name, Part)>,
    pub(crate) files: Vec<TreePath>,
    pub(crate) findings: Vec<Finding>,
}

/// What a name in the skill stands for, before any file has been read.
enum Part {
    /// An index into `files`.
    File(usize),
    Folder(Vec<(Name, Part)>),
    /// A credentials file as it was deployed, in place of what the user has made of it.
    Deployed(Node),
    /// An empty marker for a file that the generic skill has, and an agent's variant lacks.
    Absent,
}

impl Inventory {
    /// Reads the files into `sink`, and examines them on the way, for a folder named `folder`. The
    /// outer error is the sink's, and no fault of the skill.
    pub(crate) fn store(
        &self,
        folder: &str,
        contents: &dyn Contents,
        limits: &Limits,
        sink: &mut dyn Sink,
    ) -> Result<Verdict<(TreeId, Report)>> {
        if let Err(refusal) = self.check_sizes(contents, limits) {
            return Ok(Err(refusal));
        }
        let names = self.names();
        let mut in_order = names.clone();
        in_order.sort_unstable();
        let mut examiner = Examiner::new(folder, &in_order);
        let mut nodes = Vec::with_capacity(self.files.len());
        for (path, name) in self.files.iter().zip(&names) {
            let mut exam = examiner.file(name);
            match store_file(contents, path, sink, &mut exam)? {
                Ok(node) => nodes.push(node),
                Err(error) => return Ok(Err(unreadable(path, error))),
            }
            exam.finish();
        }
        Ok(Ok((
            store_folder(&self.root, &nodes, sink)?,
            examiner.finish(),
        )))
    }

    /// Returns each file's path in the tree and its hash. Nothing is stored or examined.
    pub(crate) fn hash_files(
        &self,
        contents: &dyn Contents,
        limits: &Limits,
    ) -> Result<Verdict<Files>> {
        if let Err(refusal) = self.check_sizes(contents, limits) {
            return Ok(Err(refusal));
        }
        let mut hashed = Files::new();
        for (path, name) in self.files.iter().zip(self.names()) {
            match store_file(contents, path, &mut Hashing, &mut io::sink())? {
                Ok(node) => hashed.insert(name, node),
                Err(error) => return Ok(Err(unreadable(path, error))),
            };
        }
        Ok(Ok(hashed))
    }

    /// Returns the id of the tree. Nothing is stored or examined.
    pub(crate) fn tree_id(
        &self,
        contents: &dyn Contents,
        limits: &Limits,
    ) -> Result<Verdict<TreeId>> {
        let hashed = match self.hash_files(contents, limits)? {
            Ok(hashed) => hashed,
            Err(refusal) => return Ok(Err(refusal)),
        };
        let nodes: Vec<_> = self.names().iter().map(|name| hashed[name]).collect();
        Ok(Ok(store_folder(&self.root, &nodes, &mut Hashing)?))
    }

    /// Adds what each of `variants` has in place of this skill's own files.
    pub(crate) fn with_variants(
        mut self,
        variants: &[(VariantName, Self)],
        contents: &dyn Contents,
        limits: &Limits,
    ) -> Result<Verdict<Self>> {
        let has_its_own = |(name, _): &(Name, Part)| name.as_bytes() == VARIANTS_FOLDER.as_bytes();
        if variants.is_empty() || self.root.iter().any(has_its_own) {
            return Ok(Ok(self));
        }
        let generic = match self.hash_files(contents, limits)? {
            Ok(files) => files,
            Err(refusal) => return Ok(Err(refusal)),
        };
        // Each path in the tree, with the file of the source that it gets, if any.
        let mut additions = BTreeMap::new();
        for (variant, inventory) in variants {
            let files = match inventory.hash_files(contents, limits)? {
                Ok(files) => files,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let sources: HashMap<_, _> = inventory
                .names()
                .into_iter()
                .zip(&inventory.files)
                .collect();
            for path in generic.keys().chain(files.keys()) {
                if files.get(path) != generic.get(path) {
                    let file = VariantFile {
                        variant: variant.clone(),
                        path: path.clone(),
                        is_absent: !files.contains_key(path),
                    };
                    let names = Vec::from_iter(file.stored_path().names());
                    additions.insert(names, sources.get(path).copied());
                }
            }
        }
        for (names, source) in additions {
            let mut part = Part::Absent;
            if let Some(source) = source {
                part = Part::File(self.files.len());
                self.files.push(source.clone());
            }
            append_part(&mut self.root, &names, part);
        }
        Ok(Ok(self))
    }

    /// The path that each of `files` has in the tree.
    pub(crate) fn names(&self) -> Vec<TreePath> {
        let mut names = Vec::with_capacity(self.files.len());
        list_names(&self.root, &TreePath::default(), &mut names);
        names
    }

    fn check_sizes(&self, contents: &dyn Contents, limits: &Limits) -> Verdict<()> {
        let mut total = 0_u64;
        for path in &self.files {
            let size = contents
                .size(path)
                .map_err(|error| unreadable(path, error))?;
            total = total.saturating_add(size);
            if size > limits.file_size {
                return Err(over_limit(
                    path,
                    "file-size",
                    format_args!("{} bytes", limits.file_size),
                ));
            }
            if total > limits.skill_size {
                return Err(over_limit(
                    path,
                    "skill-size",
                    format_args!("{} bytes", limits.skill_size),
                ));
            }
        }
        Ok(())
    }
}

/// Appends `part` at the path `names`. Call it with paths in sorted order.
fn append_part(parts: &mut Vec<(Name, Part)>, names: &[Name], part: Part) {
    let Some((name, rest)) = names.split_first() else {
        return;
    };
    if rest.is_empty() {
        parts.push((name.clone(), part));
        return;
    }
    if parts.last().is_none_or(|(last, _)| last != name) {
        parts.push((name.clone(), Part::Folder(Vec::new())));
    }
    if let Some((_, Part::Folder(inner))) = parts.last_mut() {
        append_part(inner, rest, part);
    }
}

/// Appends each file's path in the skill to `names`, in the order of their indexes.
fn list_names(parts: &[(Name, Part)], folder: &TreePath, names: &mut Vec<TreePath>) {
    for (name, part) in parts {
        match part {
            Part::File(_) => names.push(folder.join(name)),
            Part::Folder(parts) => list_names(parts, &folder.join(name), names),
            Part::Deployed(_) | Part::Absent => {}
        }
    }
}

/// Reads one file into `sink` and `exam`. The inner error is the file's, and the outer one the
/// sink's.
fn store_file(
    contents: &dyn Contents,
    path: &TreePath,
    sink: &mut dyn Sink,
    exam: &mut dyn Write,
) -> Result<io::Result<Node>> {
    let file = match contents.open(path) {
        Ok(file) => file,
        Err(error) => return Ok(Err(error)),
    };
    let blob = sink.put_file(
        &mut Tee {
            reader: file.reader,
            copy: exam,
        },
        file.size,
    )?;
    // An empty file has nothing to hide, and its blob is that of every other.
    if file.size > 0
        && let Ok(blob) = &blob
        && let Some(mode) = file.mode
    {
        sink.note_mode(*blob, mode)?;
    }
    Ok(blob.map(|blob| Node::file(blob, file.size, file.executable)))
}

fn store_folder(parts: &[(Name, Part)], files: &[Node], sink: &mut dyn Sink) -> Result<TreeId> {
    let mut tree = Tree::default();
    for (name, part) in parts {
        let node = match part {
            Part::File(index) => files[*index],
            Part::Folder(parts) => Node::Folder(store_folder(parts, files, sink)?),
            Part::Deployed(node) => *node,
            Part::Absent => Node::file(sink.put_blob(b"")?, 0, false),
        };
        tree.entries.insert(name.clone(), node);
    }
    sink.put_tree(&tree)
}

/// The finding that refuses a skill whose `SKILL.md` is a link out of the source. Any other such
/// link is only left out.
pub(crate) fn link_leaves_source(path: &TreePath, text: &[u8]) -> Finding {
    let text = String::from_utf8_lossy(text);
    let message =
        format!("this link to `{text}` leads out of the source; add a folder that holds both ends");
    Finding::error(RuleId::LinkLeavesSource, path, message)
}

pub(crate) fn unreadable(path: &TreePath, cause: impl std::fmt::Display) -> Finding {
    Finding::error(
        RuleId::Unreadable,
        path,
        format!("it cannot be read: {cause}"),
    )
}

fn over_limit(path: &TreePath, limit: &str, value: std::fmt::Arguments<'_>) -> Finding {
    Finding::error(
        RuleId::OverLimit,
        path,
        format!("this takes the skill over the limit `{limit}` of {value}"),
    )
}
