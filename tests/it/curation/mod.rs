//! Records, sets, assignments and profiles.

mod assignments;
mod previews;
mod profiles;
mod projects;
mod records;
mod sets;
mod views;

use crate::harness::{Machine, column};
use crate::system::PathText as _;

/// `chai`, `green` and `oolong` are tea, `mint` and `sage` are herbs, and `draft` is tea that waits.
fn pantry() -> Machine {
    let machine = Machine::in_memory();
    for name in ["chai", "green", "oolong", "mint", "sage", "draft"] {
        machine.skill(&format!("src/{name}"), "one");
    }
    machine.all(&[
        "add ./src --all",
        "accept chai green oolong mint sage",
        "category add drinks/tea",
        "category add herbs",
        "classify chai green oolong draft --category drinks/tea",
        "classify mint sage --category herbs",
    ]);
    machine
}

impl Machine {
    #[track_caller]
    fn members(&self, set: &str) -> Vec<String> {
        column(&self.json(0, &format!("set show {set}"))["members"], "id")
    }

    fn copies(&self, target: &str) -> Vec<String> {
        let files = self
            .contents(target)
            .into_keys()
            .filter(|path| path.ends_with("SKILL.md"));
        files
            .map(|path| path.parent().unwrap().with_slashes())
            .collect()
    }

    /// Runs a command that must change nothing, and say `why`.
    #[track_caller]
    fn refuses(&self, code: i32, arguments: &str, why: &str) {
        let before = self.state();
        self.run(&format!("{arguments} --yes"))
            .exits(code)
            .says(why);
        assert!(self.state() == before, "{arguments} has changed the home");
    }

    fn revise(&self, name: &str) {
        self.skill(&format!("src/{name}"), "two");
    }
}
