//! Moving a catalog in one file.

use std::process::Stdio;

use crate::formats::assert_matches_schema;
use crate::harness::{Machine, Run, column, noise};

/// Three versions of `tea`, and an empty home that trusts their signer.
fn with_history() -> (Machine, Machine) {
    let machine = Machine::new();
    machine.write("src/tea/run.sh", "#!/bin/sh\n");
    machine.chmod("src/tea/run.sh", 0o755);
    for body in ["one", "two", "three"] {
        machine.publish("tea", body);
    }
    machine.delete("src");
    let mate = machine.peer("b");
    mate.ok(&format!("signer trust {}", machine.fingerprint()));
    (machine, mate)
}

#[test]
fn the_whole_history_travels_and_tar_lists_it() {
    let (machine, mate) = with_history();
    machine.ok("bundle export all.tar");
    Run::of(machine.program("tar").args(["-tf", "all.tar"]))
        .exits(0)
        .prints("manifest.json\npacks/");
    let manifest = Run::of(
        machine
            .program("tar")
            .args(["-xOf", "all.tar", "manifest.json"]),
    )
    .stdout;
    assert_matches_schema("manifest", &serde_json::from_str(&manifest).unwrap());

    mate.ok("bundle import all.tar --sync --offline --yes");
    assert_eq!(mate.json(0, "log"), machine.json(0, "log"));
    assert_eq!(
        machine.contents("user-b/.claude/skills/tea"),
        machine.contents("user/.claude/skills/tea")
    );
    mate.ok("restore HEAD~2 --sync --offline --yes");
    assert_eq!(mate.sees("tea"), "one");
    mate.ok("fsck");
}

#[test]
fn a_bundle_goes_through_a_pipe() {
    let (machine, mate) = with_history();
    let mut export = machine
        .command("bundle export -")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    Run::of(
        mate.command("bundle import - --sync --yes")
            .stdin(export.stdout.take().unwrap()),
    )
    .exits(0);
    assert!(export.wait().unwrap().success());
    assert_eq!(mate.sees("tea"), "three");
}

#[test]
fn one_revision_then_what_came_after_then_the_rest() {
    let (machine, mate) = with_history();
    machine.ok("bundle export one.tar --revision HEAD~1");
    machine.ok("bundle export after.tar --since HEAD~1");
    assert_eq!(mate.error("bundle import after.tar --yes"), "not-found");
    mate.ok("bundle import one.tar --sync --yes");
    assert_eq!(mate.sees("tea"), "two");
    mate.ok("bundle import after.tar --sync --yes");
    mate.ok("fsck");
    mate.run("restore HEAD~2 --yes")
        .exits(2)
        .says("is not in this store");

    mate.ok("bundle export onward.tar");
    machine.peer("c").ok(&format!(
        "bundle import onward.tar --trust {} --yes",
        machine.fingerprint()
    ));
    machine.ok("bundle export all.tar");
    mate.ok("bundle import all.tar --yes");
    mate.ok("restore HEAD~2 --sync --yes");
    assert_eq!(mate.sees("tea"), "one");
}

#[test]
fn an_older_head_never_rolls_the_catalog_back() {
    let (machine, _) = with_history();
    let head = machine.head();
    machine.ok("bundle export old.tar --revision HEAD~2");
    machine
        .ok("bundle import old.tar --sync --yes")
        .prints("Nothing to do");
    assert_eq!(machine.head(), head);
}

#[test]
fn rescued_files_never_travel() {
    let machine = Machine::deployed();
    let secret = noise(9, 64);
    machine.write("out/tea/notes.bin", &secret);
    machine.skill("src/tea", "two");
    machine.ok("update --accept --sync --force --yes");
    let has_secret = |bytes: &[u8]| bytes.windows(secret.len()).any(|window| window == secret);
    assert!(
        machine
            .contents("home/store/packs")
            .values()
            .any(|(_, bytes)| has_secret(bytes))
    );
    machine.ok("bundle export all.tar");
    assert!(!has_secret(&fs_err::read(machine.path("all.tar")).unwrap()));
}

#[test]
fn export_replaces_only_a_bundle_that_it_could_write_again() {
    let (machine, _) = with_history();
    machine.write("notes", "mine");
    assert_eq!(machine.error("bundle export notes"), "invalid-input");
    machine.ok("bundle export notes --force");
    machine.ok("bundle export notes");
    machine.all(&["remove tea", "bundle export notes"]);

    machine.skill("theirs/sage", "one");
    machine.ok("add ./theirs --all --yes --home other");
    machine
        .run("bundle export notes --home other")
        .exits(2)
        .says("this home does not have");
    machine.ok("gc --older-than 0s --yes");
    machine
        .run("bundle export notes")
        .exits(2)
        .says("this home does not have");
    machine.all(&["bundle export notes --force", "bundle export notes"]);
}

