//! What a team needs: versions, declared sources, dependencies, reviews, rules and publishing.

mod declarations;
mod dependencies;
mod publish;
mod review;
mod rules;
mod versions;

use crate::harness::Machine;

const COPIES: &str = "app/.claude/skills";

impl Machine {
    /// Gives each of `skills` in `acme/REPOSITORY` the tag as its text, and tags that.
    fn tag_release(&self, repository: &str, tag: &str, skills: &[&str]) {
        let folder = format!("forge/acme/{repository}");
        for skill in skills {
            self.skill(&format!("{folder}/skills/{skill}"), tag);
        }
        self.commit(&folder);
        self.git(&folder, &format!("tag --force --annotate -m release {tag}"));
    }

    /// Commits a skill with more frontmatter to `acme/REPOSITORY`.
    fn skill_with(&self, repository: &str, name: &str, frontmatter: &str, body: &str) {
        let folder = format!("forge/acme/{repository}");
        let text =
            format!("---\nname: {name}\ndescription: About {name}.\n{frontmatter}\n---\n{body}\n");
        self.write(format!("{folder}/skills/{name}/SKILL.md"), text);
        self.commit(&folder);
    }

    /// Writes the project's file, with one target after `top`.
    fn project_file(&self, top: &str) {
        self.write(
            "app/skillstow.toml",
            format!("{top}\n[targets.claude-code]\n"),
        );
    }

    fn lock(&self) -> String {
        self.read("app/skillstow.lock")
    }

    fn pinned(&self) -> Vec<String> {
        let lock = self.lock();
        let ids = lock
            .lines()
            .filter_map(|line| line.strip_prefix("[skills.")?.strip_suffix(']'));
        ids.map(String::from).collect()
    }
}
