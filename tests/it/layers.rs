//! The code is laid out as `docs/architecture.md` says. These tests parse each source file, and follow
//! every path in it through re-exports to the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use syn::visit::{self, Visit};

use crate::docs::files_under;

/// The segments of a path. A module's begin with `crate`.
type Segments = Vec<String>;

/// What one source file names, apart from its tests.
#[derive(Default)]
struct Module {
    /// What each `use` brings into scope, by the name that it gets.
    imports: BTreeMap<String, Segments>,
    /// The paths that the file itself depends on. A mere re-export is not among them.
    used: Vec<Segments>,
    implements_home: bool,
}

impl Module {
    fn add_use(&mut self, tree: &syn::UseTree, mut path: Segments, is_re_export: bool) {
        let name = match tree {
            syn::UseTree::Path(next) => {
                path.push(next.ident.to_string());
                return self.add_use(&next.tree, path, is_re_export);
            }
            syn::UseTree::Group(group) => {
                for item in &group.items {
                    self.add_use(item, path.clone(), is_re_export);
                }
                return;
            }
            syn::UseTree::Name(last) if last.ident == "self" => path.last().unwrap().clone(),
            syn::UseTree::Name(last) => {
                path.push(last.ident.to_string());
                last.ident.to_string()
            }
            syn::UseTree::Rename(last) => {
                path.push(last.ident.to_string());
                last.rename.to_string()
            }
            syn::UseTree::Glob(_) => "*".into(),
        };
        if !is_re_export {
            self.used.push(path.clone());
        }
        self.imports.insert(name, path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_use(
            &item.tree,
            Segments::new(),
            !matches!(item.vis, syn::Visibility::Inherited),
        );
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.used.push(
            path.segments
                .iter()
                .map(|segment| segment.ident.to_string())
                .collect(),
        );
        visit::visit_path(self, path);
    }

    /// A macro's arguments are only tokens, so their paths are found by the `::` in them.
    fn visit_macro(&mut self, call: &syn::Macro) {
        for word in call
            .tokens
            .to_string()
            .replace(" :: ", "::")
            .split([' ', '(', '[', '{', '&'])
        {
            if word.contains("::") {
                let word = word.trim_end_matches(|c: char| !c.is_alphanumeric());
                self.used.push(word.split("::").map(String::from).collect());
            }
        }
    }

    fn visit_item_impl(&mut self, item: &syn::ItemImpl) {
        if let syn::Type::Path(own) = &*item.self_ty {
            self.implements_home |= own.path.is_ident("Home");
        }
        visit::visit_item_impl(self, item);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

struct Source(BTreeMap<Segments, Module>);

impl Source {
    fn read() -> Self {
        let mut modules = BTreeMap::new();
        for (path, text) in files_under("src", "rs") {
            if path == Path::new("main.rs")
                || path
                    .iter()
                    .any(|name| name == "tests" || name == "tests.rs")
            {
                continue;
            }
            let mut name = vec!["crate".to_owned()];
            name.extend(
                path.with_extension("")
                    .iter()
                    .map(|part| part.to_str().unwrap().to_owned()),
            );
            name.retain(|part| part != "mod" && part != "lib");
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text).unwrap());
            modules.insert(name, module);
        }
        Self(modules)
    }

    /// Returns the module that defines what `path` names in the module `from`, if it is in this crate.
    fn definer(&self, from: &[String], path: &[String]) -> Option<Segments> {
        let mut module = from.to_vec();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            let import = self.0[&module].imports.get(segment);
            // A function may have the name of the module that it is re-exported from.
            let is_item = index + 1 == path.len() && import.is_some();
            if segment == "crate" {
                module.truncate(1);
            } else if segment == "super" {
                module.pop();
            } else if self.0.contains_key(&child) && !is_item {
                module = child;
            } else if let Some(import) = import {
                // `use itertools::itertools`, or the like, would lead to itself.
                if import[0] == *segment && !self.0.contains_key(&child) {
                    return None;
                }
                return self.definer(&module, &[import, &path[index + 1..]].concat());
            } else if segment != "self" {
                return (index > 0).then_some(module);
            }
        }
        // The path names a whole module. What is used of it shows in other paths.
        None
    }

    /// Returns the other modules that each module depends on.
    fn dependencies(&self) -> BTreeMap<Segments, BTreeSet<Segments>> {
        let mut all = BTreeMap::new();
        for (name, module) in &self.0 {
            let mut others: BTreeSet<_> = module
                .used
                .iter()
                .filter_map(|path| self.definer(name, path))
                .collect();
            others.remove(name);
            all.insert(name.clone(), others);
        }
        all
    }
}

/// Reads the number of each folder's layer from the table in the manual.
fn layers() -> BTreeMap<String, u8> {
    let mut layers = BTreeMap::new();
    for line in include_str!("../../docs/architecture.md").lines() {
        let cells: Vec<_> = line.split('|').map(str::trim).collect();
        if let ["", number, folders, ..] = cells[..]
            && let Ok(number) = number.parse()
        {
            for folder in folders.split(", ") {
                layers.insert(
                    folder.trim_matches('`').trim_end_matches(".rs").into(),
                    number,
                );
            }
        }
    }
    layers
}

#[test]
fn imports_point_down_the_layers() {
    let layers = layers();
    let dependencies = Source::read().dependencies();
    assert!(dependencies.values().map(BTreeSet::len).sum::<usize>() > 1000);
    let mut upward = Vec::new();
    for (module, others) in &dependencies {
        // `lib.rs` only declares and re-exports, and `testing.rs` helps the unit tests of any layer.
        if module.len() == 1 || module[1] == "testing" {
            continue;
        }
        for other in others.iter().filter(|other| other.len() > 1) {
            if layers[&other[1]] > layers[&module[1]] {
                upward.push(format!("{} uses {}", module.join("::"), other.join("::")));
            }
        }
    }
    assert_eq!(upward, [""; 0]);
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    // Modules are taken away for as long as any depends on none that is left, or none on it.
    let mut left = Source::read().dependencies();
    loop {
        let names: BTreeSet<_> = left.keys().cloned().collect();
        let needed: BTreeSet<_> = left.values().flatten().cloned().collect();
        left.retain(|name, others| needed.contains(name) && !others.is_disjoint(&names));
        if left.len() == names.len() {
            break;
        }
    }
    let in_circles: Vec<_> = left.keys().map(|name| name.join("::")).collect();
    assert_eq!(in_circles, [""; 0]);
}

#[test]
fn only_the_platform_layer_calls_the_system() {
    let mut outside = Vec::new();
    for (name, module) in Source::read().0 {
        if name.get(1).is_some_and(|folder| folder == "platform") {
            continue;
        }
        for path in module.used.iter().chain(module.imports.values()) {
            let is_system_crate = ["rustix", "libc", "signal_hook", "windows_sys", "junction"]
                .contains(&path[0].as_str());
            let is_unix = path.iter().any(|part| part == "os" || part == "unix") && path.len() > 1;
            let is_unix_trait = path[0] == "cap_std" && path.last().unwrap().ends_with("Ext");
            if is_system_crate || is_unix || is_unix_trait {
                outside.push(format!("{} uses {}", name.join("::"), path.join("::")));
            }
        }
    }
    assert_eq!(outside, [""; 0]);
}

#[test]
fn home_has_methods_in_two_files() {
    let mut modules = Source::read().0;
    modules.retain(|_, module| module.implements_home);
    let names: Vec<_> = modules.keys().map(|name| name.join("::")).collect();
    assert_eq!(names, ["crate::api", "crate::home"]);
}
