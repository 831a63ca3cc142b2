//! The laws of applying and removing, on generated projects and skills. All edits stay in memory.

use std::collections::BTreeMap;

use quickcheck::{Arbitrary, Gen};

use super::directive::parse;
use super::file::File;
use super::inputs::Inputs;
use super::interpreter::{ApplyMode, Interpreter};
use super::remove::PointState;
use super::skill::RecipeSkill;
use crate::object::TreePath;
use crate::project::{Applied, PinOrigin};
use crate::store::{Layout, Store};
use crate::testing::check_many;
use crate::util::environment::Environment;
use crate::util::path::RealPath;

const JSON: [&str; 5] = [
    "{}",
    "{\"name\":\"app\",\"list\":[1]}",
    "{\n  \"name\": \"app\",\n  \"deps\": {},\n  \"list\": []\n}\n",
    "// kept\n{\n\t\"deps\": {\n\t\t\"left\": \"1.0.0\" // why\n\t},\n\t\"name\": \"app\"\n}\n",
    "{\n    \"list\": [\n        {\"id\": \"own\"}\n    ]\n}",
];

const TOML: [&str; 3] = [
    "",
    "name = 'app' # kept\n\n[deps]\nleft = \"1\"\n",
    "list = [\n  1,\n]\n[other]\na = 1\n",
];

const CODE: [&str; 3] = [
    "start\n  // >>> hooks\n  // <<< hooks\nold 0\nold 1\nold 2\nend\n",
    "old 0\n\nold 1\n\nold 2\n# <<< hooks",
    "<!-- <<< hooks -->\nold 2\nold 1\nold 0\n\n\n",
];

