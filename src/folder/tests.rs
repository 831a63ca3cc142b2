use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use quickcheck::{Arbitrary, Gen};

use super::ExecuteBits;
use super::checkout::{Manifests, check_out};
use super::content::Content;
use super::disk::DiskFolder;
use super::intake::{Inventory, Limits, Verdict};
use super::scan::scan;
use crate::object::{Node, TreeId, TreePath};
use crate::store::durable::{Place, open_folder};
use crate::store::{Hashing, Sink};
use crate::testing::{ScratchStore, check, vectors};
use crate::util::path::RealPath;

#[derive(Clone, Debug, PartialEq)]
enum Model {
    File(Vec<u8>, u32),
    Link(String),
    Folder(BTreeMap<String, Model>),
}

impl Model {
    fn generate(source: &mut Gen, depth: usize) -> Self {
        const NAMES: [&str; 9] = [
            "a",
            "a.b",
            "a b",
            "-a",
            ".a",
            "Z",
            "é",
            "绿茶",
            "__pycache__",
        ];
        match u8::arbitrary(source) % 6 {
            kind if depth == 0 || (kind < 2 && depth < 4) => {
                let count = usize::arbitrary(source) % 6;
                Self::Folder(
                    (0..count)
                        .map(|_| {
                            (
                                (*source.choose(&NAMES).unwrap()).into(),
                                Self::generate(source, depth + 1),
                            )
                        })
                        .collect(),
                )
            }
            2 => Self::Link("nowhere/at all".into()),
            _ => Self::File(
                Vec::arbitrary(source),
                *source.choose(&[0o644, 0o755, 0o600, 0o500]).unwrap(),
            ),
        }
    }

    fn write(&self, path: &Path) {
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        match self {
            Self::File(bytes, mode) => {
                fs_err::write(path, bytes).unwrap();
                fs_err::set_permissions(path, Permissions::from_mode(*mode)).unwrap();
            }
            Self::Link(text) => fs_err::os::unix::fs::symlink(text, path).unwrap(),
            Self::Folder(entries) => {
                fs_err::create_dir(path).unwrap();
                for (name, entry) in entries {
                    entry.write(&path.join(name));
                }
            }
        }
    }

    fn read(path: &Path) -> Self {
        let metadata = fs_err::symlink_metadata(path).unwrap();
        if metadata.is_symlink() {
            return Self::Link(fs_err::read_link(path).unwrap().display().to_string());
        }
        if metadata.is_file() {
            return Self::File(
                fs_err::read(path).unwrap(),
                metadata.permissions().mode() & 0o777,
            );
        }
        let entries = fs_err::read_dir(path).unwrap().map(Result::unwrap);
        Self::Folder(
            entries
                .map(|entry| {
                    (
                        entry.file_name().into_string().unwrap(),
                        Self::read(&entry.path()),
                    )
                })
                .collect(),
        )
    }

    /// What the intake rule keeps, with only the owner's execute bit for a mode.
    fn as_a_skill(&self) -> Option<Self> {
        match self {
            Self::File(bytes, mode) => Some(Self::File(bytes.clone(), mode & 0o100)),
            Self::Link(_) => None,
            Self::Folder(entries) => {
                let kept = entries.iter().filter(|(name, _)| *name != "__pycache__");
                let kept: BTreeMap<_, _> = kept
                    .filter_map(|(name, entry)| Some((name.clone(), entry.as_a_skill()?)))
                    .collect();
                (!kept.is_empty()).then_some(Self::Folder(kept))
            }
        }
    }
}

impl Arbitrary for Model {
    fn arbitrary(source: &mut Gen) -> Self {
        Self::generate(source, 0)
    }
}

fn take_in(source: &Path, skill: &str, limits: &Limits, sink: &mut dyn Sink) -> Verdict<TreeId> {
    let folder = DiskFolder::open(&RealPath::resolve(source).unwrap()).unwrap();
    Inventory::of(
        &folder.list().unwrap(),
        None,
        &TreePath::parse(skill).unwrap(),
        limits,
    )?
    .store(skill, &folder, limits, sink)
    .unwrap()
    .map(|(tree, _)| tree)
}

