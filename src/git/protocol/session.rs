//! The requests that are sent to `git-upload-pack`, the program that serves fetches.

use std::collections::BTreeSet;
use std::io::Write;
use std::time::Duration;

use super::packets::{Message, Packets, remote_error, unexpected};
use crate::git::command::Git;
use crate::git::id::{CommitId, GitId, ObjectFormat};
use crate::util::error::Result;

/// A branch or tag of a remote, or its `HEAD`.
#[derive(Clone)]
pub(in crate::git) struct RemoteRef {
    pub(in crate::git) name: String,
    /// A commit, or an annotated tag.
    pub(in crate::git) id: GitId,
}

/// What a server is asked to leave out. One that cannot filter sends everything.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::git) enum Filter {
    Nothing,
    Blobs,
    TreesAndBlobs,
}

impl Filter {
    /// Returns git's spelling of the filter.
    pub(in crate::git) fn spec(self) -> Option<&'static str> {
        match self {
            Self::Nothing => None,
            Self::Blobs => Some("blob:none"),
            Self::TreesAndBlobs => Some("tree:0"),
        }
    }
}

/// What the ids in a [`PackRequest`] stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::git) enum Wanted {
    /// Commits without their history. The `haves` must have come in the same way.
    Commits,
    /// Commits with all their history.
    Histories,
    Blobs,
}

/// The objects to ask a remote for.
#[derive(Clone, Copy)]
pub(in crate::git) struct PackRequest<'a> {
    pub(in crate::git) wants: &'a [GitId],
    /// Commits that have been fetched before, whose objects need not be sent again.
    pub(in crate::git) haves: &'a [CommitId],
    pub(in crate::git) kind: Wanted,
    pub(in crate::git) filter: Filter,
}

/// An open connection to a server.
pub(in crate::git) struct Session {
    packets: Packets,
    /// What the server can do. In version 2, the features of `fetch` are among these.
    capabilities: BTreeSet<String>,
    version: Version,
}

enum Version {
    /// The server answers any number of requests.
    Two,
    /// The server begins by listing all its refs, and hangs up after one pack. An SSH server speaks
    /// this unless it accepts the variable `GIT_PROTOCOL`.
    Zero {
        refs: Vec<RemoteRef>,
        /// The commits whose parents the server itself lacks.
        shallow: Vec<GitId>,
        is_used_up: bool,
    },
}

impl Session {
    /// Reads what the server says first. From its first packet on, it may be silent for `timeout`.
    pub(super) fn begin(git: &Git, mut packets: Packets, timeout: Duration) -> Result<Self> {
        let mut lines = Vec::new();
        while let Some(line) = packets.read_line(git)? {
            packets.timeout = Some(timeout);
            lines.push(line);
        }
        let mut capabilities = BTreeSet::new();
        if lines.first().is_some_and(|line| line == "version 2") {
            for line in lines {
                match line.strip_prefix("fetch=") {
                    Some(features) => capabilities.extend(features.split(' ').map(String::from)),
                    None => capabilities.extend([line]),
                }
            }
            return Ok(Self {
                packets,
                capabilities,
                version: Version::Two,
            });
        }

        let mut refs = Vec::new();
        let mut shallow = Vec::new();
        for line in &lines {
            let (row, features) = line.split_once('\0').unwrap_or((line, ""));
            capabilities.extend(features.split_whitespace().map(String::from));
            match row.strip_prefix("shallow ") {
                Some(id) => shallow.extend(GitId::parse(id)),
                None => refs.extend(RemoteRef::parse(row)),
            }
        }
        Ok(Self {
            packets,
            capabilities,
            version: Version::Zero {
                refs,
                shallow,
                is_used_up: false,
            },
        })
    }

    pub(in crate::git) fn format(&self) -> ObjectFormat {
        if self.can("object-format=sha256") {
            ObjectFormat::Sha256
        } else {
            ObjectFormat::Sha1
        }
    }

