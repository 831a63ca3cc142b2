//! Tests of the project file and the lock: round trips, refusals and conflict markers.

use super::{Lock, Original, ProjectFile, Sides};
use crate::object::{BlobId, Node, TreeId, TreePath};
use crate::skill::SkillId;
use crate::testing::check;
use crate::util::error::{ErrorKind, Result};
use crate::util::merge3::Side;

const FILE: &str = "# Mine.\n[targets.\"a/b\"]\nskills = [\n    \
                    \"b\", # green\n    # Next.\n    \"d\",\n]\n";

fn original(text: &str) -> Original {
    let node = Node::file(BlobId::of(text.as_bytes()), text.len() as u64, false);
    Original {
        text: text.into(),
        node: Some(node),
        ..Original::default()
    }
}

fn file(text: &str) -> Result<ProjectFile> {
    ProjectFile::parse(original(text), Sides::Refuse, || None)
}

fn id(text: &str) -> SkillId {
    text.parse().unwrap()
}

fn folder() -> TreePath {
    TreePath::parse("a/b").unwrap()
}

fn pin(name: &str, content: &str) -> String {
    let tree = TreeId::of(content.as_bytes());
    format!(
        "\n[skills.{name}]\ntree = \"{tree}\"\n\
         targets.\"a/b\" = {{ rendering = \"copy-1\", tree = \"{tree}\" }}\n# end of {name}\n"
    )
}

/// Merges locks that have these pins, as git would leave them if every line conflicted.
fn merged_lock(base: &str, ours: &str, theirs: &str, prefer: Option<Side>) -> Result<Lock> {
    let text = format!(
        "version = 1\n<<<<<<< HEAD\n{ours}||||||| base\n{base}\
         =======\n{theirs}>>>>>>> other\n"
    );
    Lock::parse(original(&text), Sides::Unite(prefer), || {
        Some(format!("version = 1\n{base}"))
    })
}

#[test]
fn adding_and_removing_skills_restores_every_byte() {
    fn property(numbers: Vec<u8>, uses_crlf: bool) -> bool {
        let text = if uses_crlf {
            FILE.replace('\n', "\r\n")
        } else {
            FILE.into()
        };
        let names = ["a", "c", "e", "f"];
        let ids = Vec::from_iter(
            numbers
                .iter()
                .map(|number| id(names[usize::from(number % 4)])),
        );
        let mut edited = file(&text).unwrap();
        for id in &ids {
            edited.add("a/b", &folder(), id);
        }
        let mut reread = file(&edited.edited_text().unwrap_or(text.clone())).unwrap();
        assert_eq!(reread.targets, edited.targets);
        for id in &ids {
            reread.remove(&folder(), id);
        }
        reread.edited_text().is_none_or(|restored| restored == text)
    }
    check(property as fn(_, _) -> bool);
}

#[test]
fn a_project_file_reaches_nothing_outside_its_project() {
    let cases = [
        ("[targets.\"../a\"]", ErrorKind::OutsideProject),
        ("[targets.\"~/a\"]", ErrorKind::OutsideProject),
        ("[sources.tea]", ErrorKind::ProjectSource),
        ("[policy]", ErrorKind::ProjectPolicy),
        ("profile = 'work'", ErrorKind::ProjectProfile),
        (
            "[targets.\"a/b\"]\nexclude = ['tea']",
            ErrorKind::ProjectMembership,
        ),
        (
            "requires-skillstow = '>=999'\nnew-key = 1",
            ErrorKind::UnknownVersion,
        ),
        ("skils = []", ErrorKind::InvalidInput),
    ];
    for (text, kind) in cases {
        assert_eq!(
            file(text).err().map(|error| error.kind()),
            Some(kind),
            "{text}"
        );
    }
}

#[test]
fn a_conflicted_file_keeps_additions_and_removals_of_both_sides() {
    let list = |lines: &str| format!("[targets.\"a/b\"]\nskills = [\n{lines}]\n");
    let text = list("<<<<<<< HEAD\n'a',\n'b',\n=======\n'c', # theirs\n>>>>>>> other\n");
    assert_eq!(file(&text).err().unwrap().kind(), ErrorKind::Conflicted);

    let merged = ProjectFile::parse(original(&text), Sides::Unite(None), || Some(list("'a',\n")));
    assert_eq!(
        merged.unwrap().edited_text(),
        Some(list("'b',\n'c', # theirs\n"))
    );
}

#[test]
fn a_lock_keeps_the_text_of_pins_that_have_not_changed() {
    let from_later_version = pin("chai", "1").replace("# end", "spice = 3\n# end");
    let text = format!("version = 1\n{from_later_version}{}", pin("tea", "1"));
    let mut lock = Lock::parse(original(&text), Sides::Refuse, || None).unwrap();
    assert_eq!(lock.edited_text(), None);

    let tea = lock.pins.remove(&id("tea")).unwrap();
    lock.pins.insert(id("mate"), tea);
    let edited = lock.edited_text().unwrap();
    assert!(
        edited.ends_with(&(from_later_version + &pin("mate", "1"))),
        "{edited}"
    );
    assert!(Lock::from_text(&edited).unwrap().says_the_same(&lock));
}

#[test]
fn a_lock_whose_copy_is_not_its_pin_is_damaged() {
    let old = TreeId::of(b"1").to_string();
    let text = pin("tea", "1").replacen(&old, &TreeId::of(b"2").to_string(), 1);
    let error = Lock::from_text(&format!("version = 1\n{text}"))
        .err()
        .unwrap();
    assert_eq!(error.kind(), ErrorKind::Damaged);
}

#[test]
fn a_conflicted_lock_keeps_the_changes_of_both_sides() {
    let base = pin("a", "1") + &pin("b", "1");
    let ours = pin("a", "2") + &pin("b", "1");
    let theirs = pin("a", "1") + &pin("c", "1");
    let text = merged_lock(&base, &ours, &theirs, None)
        .unwrap()
        .edited_text()
        .unwrap();
    assert!(
        text.ends_with(&format!("version = 1\n{}{}", pin("a", "2"), pin("c", "1"))),
        "{text}"
    );
}

#[test]
fn a_pin_that_both_sides_moved_needs_a_choice() {
    let merged = |prefer| merged_lock(&pin("a", "1"), &pin("a", "2"), &pin("a", "3"), prefer);
    assert_eq!(merged(None).err().unwrap().kind(), ErrorKind::Conflicted);
    assert_eq!(
        merged(Some(Side::Ours)).unwrap().pins[&id("a")].tree,
        TreeId::of(b"2")
    );
    assert_eq!(
        merged(Some(Side::Theirs)).unwrap().pins[&id("a")].tree,
        TreeId::of(b"3")
    );
}