#[derive(Clone, Debug)]
struct Case {
    files: Vec<(&'static str, String)>,
    /// Each skill's blocks.
    skills: Vec<String>,
    /// Decides the order of removal.
    turn: usize,
}

impl Arbitrary for Case {
    fn arbitrary(g: &mut Gen) -> Self {
        let below = |g: &mut Gen, bound: usize| usize::arbitrary(g) % bound;
        let saved = |g: &mut Gen, texts: &[&str]| {
            let text = texts[below(g, texts.len())].replace('\n', ["\n", "\r\n"][below(g, 2)]);
            format!("{}{text}", ["", "", "\u{feff}"][below(g, 3)])
        };
        let mut files = vec![("src/code", saved(g, &CODE))];
        for (path, texts) in [
            ("a.json", &JSON[..]),
            ("a.toml", &TOML),
            (".env", &["", "A=1", "KEY_0=\nKEY_1=mine\n"]),
            ("file-0", &["theirs"]),
        ] {
            if below(g, 4) > 0 {
                files.push((path, saved(g, texts)));
            }
        }
        let block = |g: &mut Gen, own: usize| {
            // Some edits are one skill's own, and some are the same in several.
            let n = [own, own, 9][below(g, 3)];
            let (info, body) = match below(g, 12) {
                0 => ("copy", format!("file -> file-{own}")),
                1 => ("copy", "file -> new/deep/shared".into()),
                2 => ("append to:src/code", format!("import {n}")),
                3 => ("append to:src/code at:hooks", format!("call {n}\ndone {n}")),
                4 => ("append to:new/list", format!("entry {n}")),
                5 => ("patch to:src/code", format!("-old {own}\n+new {own}")),
                6 => ("env-set", format!("KEY_{n}={{{{token}}}}")),
                7 => (
                    "json-merge into:a.json",
                    format!("{{\"deps\": {{\"p{n}\": \"2.0.0\"}}}}"),
                ),
                8 => (
                    "json-merge into:a.json at:list key:id",
                    format!("{{\"id\": \"e{n}\"}}"),
                ),
                9 => ("json-merge into:a.json", "{\"name\": \"renamed\"}".into()),
                10 => ("toml-merge into:a.toml", format!("[deps]\np{n} = \"2\"")),
                _ => ("toml-merge into:a.toml", format!("list = [\"e{n}\"]")),
            };
            format!("```nc:{info}\n{body}\n```\n")
        };
        let skills = (0..=below(g, 3))
            .map(|own| (0..=below(g, 6)).map(|_| block(g, own)).collect())
            .collect();
        Self {
            files,
            skills,
            turn: below(g, 6),
        }
    }
}

type Texts = BTreeMap<String, (String, Option<u32>)>;

fn texts(interpreter: &Interpreter<'_>) -> Texts {
    let text = |file: &File| (String::from_utf8(file.bytes.clone()).unwrap(), file.mode);
    interpreter
        .tree
        .changes()
        .iter()
        .filter_map(|(path, change)| Some((path.to_string(), text(change.after.as_ref()?))))
        .collect()
}

/// Checks `law` on the project as it was, once all skills have been applied to it.
fn with_applied(case: &Case, law: impl FnOnce(&mut Interpreter<'_>, Vec<RecipeSkill>, Texts)) {
    let folder = tempfile::tempdir().unwrap();
    let root = RealPath::resolve(folder.path()).unwrap();
    let store = &Store::new(Layout::open_to_read(root.clone()).unwrap());
    let tokens =
        (0..case.skills.len()).map(|number| (format!("skill-{number}.token"), "s3cret".into()));
    let inputs = Inputs::new(tokens.collect(), Environment::new(&*root, []), None, None);
    let mut interpreter = Interpreter::open(store, &root, &inputs, None).unwrap();
    for (path, text) in &case.files {
        interpreter
            .tree
            .write(
                &TreePath::parse(path).unwrap(),
                Some(File {
                    bytes: text.clone().into(),
                    mode: Some(0o640),
                }),
            )
            .unwrap();
    }
    let original = texts(&interpreter);
    let load_skill = |(number, blocks): (usize, &String)| {
        let id = format!("skill-{number}").parse().unwrap();
        let manifest = format!("```nc:prompt token secret\nToken?\n```\n{blocks}");
        let tree = store.draft_files([(
            TreePath::parse("file").unwrap(),
            store.draft_file(b"ours\n"),
        )]);
        let entry = Applied::new(tree, PinOrigin::Vendored);
        let steps = parse(&id, &manifest).unwrap();
        let files = store.files(tree).unwrap();
        RecipeSkill {
            id,
            entry,
            steps,
            files,
            fetched: BTreeMap::new(),
            folder: root.to_path_buf(),
        }
    };
    let skills: Vec<_> = case.skills.iter().enumerate().map(load_skill).collect();
    for skill in &skills {
        interpreter.apply(skill, ApplyMode::Apply).unwrap();
    }
    law(&mut interpreter, skills, original);
}

fn holds(law: fn(Case)) {
    check_many(400, law);
}

#[test]
fn applying_twice_equals_applying_once() {
    holds(|case| {
        with_applied(&case, |interpreter, skills, _| {
            let once = texts(interpreter);
            let records = interpreter.records.clone();
            for skill in &skills {
                interpreter.apply(skill, ApplyMode::Apply).unwrap();
            }
            assert_eq!(texts(interpreter), once);
            assert!(interpreter.records == records);
            assert!(!serde_json::to_string(&records).unwrap().contains("s3cret"));
        });
    });
}

#[test]
fn applying_and_then_removing_in_any_order_is_the_identity() {
    holds(|case| {
        with_applied(&case, |interpreter, mut skills, original| {
            let count = skills.len();
            skills.rotate_left(case.turn % count);
            if case.turn >= 3 {
                skills.reverse();
            }
            for skill in &skills {
                interpreter.remove(skill).unwrap();
            }
            assert_eq!(texts(interpreter), original);
            assert!(interpreter.records.skills.is_empty() && interpreter.project.lock.is_empty());
        });
    });
}

#[test]
fn removal_leaves_a_later_edit_and_all_of_the_other_skills() {
    holds(|case| {
        with_applied(&case, |interpreter, skills, original| {
            let path = TreePath::parse("src/code").unwrap();
            let edited = |text: &str| text.replacen("<<< hooks", "<<< hooks (mine)", 1);
            let bytes = edited(&texts(interpreter)["src/code"].0).into();
            interpreter
                .tree
                .write(
                    &path,
                    Some(File {
                        bytes,
                        mode: Some(0o640),
                    }),
                )
                .unwrap();
            for (at, skill) in skills.iter().enumerate() {
                interpreter.remove(skill).unwrap();
                let points = skills[at + 1..]
                    .iter()
                    .flat_map(|other| interpreter.points(&other.id).unwrap());
                assert_eq!(
                    points
                        .filter(|point| point.state == PointState::Broken)
                        .count(),
                    0
                );
            }
            assert_eq!(
                texts(interpreter)["src/code"].0,
                edited(&original["src/code"].0)
            );
        });
    });
}
