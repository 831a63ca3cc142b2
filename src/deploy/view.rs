//! Looking at a target, without a lock.

use std::path::Path;
use std::sync::OnceLock;

use cap_std::fs::Dir;
use parking_lot::Mutex;

use super::receipt::Receipt;
use super::seal::{Seal, Seals, Stamped, file_system_time};
use crate::base::error::{IoContext as _, Result, if_found};
use crate::base::path::RealPath;
use crate::folder::scan::{Scan, scan};
use crate::folder::{FileTime, STATE_FOLDER, Stamp};
use crate::object::{Node, TreePath};
use crate::store::Hashing;
use crate::store::durable::{Place, open_folder};

const REREADS: usize = 3;

/// How far the stat cache is used.
#[derive(Clone, Copy)]
pub(crate) struct Caching {
    pub(crate) trust: bool,
    pub(crate) refresh: bool,
}

/// What stands at a path.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    /// Without litter.
    pub(super) content: Node,
    pub(super) litter: Vec<TreePath>,
    /// A socket, pipe or device, which makes it differ from any tree.
    pub(super) special: Option<TreePath>,
}

impl Seen {
    pub(super) fn is(&self, content: Node) -> bool {
        self.content == content && self.special.is_none()
    }
}

pub(super) struct View {
    pub(super) root: RealPath,
    pub(super) receipt: Receipt,
    pub(super) receipt_digest: blake3::Hash,
    folder: Option<Dir>,
    /// Only if the cache may be refreshed.
    state: Option<Dir>,
    seals: Seals,
    new_seals: Mutex<Vec<(TreePath, Seal)>>,
    /// Taken before the first copy is hashed.
    began: OnceLock<Option<FileTime>>,
}

impl View {
    pub(super) fn open(root: &RealPath, caching: Caching) -> Result<Self> {
        let folder = if_found(open_folder(root)).at("open", root)?;
        let state = folder.as_ref().and_then(|folder| folder.open_dir(STATE_FOLDER).ok());
        let (receipt, seals) = rayon::join(
            || Receipt::load(root),
            || state.as_ref().filter(|_| caching.trust).map(Seals::load).unwrap_or_default(),
        );
        let (receipt, receipt_digest) = receipt?;
        Ok(Self {
            root: root.clone(),
            receipt,
            receipt_digest,
            folder,
            state: state.filter(|_| caching.refresh),
            seals,
            new_seals: Mutex::default(),
            began: OnceLock::new(),
        })
    }

    pub(super) fn see(&self, path: &TreePath) -> Result<Option<Seen>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        if let Some(seal) = self.seals.0.get(path).filter(|seal| seal.is_intact(folder, path)) {
            return Ok(Some(Seen {
                content: seal.content,
                litter: seal.litter.clone(),
                special: None,
            }));
        }
        let (place, shown) = (Place { folder, name: path.as_ref() }, self.root.join(path));
        if !place.is_taken().at("read", &shown)? {
            return Ok(None);
        }
        let began = self.began.get_or_init(|| file_system_time(self.state.as_ref()?).ok());
        let Some(found) = scan_whole(place, &shown)? else { return Ok(None) };
        let content = found.content.significant();
        if let (Some(began), []) = (began, &found.special[..])
            && let Some(stamped) =
                Stamped::new(&found.stamps).filter(|stamped| stamped.predates(*began))
        {
            self.new_seals
                .lock()
                .push((path.clone(), stamped.into_seal(content, found.litter.clone())));
        }
        Ok(Some(Seen { content, litter: found.litter, special: found.special.into_iter().next() }))
    }

    /// The names of the folders and links that an agent could take for skills.
    pub(super) fn folder_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for entry in self
            .folder
            .as_ref()
            .map(Dir::entries)
            .transpose()
            .at("read", &self.root)?
            .into_iter()
            .flatten()
        {
            let entry = entry.at("read", &self.root)?;
            let name = entry.file_name().to_string_lossy().into_owned();
            if !name.starts_with('.') && !entry.file_type().is_ok_and(|kind| kind.is_file()) {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Keeps what hashing has found for the next run.
    pub(super) fn save_seals(&mut self) {
        let new_seals = std::mem::take(self.new_seals.get_mut());
        if let Some(state) = self.state.as_ref().filter(|_| !new_seals.is_empty()) {
            let mut seals = Seals::load(state);
            seals.0.extend(new_seals);
            seals.save(state);
        }
    }
}

/// A writer may swap the copy and delete the old one while it is being read. What was read of it
/// is then neither version, so the path is read again.
fn scan_whole(place: Place<'_>, shown: &Path) -> Result<Option<Scan>> {
    let inode = || Stamp::at(place.folder, place.name).ok().map(|stamp| stamp.inode);
    for _ in 0..REREADS {
        let before = inode();
        let scanned = scan(place, shown, &mut Hashing);
        if scanned.is_ok() && inode() == before {
            return scanned;
        }
    }
    scan(place, shown, &mut Hashing)
}
