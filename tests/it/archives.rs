//! Archives and lone files as sources.

use std::io::{Cursor, Write as _};

use tar::EntryType;
use zip::write::SimpleFileOptions;

use crate::harness::{Machine, manifest, pairs};

/// A name that ends in `.sh` is executable.
pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        let mode = if name.ends_with(".sh") { 0o755 } else { 0o644 };
        zip.start_file(
            name,
            SimpleFileOptions::default()
                .system(zip::System::Unix)
                .unix_permissions(mode),
        )
        .unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Text that begins `->` makes a link, and `=>` a hard link. Names are written unchecked.
pub fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_ustar();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let (kind, link, text) = match text.split_at_checked(2) {
            Some(("->", link)) => (EntryType::Symlink, link, ""),
            Some(("=>", link)) => (EntryType::Link, link, ""),
            _ => (EntryType::Regular, "", *text),
        };
        header.set_entry_type(kind);
        header.set_link_name_literal(link).unwrap();
        header.set_mode(if name.ends_with(".sh") { 0o755 } else { 0o644 });
        header.set_size(text.len() as u64);
        header.set_cksum();
        tar.append(&header, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
#[cfg_attr(windows, ignore = "Windows has no such permission bits")]
fn every_format_gives_the_tree_that_the_folder_does() {
    let machine = Machine::new();
    let text = manifest("tea", "one");
    machine.write("tea/SKILL.md", &text);
    machine.write("tea/bin/run.sh", "true");
    machine.chmod("tea/bin/run.sh", 0o755);
    machine.ok("add ./tea --yes");
    let trees = |home: &str| {
        pairs(
            &machine.json(0, &format!("list --home {home}"))["skills"],
            "id",
            "tree",
        )
    };

    let wrapped = [
        ("tea/SKILL.md", &*text),
        ("tea/bin/run.sh", "true"),
        ("__MACOSX/tea/._SKILL.md", "junk"),
    ];
    let bare = [("./SKILL.md", &*text), ("./bin/run.sh", "true")];
    for (name, bytes) in [
        ("tea.skill", zip(&wrapped)),
        (
            "windows.zip",
            zip(&[("SKILL.md", &text), ("bin\\run.sh", "true")]),
        ),
        ("tea.tar", tar(&bare)),
        ("tea.tgz", gzip(&tar(&wrapped))),
        (
            "misnamed.zip",
            zstd::encode_all(&tar(&bare)[..], 1).unwrap(),
        ),
    ] {
        machine.write(name, bytes);
        machine.ok(&format!("add {name} --yes --home home-{name}"));
        assert_eq!(trees(&format!("home-{name}")), trees("home"), "{name}");
    }
}

#[test]
fn an_archive_updates_and_is_vendored_into_a_project() {
    let machine = Machine::new();
    let write = |version: &str| {
        machine.write(
            "kit.zip",
            zip(&[(
                &format!("kit-{version}/skills/tea/SKILL.md"),
                &manifest("tea", version),
            )]),
        );
    };
    write("one");
    machine.ok("add kit.zip --to ./out --yes");
    machine.write("p/README.md", "");
    machine.ok("@p add ../kit.zip --project --to codex --yes");
    write("two");
    machine.ok("update --accept --sync --yes");
    machine.ok("@p update --project --yes");
    assert_eq!(
        [
            machine.body("out/tea"),
            machine.body("p/skillstow.vendor/tea")
        ],
        ["two"; 2]
    );
}

#[test]
fn a_lone_manifest_comes_without_its_neighbours() {
    let machine = Machine::new();
    machine.write("Downloads/SKILL.md", manifest("tea", "one"));
    machine.write("Downloads/taxes.txt", "private");
    machine.ok("add Downloads/SKILL.md --to ./out --yes");
    assert_eq!(machine.contents("out/tea").len(), 1);
    machine
        .run("add Downloads/taxes.txt --yes")
        .exits(2)
        .says("neither an archive nor");
}

#[test]
fn a_path_that_leads_out_refuses_the_whole_archive() {
    let (machine, text) = (Machine::new(), manifest("tea", "one"));
    for name in ["../evil", "tea/../../evil", "/evil", "C:/evil"] {
        for pack in [tar, zip] {
            machine.write("bad", pack(&[("tea/SKILL.md", &text), (name, "x")]));
            machine
                .run("add bad --to ./out --yes")
                .exits(2)
                .says("leads out of it");
        }
    }
    machine.write(
        "bad",
        tar(&[("tea/SKILL.md", &text), ("tea/a", "=>../../etc/passwd")]),
    );
    machine
        .run("add bad --yes")
        .exits(2)
        .says("leads out of it");
    machine.write(
        "bad",
        tar(&[
            ("tea/SKILL.md", &text),
            ("tea/a", "->/tmp"),
            ("tea/a/evil", "x"),
        ]),
    );
    machine.run("add bad --yes").exits(2).says("twice");
    assert!(machine.lifecycles().is_empty() && !machine.exists("out"));
}

#[test]
fn links_become_their_content_or_are_left_out() {
    let machine = Machine::new();
    let [tea, mint] = ["tea", "mint"].map(|name| manifest(name, "one"));
    let files = [
        ("shared.md", "shared"),
        ("tea/SKILL.md", &tea),
        ("tea/a.md", "->../shared.md"),
        ("tea/b.md", "=>shared.md"),
        ("mint/SKILL.md", &mint),
        ("mint/a", "->/etc/passwd"),
    ];
    machine.write("kit.tar", tar(&files));
    machine
        .ok("add kit.tar --all --to ./out --yes")
        .says("mint/a: left out");
    assert_eq!(
        [machine.read("out/tea/a.md"), machine.read("out/tea/b.md")],
        ["shared"; 2]
    );
    assert_eq!(machine.contents("out/mint").len(), 1);
}

#[test]
fn bombs_and_damage_are_named() {
    let machine = Machine::new();
    machine.ok("policy set limits.archive-size 100000 --yes");
    machine.ok("policy set limits.archive-entries 3 --yes");
    let (text, zeros) = (manifest("tea", "one"), "0".repeat(200_000));
    let whole = gzip(&tar(&[("SKILL.md", &text)]));
    let mut long_name = tar::Builder::new(Vec::new());
    long_name
        .append_data(&mut tar::Header::new_gnu(), "a/".repeat(1 << 20), &[][..])
        .unwrap();
    for (bytes, cause) in [
        (
            zip(&[("SKILL.md", &text), ("zeros", &zeros)]),
            "`archive-size`",
        ),
        (
            gzip(&tar(&[("SKILL.md", &text), ("zeros", &zeros)])),
            "`archive-size`",
        ),
        (
            tar(&[("SKILL.md", &text), ("a", ""), ("b", ""), ("c", "")]),
            "`archive-entries`",
        ),
        (gzip(&long_name.into_inner().unwrap()), "impossible size"),
        (whole[..whole.len() - 5].to_vec(), "cut short"),
        (zip(&[("SKILL.md", &text)])[..60].to_vec(), "cut short"),
        (b"<!DOCTYPE html><title>404</title>".to_vec(), "a web page"),
    ] {
        machine.write("bad.zip", bytes);
        machine.run("add bad.zip --yes").exits(2).says(cause);
    }
}

#[test]
fn a_lone_skill_is_followed_when_its_archive_gains_another() {
    let machine = Machine::new();
    machine.write("kit.tar", tar(&[("tea/SKILL.md", &manifest("tea", "one"))]));
    machine.ok("add kit.tar --to ./out --yes");
    machine.write(
        "kit.tar",
        tar(&[
            ("tea/SKILL.md", &manifest("tea", "two")),
            ("mint/SKILL.md", &manifest("mint", "one")),
        ]),
    );
    machine.ok("update --accept --sync --yes");
    assert_eq!(machine.body("out/tea"), "two");
}
