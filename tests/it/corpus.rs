//! Real repositories, if `SKILLSTOW_CORPUS` names a folder with one folder for each.

use std::path::Path;

use crate::harness::{Machine, Run, column, manifest, pairs, skip, tell, text};
use crate::system::{PathText as _, file_url};

#[test]
#[ignore = "it needs the repositories that SKILLSTOW_CORPUS names"]
fn every_repository_comes_out_exactly_and_the_same_from_git() {
    let Some(corpus) = std::env::var_os("SKILLSTOW_CORPUS") else {
        return skip("SKILLSTOW_CORPUS is not set");
    };
    let repositories: Vec<_> = fs_err::read_dir(corpus)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(!repositories.is_empty());
    for repository in &repositories {
        check(repository);
    }
}

fn check(repository: &Path) {
    let machine = Machine::new();
    Run::of(machine.program("cp").arg("-r").arg(repository).arg("src")).exits(0);
    machine.commit("src");
    let url = file_url(machine.path("src"));
    machine.ok(&format!(
        "add {url} --all --on-conflict rename --to ./from-git --home ./git-home --yes"
    ));
    machine.ok("add ./src --all --on-conflict rename --to ./from-folder --yes");

    let skills = machine.json(0, "list")["skills"].take();
    assert_eq!(
        pairs(&skills, "id", "tree"),
        pairs(
            &machine.json(0, "list --home ./git-home")["skills"],
            "id",
            "tree"
        )
    );
    for skill in skills.as_array().unwrap() {
        let original = machine.contents(Path::new("src").join(text(&skill["origins"][0]["path"])));
        let id = text(&skill["id"]);
        let copy = machine.contents(Path::new("from-folder").join(&id));
        assert!(
            copy == machine.contents(Path::new("from-git").join(&id)),
            "{id}"
        );
        assert!(copy.keys().eq(original.keys()), "{id}");
        for (path, (mode, bytes)) in &copy {
            let (original_mode, original_bytes) = &original[path];
            assert_eq!(mode, original_mode);
            if bytes != original_bytes {
                assert_only_name_and_paths_differ(&id, original_bytes, bytes);
            }
        }
    }
    machine.ok("fsck");

    let standings = column(&machine.json(0, "add ./src --list")["skills"], "standing");
    let [primary, namesakes, nested, duplicates] = ["primary", "namesake", "nested", "duplicate"]
        .map(|kind| standings.iter().filter(|found| *found == kind).count());
    // A namesake that is identical to another is taken once.
    let taken = skills.as_array().unwrap().len();
    assert!((primary..=primary + namesakes).contains(&taken));
    let name = repository.file_name().unwrap().display();
    tell(&format!(
        "{name}: {taken} taken, {nested} nested, {duplicates} duplicates"
    ));
}

/// Checks that a copy of a file differs only by the skill's id as its name, and in paths to siblings.
fn assert_only_name_and_paths_differ(id: &str, original: &[u8], copy: &[u8]) {
    let lines = |bytes| std::str::from_utf8(bytes).unwrap().split_inclusive('\n');
    assert_eq!(lines(original).count(), lines(copy).count(), "{id}");
    for (before, after) in lines(original).zip(lines(copy)) {
        let is_name = before.starts_with("name:") && after.trim_end() == format!("name: {id}");
        let is_path = before.contains("../") && after.contains("../");
        assert!(before == after || is_name || is_path, "{id}: {after}");
    }
}

#[test]
#[ignore = "it needs the repositories that SKILLSTOW_CORPUS names"]
fn one_router_leads_to_all_of_them() {
    let Some(machine) = with_all() else { return };
    machine.all(&[
        "accept --all",
        "target add ./beside --rule all --mode router",
        "target add ./beneath --rule all --mode router --agent opencode",
    ]);
    let unsafe_to_edit = machine
        .ok("sync --yes")
        .stderr
        .matches("cannot be edited safely")
        .count();
    let count = machine.lifecycles().len();
    for target in ["beside", "beneath"] {
        let skills = machine.walk_router(target);
        assert_eq!(
            (machine.listing(target), skills.len()),
            (vec!["skill-router".into()], count)
        );
        assert!(skills.values().all(|links| *links <= 3));
    }
    machine.ok("status --check --verify");
    tell(&format!(
        "router: {count} skills, of which {unsafe_to_edit} could not be hidden in place"
    ));
}