#[test]
fn a_teammate_can_repeat_the_export_of_a_project() {
    let machine = Machine::new();
    machine.skill("app/skills/tea", "one");
    machine.ok("@app add ./skills --all --project --to claude-code --yes");
    for _ in 0..2 {
        machine.ok("@app bundle export ../pins.tar --project --home ../other");
    }
}

#[test]
fn a_truncated_or_altered_bundle_changes_nothing() {
    let (machine, mate) = with_history();
    machine.ok("bundle export all.tar");
    let (intact, before) = (fs_err::read(machine.path("all.tar")).unwrap(), mate.state());
    for at in (0..intact.len()).step_by(131) {
        let mut altered = intact.clone();
        altered[at] ^= 0x41;
        for bytes in [&altered[..], &intact[..at]] {
            machine.write("bad.tar", bytes);
            mate.error("bundle import bad.tar --sync --yes");
        }
    }
    assert!(mate.state() == before && !machine.exists("user-b"));
}

/// A bundle of one pack in which each object has a frame of its own and declares `size`.
pub fn forge(head: Option<String>, objects: &[(u8, blake3::Hash, &[u8], u64)]) -> Vec<u8> {
    let (mut pack, mut frames, mut index) =
        (b"SKSTPACK\x01\0\0\0".to_vec(), Vec::new(), Vec::new());
    for (number, (kind, id, bytes, size)) in objects.iter().enumerate() {
        let stored = zstd::encode_all(*bytes, 1).unwrap();
        frames.extend(
            [pack.len() as u64, stored.len() as u64, *size]
                .map(u64::to_le_bytes)
                .concat(),
        );
        index.push(
            [
                id.as_bytes(),
                &[*kind][..],
                &(number as u32).to_le_bytes(),
                &[0; 4],
                &size.to_le_bytes(),
            ]
            .concat(),
        );
        pack.extend(stored);
    }
    index.sort();
    pack.extend(
        [
            frames,
            index.concat(),
            [objects.len() as u32; 2].map(u32::to_le_bytes).concat(),
            b"SKSTPACK".into(),
        ]
        .concat(),
    );
    let id = blake3::hash(&pack).to_string();
    let manifest = serde_json::json!({"version": 1, "head": head, "requires": [], "trees": [], "absent": [], "packs": [{"id": id, "size": pack.len()}]});
    let mut tar = tar::Builder::new(Vec::new());
    for (name, bytes) in [
        ("manifest.json".into(), manifest.to_string().into_bytes()),
        (format!("packs/{id}.pack"), pack),
    ] {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    tar.into_inner().unwrap()
}

#[test]
fn an_oversized_unsigned_or_incomplete_bundle_is_refused() {
    let (machine, mate) = with_history();
    let signed = machine.json(0, "log --signatures")["snapshots"][2]["signed"].clone();
    let hex = signed["payload"].as_str().unwrap();
    let payload: Vec<_> = (0..hex.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap())
        .collect();
    let unsigned = [&payload[..], &[0]].concat();
    let id = blake3::Hash::from(blake3::derive_key("skillstow snapshot v1", &unsigned));
    let blob = |seed: u8, size: u64| (0, blake3::hash(&[seed]), &b"x"[..], size);
    let before = mate.state();
    for (bundle, cause) in [
        (
            forge(
                Some(id.to_string()),
                &[(2, id, &unsigned, unsigned.len() as u64)],
            ),
            "signature is not valid",
        ),
        (forge(None, &[blob(b'x', 1)]), "no signed snapshot"),
        (forge(Some(machine.head()), &[blob(b'x', 1)]), "is missing"),
        (
            forge(Some(machine.head()), &[blob(0, 1 << 40)]),
            "over the limit `file-size`",
        ),
        (
            forge(
                Some(machine.head()),
                &(0..9).map(|seed| blob(seed, 256 << 20)).collect::<Vec<_>>(),
            ),
            "200 times its size",
        ),
    ] {
        machine.write("bad.tar", bundle);
        mate.run("bundle import bad.tar --yes").exits(2).says(cause);
    }
    assert!(mate.state() == before && column(&mate.json(0, "log")["snapshots"], "id").is_empty());
}
