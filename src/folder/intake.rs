//! Chooses which files of a folder belong to a skill. That one list is hashed, stored and deployed.
//!
//! [`Inventory::of`] chooses the files of a commit from names alone, so a remote need only send
//! those.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

pub(crate) use super::limits::Limits;
use super::listing::{Contents, Item, Listing, Resolved};
use super::local::{LocalRules, Role};
use super::names::{MAX_NAME_BYTES, collision_key, composed, is_excluded, is_unportable};
use crate::object::{Name, Node, Tree, TreeId, TreePath};
use crate::skill::rules::RuleId;
use crate::skill::{
    Examiner, Finding, Report, VARIANTS_FOLDER, VariantFile, VariantName, is_manifest,
};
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
    /// Chooses the files of the skill at `skill`. For a folder on this machine, `local` tells which
    /// files to leave out.
    pub(crate) fn of(
        listing: &Listing,
        local: Option<LocalRules<'_>>,
        skill: &TreePath,
        limits: &Limits,
    ) -> Verdict<Self> {
        let mut walk = Walk {
            listing,
            local,
            limits,
            open: Vec::new(),
            folders: 0,
            files: Vec::new(),
            findings: Vec::new(),
        };
        let root = walk.folder(skill)?;
        if let Some(error) = walk.local.as_ref().and_then(LocalRules::git_failure) {
            return Err(unreadable(skill, error.with_next_step()));
        }
        Ok(Self {
            root,
            files: walk.files,
            findings: walk.findings,
        })
    }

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