    /// Whether the server will take another request.
    pub(in crate::git) fn is_open(&self) -> bool {
        !matches!(
            self.version,
            Version::Zero {
                is_used_up: true,
                ..
            }
        )
    }

    fn can(&self, capability: &str) -> bool {
        self.capabilities.contains(capability)
    }

    /// Whether the server sends objects that no ref points at.
    fn sends_any_object(&self) -> bool {
        matches!(self.version, Version::Two) || self.can("allow-reachable-sha1-in-want")
    }

    /// Lists the refs that begin with one of `prefixes`, and perhaps others.
    pub(in crate::git) fn list_refs(
        &mut self,
        git: &Git,
        prefixes: &[String],
    ) -> Result<Vec<RemoteRef>> {
        if let Version::Zero { refs, .. } = &self.version {
            return Ok(refs.clone());
        }
        let mut message = self.command("ls-refs");
        for prefix in prefixes {
            message.line(&format!("ref-prefix {prefix}"));
        }
        message.flush();
        self.packets.send(message);
        let mut refs = Vec::new();
        while let Some(line) = self.packets.read_line(git)? {
            refs.extend(RemoteRef::parse(&line));
        }
        Ok(refs)
    }

    /// Writes the pack that answers `request` to `pack`. Returns the commits that have come without
    /// their parents.
    pub(in crate::git) fn fetch(
        &mut self,
        git: &Git,
        request: PackRequest<'_>,
        pack: &mut dyn Write,
    ) -> Result<Vec<GitId>> {
        let shallow = self.request_pack(git, request)?;
        while let Some(data) = self.read_pack_data(git)? {
            pack.write_all(&data)?;
        }
        Ok(shallow)
    }

    /// Whether the history of `tip` has all of `commits`. A server of version 0 can only tell
    /// whether it has them at all. The session must not be used afterwards.
    pub(in crate::git) fn history_has(
        &mut self,
        git: &Git,
        tip: &CommitId,
        commits: &[GitId],
    ) -> Result<bool> {
        if let Version::Zero { refs, .. } = &self.version {
            let Some(any_ref) = refs.first() else {
                return Ok(false);
            };
            let mut message = Message::default();
            let capabilities = self.chosen_capabilities();
            message.line(&format!("want {}{capabilities}", any_ref.id.as_str()));
            message.flush();
            for commit in commits {
                message.line(&format!("have {}", commit.as_str()));
            }
            message.flush();
            self.packets.send(message);
            let mut acknowledged = 0;
            while let Some(line) = self.packets.read_line(git)?
                && line != "NAK"
            {
                acknowledged += usize::from(line.ends_with(" common"));
            }
            return Ok(acknowledged == commits.len());
        }

        // Whoever has `tip` lacks nothing of a commit in its history, so the pack is then empty.
        let request = PackRequest {
            wants: commits,
            haves: std::slice::from_ref(tip),
            kind: Wanted::Histories,
            filter: Filter::Blobs,
        };
        self.request_pack(git, request)?;
        // A pack begins with `PACK`, its version and its number of objects, in four bytes each.
        let mut header = Vec::new();
        while header.len() < 12 {
            match self.read_pack_data(git)? {
                Some(data) => header.extend(data),
                None => return Err(unexpected(git, "a pack without a header")),
            }
        }
        Ok(header[8..12] == [0; 4])
    }