/// Writes `content` to `out`, and returns what a scan then makes of it.
fn write_out(scratch: &ScratchStore, content: &Content) -> Content {
    let folder = open_folder(scratch.folder.path()).unwrap();
    let place = Place {
        folder: &folder,
        name: "out".as_ref(),
    };
    check_out(&scratch.store, content, &[place], Manifests::Named).unwrap();
    scan(place, place.name, &ExecuteBits::default(), &mut Hashing)
        .unwrap()
        .unwrap()
        .content
}

#[test]
fn intake_vectors() {
    let cases = vectors("intake.json");
    assert!(cases.as_array().is_some_and(|cases| !cases.is_empty()));
    for case in cases.as_array().unwrap() {
        let source = tempfile::tempdir().unwrap();
        for (path, entry) in case["source"].as_object().unwrap() {
            let mode = u32::from_str_radix(entry["mode"].as_str().unwrap_or("644"), 8).unwrap();
            let model = match entry["link"].as_str() {
                Some(text) => Model::Link(text.into()),
                None => Model::File(entry["text"].as_str().unwrap().into(), mode),
            };
            model.write(&source.path().join(path));
        }
        match take_in(
            source.path(),
            case["skill"].as_str().unwrap(),
            &Limits::default(),
            &mut Hashing,
        ) {
            Ok(tree) => assert_eq!(tree.to_string(), case["tree"], "{}", case["case"]),
            Err(refusal) => assert_eq!(refusal.rule(), case["refused"], "{}", case["case"]),
        }
    }
}

#[test]
fn a_folder_comes_out_as_the_intake_rule_says_and_has_not_drifted() {
    fn property(model: Model) -> bool {
        let scratch = ScratchStore::new();
        let root = scratch.folder.path();
        model.write(&root.join("in"));
        let mut batch = scratch.store.batch();
        let tree =
            Node::Folder(take_in(&root.join("in"), "", &Limits::default(), &mut batch).unwrap());
        batch.finish().unwrap();
        write_out(&scratch, &tree.into()).exact == tree
            && Model::read(&root.join("out")).as_a_skill() == model.as_a_skill()
    }
    check(property as fn(Model) -> bool);
}

#[test]
fn a_rescued_folder_comes_back_exactly() {
    fn property(model: Model) -> bool {
        let scratch = ScratchStore::new();
        let root = scratch.folder.path();
        model.write(&root.join("in"));
        let mut batch = scratch.store.batch();
        let place = Place {
            folder: &open_folder(root).unwrap(),
            name: "in".as_ref(),
        };
        let content = scan(place, place.name, &ExecuteBits::default(), &mut batch)
            .unwrap()
            .unwrap()
            .content;
        batch.finish().unwrap();
        write_out(&scratch, &content) == content && Model::read(&root.join("out")) == model
    }
    check(property as fn(Model) -> bool);
}

#[test]
fn each_limit_is_refused_by_name() {
    let source = tempfile::tempdir().unwrap();
    for path in ["a", "b", "c/d/e"] {
        Model::File(vec![0; 10], 0o644).write(&source.path().join(path));
    }
    let exact = Limits {
        skill_files: 3,
        skill_size: 30,
        skill_depth: 3,
        file_size: 10,
        ..Limits::default()
    };
    assert!(take_in(source.path(), "", &exact, &mut Hashing).is_ok());
    for (limits, name) in [
        (
            Limits {
                skill_files: 2,
                ..exact
            },
            "`skill-files`",
        ),
        (
            Limits {
                skill_size: 29,
                ..exact
            },
            "`skill-size`",
        ),
        (
            Limits {
                skill_depth: 2,
                ..exact
            },
            "`skill-depth`",
        ),
        (
            Limits {
                file_size: 9,
                ..exact
            },
            "`file-size`",
        ),
    ] {
        assert!(
            take_in(source.path(), "", &limits, &mut Hashing)
                .unwrap_err()
                .message
                .contains(name),
            "{name}"
        );
    }
}

#[test]
fn links_that_multiply_folders_end_at_a_limit() {
    let source = tempfile::tempdir().unwrap();
    for level in 0..30 {
        for name in ["a", "b", "c"] {
            Model::Link(format!("../{}", level + 1))
                .write(&source.path().join(format!("{level}/{name}")));
        }
    }
    assert_eq!(
        take_in(source.path(), "0", &Limits::default(), &mut Hashing)
            .unwrap_err()
            .rule,
        "over-limit"
    );
}
