//! Repositories as their authors lay them out, and as those layouts change.

mod choosing;
mod links;
mod moves;
mod variants;

use crate::harness::{Machine, manifest};

/// The folder of the repository `o/r`.
const REPOSITORY: &str = "forge/o/r";

impl Machine {
    /// Writes a file of the repository.
    fn upstream_file(&self, path: &str, text: &str) {
        self.write(format!("{REPOSITORY}/{path}"), text);
    }

    /// Writes a skill of the repository, whose name need not be its folder's.
    fn upstream_skill(&self, folder: &str, name: &str, body: &str) {
        self.upstream_file(&format!("{folder}/SKILL.md"), &manifest(name, body));
    }

    /// Lists the skills in a target.
    fn skills_in(&self, folder: &str) -> Vec<String> {
        let mut names = Vec::new();
        for entry in fs_err::read_dir(self.path(folder)).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            if !name.starts_with('.') {
                names.push(name);
            }
        }
        names.sort();
        names
    }
}