    /// Sends `request`, and reads the answer up to the pack. Returns the shallow commits.
    fn request_pack(&mut self, git: &Git, request: PackRequest<'_>) -> Result<Vec<GitId>> {
        let mut arguments = Vec::new();
        if request.kind == Wanted::Commits && self.can("shallow") {
            for commit in request.haves {
                arguments.push(format!("shallow {commit}"));
            }
            arguments.push("deepen 1".into());
        }
        // What is filtered out must be fetched by its id later.
        if let Some(spec) = request.filter.spec()
            && self.can("filter")
            && self.sends_any_object()
        {
            arguments.push(format!("filter {spec}"));
        }

        let mut message = Message::default();
        let mut shallow = Vec::new();
        match &self.version {
            Version::Two => {
                message = self.command("fetch");
                for option in ["thin-pack", "ofs-delta", "no-progress"] {
                    message.line(option);
                }
                for id in request.wants {
                    message.line(&format!("want {}", id.as_str()));
                }
            }
            Version::Zero {
                refs, shallow: own, ..
            } => {
                let mut capabilities = self.chosen_capabilities();
                for id in request.wants {
                    if !self.sends_any_object() && refs.iter().all(|known| known.id != *id) {
                        let refusal =
                            format!("it does not send the unadvertised object {}", id.as_str());
                        return Err(git.failure(refusal.as_bytes()));
                    }
                    // Only the first line has the capabilities.
                    message.line(&format!(
                        "want {}{}",
                        id.as_str(),
                        std::mem::take(&mut capabilities)
                    ));
                }
                shallow.clone_from(own);
            }
        }
        for argument in &arguments {
            message.line(argument);
        }
        if let Version::Zero { is_used_up, .. } = &mut self.version {
            *is_used_up = true;
            message.flush();
        }
        for commit in request.haves {
            message.line(&format!("have {commit}"));
        }
        message.line("done");
        if let Version::Two = self.version {
            message.flush();
        }
        self.packets.send(message);

        loop {
            // In version 0, a flush ends the list of shallow commits.
            let Some(line) = self.packets.read_line(git)? else {
                continue;
            };
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("packfile" | "ACK" | "NAK", _) => return Ok(shallow),
                ("shallow", id) => shallow.extend(GitId::parse(id)),
                ("shallow-info" | "unshallow", _) => {}
                _ => return Err(unexpected(git, &line)),
            }
        }
    }

    /// Reads the next piece of a pack. Returns `None` at its end.
    fn read_pack_data(&mut self, git: &Git) -> Result<Option<Vec<u8>>> {
        while let Some(packet) = self.packets.read(git)? {
            // The first byte tells data from progress and from errors.
            match &packet[..] {
                [1, data @ ..] => return Ok(Some(data.to_vec())),
                [2, ..] | [b'A', b'C', b'K', ..] => {}
                [3, message @ ..] => return Err(remote_error(git, message)),
                other => return Err(unexpected(git, &String::from_utf8_lossy(other))),
            }
        }
        Ok(None)
    }

    /// Begins a request of version 2, up to its arguments.
    fn command(&self, name: &str) -> Message {
        let mut message = Message::default();
        message.line(&format!("command={name}"));
        let format = format!("object-format={}", self.format().name());
        if self.can(&format) {
            message.line(&format);
        }
        message.delimiter();
        message
    }

    /// Returns the capabilities that a request of version 0 uses, each after a space.
    fn chosen_capabilities(&self) -> String {
        let mut chosen = String::new();
        for capability in [
            // Azure DevOps refuses a client that lacks this.
            "multi_ack_detailed",
            "side-band-64k",
            "thin-pack",
            "ofs-delta",
            "no-progress",
            "filter",
            "object-format=sha256",
        ] {
            if self.can(capability) {
                chosen.extend([" ", capability]);
            }
        }
        chosen
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A server of version 0 logs an error unless it is told that nothing is wanted.
        if let Version::Zero {
            is_used_up: false, ..
        } = self.version
        {
            let mut message = Message::default();
            message.flush();
            self.packets.send(message);
        }
    }
}

impl RemoteRef {
    /// Parses a row that begins with an id and a name. Returns `None` for any other row, and for
    /// one that only says what a tag points at.
    pub(in crate::git) fn parse(row: &str) -> Option<Self> {
        let mut fields = row.split([' ', '\t']);
        let id = GitId::parse(fields.next()?)?;
        let name = fields.next()?;
        (!name.ends_with("^{}")).then(|| Self {
            name: name.into(),
            id,
        })
    }
}
