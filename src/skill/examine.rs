//! Lint and the scan for one skill, fed with its files from a source or from the store alike.

use std::io::{self, Write};

use super::caveat::{Caveat, LISTING_ENTRY};
use super::fields::{Fields, Requirements};
use super::requests::commands_on_load;
use super::scan::{REACH, Scan};
use super::{Finding, Frontmatter, MANIFEST, is_manifest, links, secrets};
use crate::agent::Agent;
use crate::object::{TreeId, TreePath};
use crate::store::Store;
use crate::util::encoding::Text;
use crate::util::error::Result;

/// Larger files are scanned piece by piece.
const PIECE: usize = 2 << 20;
const MAX_BODY_LINES: usize = 500;
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
const PROSE: [&str; 4] = ["md", "mdx", "markdown", "txt"];
const SCRIPTS: [&str; 15] = [
    "sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "ps1", "bat",
    "cmd",
];
const MEDIA: [&str; 14] = [
    "png", "jpg", "jpeg", "gif", "webp", "ico", "ttf", "otf", "woff", "woff2", "mp3", "mp4", "wav",
    "pdf",
];
const DEBRIS_NAMES: [&str; 6] =
    ["node_modules", ".venv", ".pytest_cache", ".mypy_cache", ".ipynb_checkpoints", "Thumbs.db"];
const DEBRIS_ENDINGS: [&str; 6] = [".pyc", ".swp", ".orig", ".rej", ".bak", "~"];

/// All that is known of one tree. Paths are from the skill's root.
#[derive(Clone, Debug, Default)]
pub(crate) struct Report {
    pub(crate) findings: Vec<Finding>,
    pub(crate) requirements: Requirements,
    caveats: Vec<Caveat>,
}

impl Report {
    pub(crate) fn of_tree(store: &Store, tree: TreeId, folder: &str) -> Result<Self> {
        let files = store.files(tree)?;
        let paths: Vec<_> = files.keys().cloned().collect();
        let mut examiner = Examiner::new(folder, &paths);
        for (path, (blob, _)) in
            files.iter().filter_map(|(path, node)| Some((path, node.as_file()?)))
        {
            let mut file = examiner.file(path);
            store.copy_blob(blob, &mut file)?;
            file.finish();
        }
        Ok(examiner.finish())
    }

    pub(crate) fn for_agent(&self, agent: &Agent) -> Vec<Finding> {
        self.caveats.iter().filter_map(|caveat| caveat.for_agent(agent)).collect()
    }
}

pub(crate) struct Examiner<'a> {
    folder: &'a str,
    /// In order.
    files: &'a [TreePath],
    buffer: Vec<u8>,
    report: Report,
}

/// Takes the bytes of one file.
pub(crate) struct FileExam<'e, 'a> {
    examiner: &'e mut Examiner<'a>,
    scan: Scan<'e>,
    is_begun: bool,
    /// The byte-order mark, if the file is UTF-16.
    mark: Option<[u8; 2]>,
}

