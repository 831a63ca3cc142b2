//! Tests of the line merge, with `git merge-file` as the reference.

use super::text::{has_markers, merge_text};
use crate::util::merge3::{Merge3, Side};

fn merged([base, ours, theirs]: [&str; 3], prefer: Option<Side>) -> (String, bool) {
    let merged = merge_text(Merge3::new(base, ours, theirs).map(str::as_bytes), prefer);
    (String::from_utf8(merged.bytes).unwrap(), merged.is_clean)
}

#[test]
fn changing_every_line_end_is_one_change() {
    let base = "a\nb\nc\n";
    let ours = "A\r\nb\r\nc\r\n";
    let theirs = "a\nb\nC\n";
    assert_eq!(
        merged([base, ours, theirs], None),
        ("A\r\nb\r\nC\r\n".into(), true)
    );
    assert_eq!(
        merged([base, theirs, ours], None),
        ("A\r\nb\r\nC\r\n".into(), true)
    );
    assert_eq!(
        merged([ours, "A\nb\nC\n", "x\r\nA\r\nb\r\nc\r\n"], None),
        ("x\nA\nb\nC\n".into(), true)
    );
}

#[test]
fn mixed_line_ends_stay_as_they_are() {
    assert_eq!(
        merged(["a\r\nb\nc\n", "A\r\nb\nc\n", "a\r\nb\nC\n"], None),
        ("A\r\nb\nC\n".into(), true)
    );
}

#[test]
fn a_missing_final_line_end_never_joins_lines() {
    assert_eq!(
        merged(["a\nb\nc", "a\nb\nc\nd", "A\nb\nc"], None),
        ("A\nb\nc\nd".into(), true)
    );
    for prefer in [None, Some(Side::Ours), Some(Side::Theirs)] {
        let (text, _) = merged(["a\nb\n", "a\nb", "a\nb\nc\n"], prefer);
        assert!(
            text.lines()
                .all(|line| line.len() == 1 || has_markers(line.as_bytes()) || line == "======="),
            "{text:?}"
        );
    }
}

#[test]
fn a_side_wins_only_where_they_conflict() {
    let sides = [
        "a\nb\nc\nd\ne\n",
        "A\nb\nours\nd\ne\n",
        "a\nb\ntheirs\nd\nE\n",
    ];
    assert_eq!(
        merged(sides, Some(Side::Ours)),
        ("A\nb\nours\nd\nE\n".into(), false)
    );
    assert_eq!(
        merged(sides, Some(Side::Theirs)),
        ("A\nb\ntheirs\nd\nE\n".into(), false)
    );
    assert!(has_markers(merged(sides, None).0.as_bytes()));
    assert!(!has_markers(b"<<<<<<< HEAD\n=======\n>>>>>>> main\n"));
}

/// Random edits of a text in which some lines, as in Markdown, occur many times.
struct Editor {
    random: quickcheck::Gen,
    line_numbers: std::ops::RangeFrom<u32>,
}

impl Editor {
    fn below(&mut self, bound: usize) -> usize {
        <usize as quickcheck::Arbitrary>::arbitrary(&mut self.random) % bound.max(1)
    }

    fn line(&mut self, tag: &str) -> String {
        match self.below(6) {
            0 => "\n".into(),
            1 => "```\n".into(),
            _ => format!("{tag} {}\n", self.line_numbers.next().unwrap()),
        }
    }

    fn edited(&mut self, base: &[String], tag: &str) -> Vec<String> {
        let mut lines = base.to_vec();
        for _ in 0..=self.below(3) {
            let start = self.below(lines.len() + 1);
            let end = lines.len().min(start + self.below(3));
            let new: Vec<_> = (0..self.below(3)).map(|_| self.line(tag)).collect();
            lines.splice(start..end, new);
        }
        lines
    }
}

#[test]
fn it_agrees_with_git_and_a_clean_merge_drops_no_change() {
    let folder = tempfile::tempdir().unwrap();
    let random = quickcheck::Gen::from_size_and_seed(1 << 40, 0x3e76e);
    let mut editor = Editor {
        random,
        line_numbers: 0..,
    };
    let rounds =
        std::env::var("SKILLSTOW_TEST_MERGES").map_or(400, |rounds| rounds.parse().unwrap());
    let mut outcomes = std::collections::BTreeMap::<_, usize>::new();
    for round in 0..rounds {
        let base: Vec<_> = (0..4 + editor.below(30))
            .map(|_| editor.line("base"))
            .collect();
        let lines = Merge3 {
            ours: editor.edited(&base, "ours"),
            theirs: editor.edited(&base, "theirs"),
            base,
        };
        let Merge3 { base, ours, theirs } = lines.as_ref().map(|lines| {
            let text = lines.concat();
            if round % 5 == 0 {
                text.trim_end().into()
            } else {
                text
            }
        });
        let (merge, is_clean) = merged([&base, &ours, &theirs], None);
        for (name, text) in [("ours", &ours), ("base", &base), ("theirs", &theirs)] {
            fs_err::write(folder.path().join(name), text).unwrap();
        }
        let git = std::process::Command::new("git")
            .args(["merge-file", "-p", "ours", "base", "theirs"])
            .current_dir(&folder)
            .output()
            .unwrap();
        *outcomes
            .entry((is_clean, git.status.success()))
            .or_default() += 1;
        if !is_clean {
            continue;
        }
        let case = format!("base {base:?}\nours {ours:?}\ntheirs {theirs:?}");
        if git.status.success() {
            assert_eq!(merge, String::from_utf8_lossy(&git.stdout), "{case}");
        }
        for line in lines
            .iter()
            .flatten()
            .filter(|line| line.contains(' '))
            .map(|line| line.trim_end())
        {
            let count = |text: &String| text.lines().filter(|own| *own == line).count();
            let counts = Merge3::new(&base, &ours, &theirs).map(count);
            assert_eq!(
                count(&merge),
                *counts.resolve_preferring(Side::Ours),
                "{line} in\n{case}"
            );
        }
    }
    assert!(
        outcomes[&(true, true)] * 3 > rounds && outcomes[&(false, false)] * 10 > rounds,
        "{outcomes:?}"
    );
    std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("clean here and in git: {outcomes:?}\n").as_bytes(),
    )
    .unwrap();
}
