//! Local changes: capturing them, carrying them forward, and forks.

mod capture;
mod editing;
mod forks;
mod merges;
mod pins;
mod sharing;

use crate::harness::{Machine, column, manifest};
use crate::system::PathText as _;

const TEXT: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine";

/// `tea` from `src`, in `out`.
fn steeping() -> Machine {
    let machine = Machine::in_memory();
    machine.write("src/tea/SKILL.md", manifest("tea", TEXT));
    machine.write(
        "src/tea/notes.md",
        "Warm the pot.\nUse fresh water.\nWait three minutes.\nPour.\n",
    );
    machine.write("src/tea/leaf.png", b"\0leaf");
    machine.ok("add ./src --to ./out --yes");
    machine
}

/// The same, with `two` made `TWO` here.
fn customized() -> Machine {
    let machine = steeping();
    machine.swap("out/tea/SKILL.md", "two", "TWO");
    machine.ok("capture tea --yes");
    machine
}

impl Machine {
    #[track_caller]
    pub fn swap(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "no {old:?} in {text:?}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// The lines of a copy's `SKILL.md` that are not in `TEXT`.
    #[track_caller]
    fn changed(&self, copy: &str) -> String {
        let text = self.read(&format!("{copy}/SKILL.md"));
        text.lines()
            .skip(4)
            .filter(|line| !TEXT.lines().any(|known| known == *line))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The codes of the warnings of a command that succeeds.
    #[track_caller]
    fn warnings(&self, arguments: &str) -> Vec<String> {
        column(&self.json(0, arguments)["warnings"], "code")
    }

    /// The arguments that answer the first need of a command.
    #[track_caller]
    fn remedy(&self, arguments: &str) -> String {
        column(&self.json(1, arguments)["needs"], "command")[0].replacen("skillstow ", "", 1)
    }

    /// Makes `./editor` a shell script, which runs in the checkout.
    pub fn editor(&self, script: &str) -> String {
        self.write("editor", format!("#!/bin/sh\n{script}\n"));
        self.chmod("editor", 0o755);
        format!("EDITOR={}", self.path("editor").with_slashes())
    }
}