pub(super) fn has_extension(path: &TreePath, extensions: &[&str]) -> bool {
    path.as_ref()
        .extension()
        .is_some_and(|found| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

pub(crate) fn is_script(path: &TreePath) -> bool {
    has_extension(path, &SCRIPTS)
}

impl<'a> Examiner<'a> {
    pub(crate) fn new(folder: &'a str, files: &'a [TreePath]) -> Self {
        Self { folder, files, buffer: Vec::new(), report: Report::default() }
    }

    pub(crate) fn file<'e>(&'e mut self, file: &'e TreePath) -> FileExam<'e, 'a> {
        self.buffer.clear();
        let is_prose = has_extension(file, &PROSE);
        let mut scan =
            Scan { file, is_prose, is_opaque: false, lines_before: 0, findings: Vec::new() };
        scan.name();
        FileExam { examiner: self, scan, is_begun: false, mark: None }
    }

    pub(crate) fn finish(mut self) -> Report {
        let (mut nested, mut debris) = (Vec::new(), Vec::new());
        for path in self.files {
            let mut at = TreePath::default();
            for name in path.names() {
                nested.extend((is_manifest(&name) && !at.is_root()).then_some(path));
                at = at.join(&name);
                let name = name.to_str().unwrap_or_default();
                if DEBRIS_NAMES.contains(&name)
                    || DEBRIS_ENDINGS.iter().any(|ending| name.ends_with(ending))
                {
                    debris.push(at);
                    break;
                }
            }
        }
        debris.dedup();
        let findings = &mut self.report.findings;
        findings.extend(debris.iter().map(|path| {
            Finding::warning("debris", path, "this looks left over, and goes into every copy")
        }));
        if let Some(first) = nested.first() {
            let message = format!(
                "it holds {} more `SKILL.md`, such as `{first}`; some agents list those too",
                nested.len()
            );
            findings.push(Finding::warning("nested-skill", &TreePath::default(), message));
            self.report.caveats.push(Caveat::NestedSkill);
        }
        if let Some(plugin) =
            self.files.iter().find(|path| path.as_bytes() == b".claude-plugin/plugin.json")
        {
            findings.push(Finding::warning(
                "runs-on-load",
                plugin,
                "this makes it a plugin of Claude Code, which may bring hooks and servers",
            ));
        }
        self.report
    }
}

impl Report {
    fn read_manifest(&mut self, file: &TreePath, bytes: &[u8], folder: &str) {
        let decoded = Text::decode(bytes);
        let (frontmatter, text) = (Frontmatter::parse(&decoded), &*decoded.text);
        let fields = Fields::new(text, frontmatter.span.clone());
        self.findings.extend(frontmatter.findings(file, folder));
        let line_at = |at: usize| 1 + text[..at].matches('\n').count();
        let mut warn = |rule, line, message: String| {
            self.findings.push(Finding::warning(rule, file, message).on_line(line))
        };

        let is_misspelled = file.as_bytes() != MANIFEST.as_bytes();
        if is_misspelled {
            warn(
                "manifest-case",
                1,
                "most agents look for `SKILL.md` in exactly that spelling".into(),
            );
        }
        for (rule, word, what) in [
            ("install-path", ".claude/skills/", "is where only Claude Code has its skills"),
            ("placeholder", "{baseDir}", "is filled in by few agents"),
            ("placeholder", "${CLAUDE_PLUGIN_ROOT}", "is not set for a skill outside a plugin"),
        ] {
            if let Some(at) = memchr::memmem::find(text.as_bytes(), word.as_bytes()) {
                warn(rule, line_at(at), format!("`{word}` {what}"));
            }
        }
        if let Some(hook) = fields.hooks().first() {
            warn(
                "runs-on-load",
                fields.line("hooks"),
                format!("it has hooks, such as `{:.100}`", secrets::redact(hook)),
            );
        }
        if let Some((at, command)) = commands_on_load(text).next() {
            warn(
                "runs-on-load",
                line_at(at),
                format!(
                    "Claude Code runs `{:.100}` as it loads the skill",
                    secrets::redact(command)
                ),
            );
        }
        match fields.requirements() {
            Ok(requirements) => self.requirements = requirements,
            Err(key) => warn(
                "invalid-requirement",
                fields.line("metadata"),
                format!("`requires.{key}` is not a list of names"),
            ),
        }
        let lines = memchr::memchr_iter(b'\n', text.as_bytes()).count();
        if lines > MAX_BODY_LINES {
            self.findings.push(Finding::note(
                "long-body",
                file,
                format!("it has {lines} lines, all of which an agent loads"),
            ));
        }

        let listed = [frontmatter.description.clone(), fields.text("when_to_use")];
        let has = |rule| self.findings.iter().any(|finding| finding.rule == rule);
        let caveats = [
            (Caveat::ManifestCase, is_misspelled),
            (
                Caveat::ByteOrderMark,
                matches!(bytes, [0xEF, 0xBB, 0xBF, ..] | [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]),
            ),
            (Caveat::NoDescription, frontmatter.description.is_none()),
            (Caveat::InvalidName, has("invalid-name")),
            (
                Caveat::ReservedName,
                frontmatter.name.as_deref().unwrap_or(folder).eq_ignore_ascii_case("synced"),
            ),
            (
                Caveat::LongListing,
                listed.iter().flatten().map(|text| text.chars().count()).sum::<usize>()
                    > LISTING_ENTRY,
            ),
            (Caveat::ManualOnly, fields.get("disable-model-invocation") == Some(true.into())),
        ];
        self.caveats
            .extend(caveats.into_iter().filter_map(|(caveat, holds)| holds.then_some(caveat)));
    }
}

impl FileExam<'_, '_> {
    pub(crate) fn finish(mut self) {
        self.read_buffer(true);
        self.examiner.report.findings.append(&mut self.scan.findings);
    }

    fn read_buffer(&mut self, is_whole: bool) {
        let (Examiner { folder, files, buffer, report }, file) =
            (&mut *self.examiner, self.scan.file);
        let is_first = !std::mem::replace(&mut self.is_begun, true);
        if is_first {
            self.mark = buffer
                .first_chunk()
                .copied()
                .filter(|mark| matches!(mark, [0xFF, 0xFE] | [0xFE, 0xFF]));
        }
        let recoded =
            self.mark.map(|mark| Text::decode(&[&mark[..], buffer].concat()).text.into_owned());
        let bytes = recoded.as_deref().map_or(&buffer[..], str::as_bytes);

        let is_binary = memchr::memchr(0, bytes).is_some() || bytes.starts_with(b"%PDF");
        if is_binary && !self.scan.findings.iter().any(|finding| finding.rule == "unscanned") {
            self.scan.is_opaque = !self.scan.is_prose && !is_script(file);
            let finding =
                if has_extension(file, &MEDIA) { Finding::note } else { Finding::warning };
            self.scan.findings.push(finding(
                "unscanned",
                file,
                "it is not text, so the scan saw only its raw bytes",
            ));
        }
        if is_first {
            if secrets::holds_credentials(file, buffer) {
                let message = "this file holds credentials";
                report.findings.push(Finding::warning(secrets::PRIVATE_FILE, file, message));
            }
            if bytes.starts_with(LFS_POINTER) {
                report.findings.push(Finding::warning(
                    "lfs-pointer",
                    file,
                    "this is a Git LFS pointer, not the file",
                ));
            }
            if file.as_bytes().eq_ignore_ascii_case(MANIFEST.as_bytes()) {
                report.read_manifest(file, buffer, folder);
            }
            if has_extension(file, &PROSE[..3]) && memchr::memchr(b']', bytes).is_some() {
                report.findings.extend(links::check(file, &String::from_utf8_lossy(bytes), files));
            }
        }
        self.scan.piece(bytes);
        if !is_whole {
            // Pieces overlap, so that nothing hides across their edge.
            let done = (buffer.len() - 4 * REACH) & !1;
            self.scan.lines_before += memchr::memchr_iter(b'\n', &buffer[..done]).count();
            buffer.drain(..done);
        }
    }
}

impl Write for FileExam<'_, '_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.examiner.buffer.extend_from_slice(bytes);
        if self.examiner.buffer.len() >= PIECE {
            self.read_buffer(false);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
