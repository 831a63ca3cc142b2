//! Skills made from a seed, with text that compresses about as well as real ones do.

use std::io::Write as _;
use std::path::Path;

const SEED: u64 = 0x5eed;
const VOCABULARY: usize = 4096;

/// The usual skill: eight files of 2 to 20 KB.
pub const FILES: [&str; 8] = [
    "SKILL.md",
    "README.md",
    "references/a.md",
    "references/b.md",
    "references/c.md",
    "scripts/run.sh",
    "scripts/lib.py",
    "assets/form.txt",
];

pub struct Generator {
    state: u64,
    words: Vec<String>,
}

impl Generator {
    pub fn new() -> Self {
        let mut this = Self {
            state: SEED,
            words: Vec::new(),
        };
        this.words = (0..VOCABULARY)
            .map(|_| {
                (0..2 + this.below(8))
                    .map(|_| char::from(b'a' + this.below(26) as u8))
                    .collect()
            })
            .collect();
        this
    }

    /// An xorshift step.
    fn below(&mut self, bound: usize) -> usize {
        self.state ^= self.state << 13;
        self.state ^= self.state >> 7;
        self.state ^= self.state << 17;
        (self.state >> 16) as usize % bound
    }

    pub fn text(&mut self, size: usize) -> String {
        let mut text = String::with_capacity(size + 16);
        while text.len() < size {
            // Frequent words are far more frequent, as in prose.
            let rarity = 1 << self.below(13);
            let word = self.below(rarity);
            let separator = if self.below(12) == 0 { "\n" } else { " " };
            text.extend([&self.words[word], separator]);
        }
        text
    }

    pub fn skill(
        &mut self,
        folder: &Path,
        name: &str,
        files: &[&str],
        sizes: std::ops::Range<usize>,
    ) {
        for file in files {
            let size = sizes.start + self.below(sizes.len());
            let mut text = self.text(size);
            if *file == "SKILL.md" {
                text = format!(
                    "---\nname: {name}\ndescription: {}\n---\n{text}",
                    self.text(150).replace('\n', " ")
                );
            }
            let path = folder.join(name).join(file);
            fs_err::create_dir_all(path.parent().unwrap()).unwrap();
            fs_err::write(path, text).unwrap();
        }
    }

    /// In pieces, since a child's peak memory begins at its parent's.
    pub fn large_file(&mut self, path: &Path, size: usize) {
        let mut file = fs_err::File::create(path).unwrap();
        (0..size / 1_000_000)
            .for_each(|_| file.write_all(self.text(1_000_000).as_bytes()).unwrap());
    }

    pub fn usual_skills(&mut self, folder: &Path, count: usize) {
        (0..count).for_each(|number| {
            self.skill(folder, &format!("skill-{number:06}"), &FILES, 2_000..20_000);
        });
    }
}
