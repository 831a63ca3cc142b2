//! The lock's entries for skills that have changed the project.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;

use serde::Deserialize;
use toml_edit::{Key, Value};

use super::entries::{Entry, origin_fields, read_pin};
use super::{Lock, Pin, PinOrigin};
use crate::object::{TreeId, TreePath};
use crate::skill::SkillId;
use crate::util::error::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Applied {
    pub(crate) tree: TreeId,
    /// A tree without one is not vendored, and comes by a bundle or a remote.
    pub(crate) origin: PinOrigin,
    /// The lesser are applied first. It is 0 until the lock has the entry.
    pub(crate) order: u32,
    /// A person has asked for it, as opposed to a recipe.
    pub(crate) chosen: bool,
    pub(crate) members: BTreeSet<SkillId>,
    pub(crate) needs: BTreeSet<SkillId>,
    /// The commit of each branch that it copies from.
    pub(crate) branches: BTreeMap<String, String>,
    /// The files in which it took the place of something.
    pub(crate) replaced: BTreeSet<TreePath>,
    /// The files that it has added to, and must not make afresh if upstream moves them.
    pub(crate) extends: BTreeSet<TreePath>,
}

#[derive(Deserialize)]
pub(super) struct Written {
    #[serde(flatten)]
    pin: Entry,
    order: u32,
    #[serde(default)]
    chosen: bool,
    #[serde(default)]
    members: BTreeSet<SkillId>,
    #[serde(default)]
    needs: BTreeSet<SkillId>,
    #[serde(default)]
    branches: BTreeMap<String, String>,
    #[serde(default)]
    replaced: Vec<String>,
    #[serde(default)]
    extends: Vec<String>,
}

impl Applied {
    pub(crate) fn new(tree: TreeId, origin: PinOrigin) -> Self {
        let (members, needs, branches, replaced, extends) = Default::default();
        Self { tree, origin, order: 0, chosen: false, members, needs, branches, replaced, extends }
    }

    pub(super) fn read(id: &SkillId, written: Written) -> Result<Self> {
        let Written { pin, order, chosen, members, needs, branches, replaced, extends } = written;
        let Pin { tree, origin, .. } = read_pin(id, pin)?;
        let read = |paths: Vec<String>| paths.iter().map(TreePath::parse).collect::<Result<_>>();
        let (replaced, extends) = (read(replaced)?, read(extends)?);
        Ok(Self { tree, origin, order, chosen, members, needs, branches, replaced, extends })
    }

    /// As a pin for no target, by which its tree can be obtained.
    pub(crate) fn pin(&self) -> Pin {
        let (targets, categories, requires) = Default::default();
        Pin {
            tree: self.tree,
            origin: self.origin.clone(),
            base: None,
            repository_license: None,
            snapshot: None,
            targets,
            categories,
            skill_role: None,
            requires,
        }
    }

    pub(super) fn text(&self, id: &SkillId) -> String {
        let mut text = format!(
            "\n[recipes.{id}]\norder = {}\n{}",
            self.order,
            if self.chosen { "chosen = true\n" } else { "" }
        );
        for (key, value) in origin_fields(self.tree, &self.origin) {
            let _ = writeln!(text, "{key} = {}", Value::from(value));
        }
        let names = |ids: &BTreeSet<SkillId>| Vec::from_iter(ids.iter().map(ToString::to_string));
        let lists = [
            ("members", names(&self.members)),
            ("needs", names(&self.needs)),
            ("replaced", self.replaced.iter().map(ToString::to_string).collect()),
            ("extends", self.extends.iter().map(ToString::to_string).collect()),
        ];
        for (key, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
            let _ = writeln!(text, "{key} = {}", Value::from_iter(names));
        }
        for (branch, commit) in &self.branches {
            let _ = writeln!(text, "branches.{} = {}", Key::new(branch), Value::from(commit));
        }
        text + &format!("# end of the recipe {id}\n")
    }
}

impl Lock {
    pub(crate) fn is_empty(&self) -> bool {
        self.pins.is_empty() && self.assignments.is_empty() && self.recipes.is_empty()
    }

    pub(crate) fn recipes_in_order(&self) -> Vec<(&SkillId, &Applied)> {
        let mut recipes: Vec<_> = self.recipes.iter().collect();
        recipes.sort_by_key(|(_, entry)| entry.order);
        recipes
    }

    /// An entry keeps its place, unless it now needs or lists one that comes later.
    pub(crate) fn put_recipe(&mut self, id: &SkillId, mut entry: Applied) {
        let order_of = |id: &SkillId| self.recipes.get(id).map(|entry| entry.order);
        let earliest =
            entry.needs.iter().chain(&entry.members).filter_map(order_of).max().unwrap_or(0);
        let last = self.recipes.values().map(|entry| entry.order).max().unwrap_or(0);
        entry.order =
            order_of(id).filter(|order| *order > earliest).unwrap_or(last.saturating_add(1));
        self.recipes.insert(id.clone(), entry);
    }
}
