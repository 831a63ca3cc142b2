//! The licence of the repository around a skill, which its tree cannot tell later.

use std::collections::HashMap;
use std::io::Read as _;
use std::path::Path;

use super::{Location, Source};
use crate::folder::{Item, Resolved};
use crate::object::{Name, TreePath};
use crate::platform::posix::*;
use crate::skill::license::{MAX_TEXT, identify, is_license_file};
use crate::skill::license_texts::Texts;

impl Source {
    /// For each skill, the licence files of the nearest folder above it that has any.
    pub(super) fn license_files(&self, skills: &[TreePath]) -> Vec<Vec<TreePath>> {
        let mut by_folder = HashMap::new();
        let files_in = |folder: &TreePath| -> Vec<_> {
            let names = self
                .listing
                .entries(folder)
                .filter(|(name, item)| **item != Item::Folder && is_license_file(name));
            names
                .filter_map(|(name, _)| match self.listing.resolve(folder, name.as_bytes()) {
                    Resolved::Inside(real, Item::File) => Some(real),
                    _ => None,
                })
                .collect()
        };
        let nearest = |skill: &TreePath| {
            let above =
                std::iter::successors(skill.split_last(), |(folder, _)| folder.split_last());
            let mut files = above
                .map(|(folder, _)| by_folder.entry(folder).or_insert_with_key(files_in).clone());
            files.find(|files| !files.is_empty()).unwrap_or_default()
        };
        skills.iter().map(nearest).collect()
    }

    pub(super) fn licenses_around(&self, skills: &[TreePath]) -> Vec<Option<String>> {
        let read = |path: &TreePath| read_some(self.contents.open(path).map(|file| file.reader));
        // Freed on return, before a deployment needs the memory.
        let texts = Texts::new();
        let identify_files = |files: &Vec<TreePath>| match &self.location {
            Location::Folder(root) if files.is_empty() => of_checkout_around(root, &texts),
            _ => identify(&files.iter().map(read).collect::<Vec<_>>(), &texts),
        };
        let mut known = HashMap::new();
        let licenses = self.license_files(skills).into_iter();
        let found =
            licenses.map(|files| known.entry(files).or_insert_with_key(identify_files).clone());
        found
            .zip(skills)
            .map(|(found, skill)| self.stated_licenses.get(skill).cloned().or(found))
            .collect()
    }
}

/// A file that cannot be read is empty, and so a licence that is not recognised.
fn read_some(opened: std::io::Result<impl std::io::Read>) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = opened.and_then(|reader| reader.take(MAX_TEXT).read_to_end(&mut bytes));
    bytes
}

/// A folder source may be one part of a repository.
fn of_checkout_around(folder: &Path, texts: &Texts) -> Option<String> {
    let depth = folder.ancestors().position(|folder| folder.join(".git").exists())?;
    folder.ancestors().skip(1).take(depth).find_map(|folder| {
        let entries = fs_err::read_dir(folder).ok()?.flatten();
        let files = entries.filter(|entry| {
            Name::new(entry.file_name().as_bytes()).is_ok_and(|name| is_license_file(&name))
                && entry.path().is_file()
        });
        identify(
            &files.map(|entry| read_some(fs_err::File::open(entry.path()))).collect::<Vec<_>>(),
            texts,
        )
    })
}