/// Walks a skill's part of a listing, and follows the links in it.
struct Walk<'a> {
    listing: &'a Listing,
    /// `None` for a commit or an archive, which is taken as it is.
    local: Option<LocalRules<'a>>,
    limits: &'a Limits,
    /// The folders being walked, outermost first.
    open: Vec<TreePath>,
    /// How many folders have been entered.
    folders: usize,
    files: Vec<TreePath>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &TreePath) -> Verdict<Vec<(Name, Part)>> {
        if self.open.len() >= self.limits.skill_depth {
            return Err(over_limit(
                folder,
                "skill-depth",
                format_args!("{} levels", self.limits.skill_depth),
            ));
        }
        self.open.push(folder.clone());
        self.folders += 1;
        let mut parts = Vec::new();
        let mut taken = HashMap::new();
        for (name, item) in self.listing.entries(folder) {
            let path = folder.join(name);
            if is_excluded(name) {
                self.warn(
                    RuleId::Excluded,
                    &path,
                    "left out: it is tool state or runtime litter",
                );
                continue;
            }
            let Some(part) = self.item(folder, &path, item)? else {
                continue;
            };
            let (final_name, key) = self.portable_name(name, &path)?;
            if let Some(other) = taken.insert(key, name) {
                let message = format!(
                    "it would be the same file as `{other}` on macOS or Windows; rename one"
                );
                return Err(Finding::error(RuleId::NameCollision, &path, message));
            }
            parts.push((final_name, part));
            // Links can multiply even empty folders without end.
            if self.files.len().max(self.folders) > self.limits.skill_files {
                return Err(over_limit(
                    &path,
                    "skill-files",
                    format_args!("{} files", self.limits.skill_files),
                ));
            }
        }
        self.open.pop();
        if self.folders > self.limits.skill_files {
            return Err(over_limit(
                folder,
                "skill-files",
                format_args!("{} folders", self.limits.skill_files),
            ));
        }
        Ok(parts)
    }

    /// Returns what `item` contributes to the skill, or `None` if it is left out.
    fn item(&mut self, parent: &TreePath, path: &TreePath, item: &Item) -> Verdict<Option<Part>> {
        match self.role(path, item) {
            Role::Skill => {}
            Role::FilledIn(node) => return Ok(Some(Part::Deployed(node))),
            Role::Local(reason) => {
                self.findings.push(reason.left_out(path));
                return Ok(None);
            }
        }
        match item {
            Item::File => {
                self.files.push(path.clone());
                Ok(Some(Part::File(self.files.len() - 1)))
            }
            Item::Folder => {
                let parts = self.folder(path)?;
                Ok((!parts.is_empty()).then_some(Part::Folder(parts)))
            }
            Item::Link(text) => self.link(parent, path, text),
            Item::Submodule => {
                self.warn(RuleId::Submodule, path, "left out: it is a git submodule");
                Ok(None)
            }
            Item::Target => {
                self.warn(
                    RuleId::DeployedCopy,
                    path,
                    "left out: skillstow deploys to this folder",
                );
                Ok(None)
            }
            Item::Special => {
                let message = "it is a socket, pipe or device; remove it";
                Err(Finding::error(RuleId::SpecialFile, path, message))
            }
            Item::Unreadable(cause) => Err(unreadable(path, cause)),
        }
    }

    /// Returns what the link at `path` leads to, or `None` if the link is left out.
    fn link(&mut self, parent: &TreePath, path: &TreePath, text: &[u8]) -> Verdict<Option<Part>> {
        let (real, item) = match self.listing.resolve(parent, text) {
            Resolved::Inside(real, item) => (real, item),
            Resolved::Nowhere => {
                self.warn(
                    RuleId::DanglingLink,
                    path,
                    "left out: this link leads nowhere",
                );
                return Ok(None);
            }
            Resolved::Outside if self.is_manifest(path) => {
                return Err(link_leaves_source(path, text));
            }
            Resolved::Outside => {
                let text = String::from_utf8_lossy(text);
                let message = format!("left out: this link to `{text}` leads out of the source");
                self.warn(RuleId::LinkLeavesSource, path, &message);
                return Ok(None);
            }
        };
        if real.contains(parent) || self.open.iter().any(|open| real.contains(open)) {
            self.warn(
                RuleId::LinkLoop,
                path,
                "left out: this link leads to a folder that contains it",
            );
            return Ok(None);
        }

        let Role::Local(reason) = self.role(&real, item) else {
            return self.item(parent, &real, item);
        };
        if self.is_manifest(path) {
            let cause = format!("it is a link to `{real}`, which is a local file");
            return Err(unreadable(path, cause));
        }
        self.findings.push(reason.left_out(path));
        Ok(None)
    }

    /// Whether `path` is the skill's own `SKILL.md`, without which nothing can be taken.
    fn is_manifest(&self, path: &TreePath) -> bool {
        self.open.len() == 1
            && path
                .split_last()
                .is_some_and(|(_, name)| is_manifest(&name))
    }

    fn role(&self, path: &TreePath, item: &Item) -> Role {
        let is_folder = matches!(item, Item::Folder | Item::Unreadable(_));
        self.local
            .as_ref()
            .map_or(Role::Skill, |local| local.role(path, is_folder))
    }

    /// The name as it is stored, and its collision key.
    fn portable_name(&mut self, name: &Name, path: &TreePath) -> Verdict<(Name, String)> {
        let refuse = |why| {
            Finding::error(
                RuleId::InvalidFileName,
                path,
                format!("the name {why}; rename it"),
            )
        };
        let text = composed(name.to_str().ok_or_else(|| refuse("is not UTF-8"))?);
        if text.contains('\\') {
            return Err(refuse("has a backslash, which makes it a path on Windows"));
        }
        if is_unportable(&text) {
            self.warn(
                RuleId::UnportableName,
                path,
                "Windows cannot have a file of this name",
            );
        }
        match Name::new(text.as_bytes()) {
            Ok(name) if text.len() <= MAX_NAME_BYTES => Ok((name, collision_key(&text))),
            _ => Err(refuse("is longer than 255 bytes")),
        }
    }

    fn warn(&mut self, rule: RuleId, path: &TreePath, message: &str) {
        self.findings.push(Finding::warning(rule, path, message));
    }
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