/// A machine that has taken in every repository.
fn with_all() -> Option<Machine> {
    let Some(corpus) = std::env::var_os("SKILLSTOW_CORPUS") else {
        skip("SKILLSTOW_CORPUS is not set");
        return None;
    };
    let machine = Machine::in_memory();
    for repository in fs_err::read_dir(corpus).unwrap() {
        machine.ok(&format!(
            "add {} --all --on-conflict rename --yes",
            repository.unwrap().path().with_slashes()
        ));
    }
    Some(machine)
}

#[test]
#[ignore = "it needs the repositories that SKILLSTOW_CORPUS names"]
fn overlap_finds_near_copies_that_are_planted_among_them() {
    let Some(machine) = with_all() else { return };
    let skills = machine.json(0, "list")["skills"].take();
    let mut planted = Vec::new();
    for skill in skills.as_array().unwrap().iter().step_by(10) {
        let (origin, copy) = (&skill["origins"][0], format!("zz-{}", planted.len()));
        let original = machine.read(&format!(
            "{}/{}/SKILL.md",
            text(&origin["location"]),
            text(&origin["path"])
        ));
        // Another name and description, and every twelfth word replaced.
        let words = original
            .splitn(3, "---")
            .last()
            .unwrap()
            .split_whitespace()
            .enumerate();
        let body: Vec<_> = words
            .map(|(index, word)| if index % 12 == 11 { "changed" } else { word })
            .collect();
        machine.write(
            format!("planted/{copy}/SKILL.md"),
            manifest(&copy, &body.join(" ")),
        );
        planted.push(serde_json::json!([skill["id"], copy]));
    }
    machine.ok("add ./planted --all --yes");
    let pairs = machine.json(0, "overlap --limit 10000")["pairs"].take();
    let found = planted
        .iter()
        .filter(|plant| {
            pairs
                .as_array()
                .unwrap()
                .iter()
                .any(|pair| pair["skills"] == **plant)
        })
        .count();
    tell(&format!(
        "overlap: {found} of {} planted near-copies",
        planted.len()
    ));
    assert!(found * 100 >= planted.len() * 95);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "it needs the repositories that SKILLSTOW_CORPUS names"]
fn every_repository_has_the_same_ids_and_bytes_on_windows() {
    use crate::crossing::{bytes_in, trees, windows_beside};

    let Some(corpus) = std::env::var_os("SKILLSTOW_CORPUS") else {
        return skip("SKILLSTOW_CORPUS is not set");
    };
    for repository in fs_err::read_dir(corpus).unwrap() {
        let linux = Machine::in_memory();
        let Some(windows) = windows_beside(&linux) else {
            return;
        };
        // An archive brings the execute bits along, as git would.
        let mut tar = linux.program("tar");
        tar.args(["-cf", "src.tar", "-C"])
            .arg(repository.unwrap().path())
            .arg(".");
        Run::of(&mut tar).exits(0);
        linux.all(&["add ./src.tar --all --on-conflict rename --to ./on-linux"]);
        windows.all(&[
            "add ./src.tar --all --on-conflict rename --to ./on-windows",
            "status --check --verify",
        ]);

        assert_eq!(trees(&windows), trees(&linux));
        let ids = column(&linux.json(0, "list")["skills"], "id");
        for id in &ids {
            let copy = |target| bytes_in(&linux, &format!("{target}/{id}"));
            assert!(copy("on-windows") == copy("on-linux"), "{id}");
        }
        tell(&format!("{} skills are the same on Windows", ids.len()));
    }
}
