//! The remote of a mirror. Each request goes over one [`Session`] where that is possible, and is
//! otherwise made by running `git ls-remote` or `git fetch`.

use std::collections::BTreeSet;
use std::io::Seek as _;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use tracing::debug;

use super::command::Git;
use super::connections::Owner;
use super::id::{CommitId, GitId};
use super::network::{FETCH, Network, may_pass_on_retry};
use super::protocol::{PackRequest, RemoteRef, Route, Session, Wanted};
use crate::util::error::{Cause, ErrorKind, Result, if_found};

/// The file by which a mirror remembers that its remote is a plain web server.
const DUMB_MARKER: &str = "dumb-http";

/// The methods take the `git` of the mirror, whose repository must exist.
pub(super) struct Remote {
    pub(super) network: Network,
    owner: Owner,
    route: OnceLock<Result<Route>>,
    /// Set once it is known that there can be no session.
    needs_commands: AtomicBool,
}

impl Remote {
    pub(super) fn new(network: Network) -> Self {
        Self {
            owner: network.connections.new_owner(),
            network,
            route: OnceLock::new(),
            needs_commands: AtomicBool::new(false),
        }
    }

    /// Lists the refs that begin with one of `prefixes`, and perhaps others.
    pub(super) fn list_refs(&self, git: &Git, prefixes: &[String]) -> Result<Vec<RemoteRef>> {
        if let Some(refs) =
            self.in_session(git, "ls-refs", |session| session.list_refs(git, prefixes))?
        {
            return Ok(refs);
        }
        let patterns: Vec<_> = prefixes.iter().map(|prefix| format!("{prefix}*")).collect();
        let mut arguments = vec!["ls-remote", "--", "origin"];
        arguments.extend(patterns.iter().map(String::as_str));
        let rows = self.run(git, &arguments, b"")?;
        Ok(String::from_utf8_lossy(&rows)
            .lines()
            .filter_map(RemoteRef::parse)
            .collect())
    }

    /// Brings the objects of `request` into the mirror, whose lock must be held.
    pub(super) fn fetch(&self, git: &Git, request: PackRequest<'_>) -> Result<()> {
        let filter = request.filter.spec().unwrap_or("none");
        let summary = format!("fetch wants={} filter={filter}", request.wants.len());
        let received = self.in_session(git, &summary, |session| {
            if let Some(id) = request
                .wants
                .iter()
                .find(|id| id.format() != session.format())
            {
                return Err(
                    git.failure(format!("couldn't find remote ref {}", id.as_str()).as_bytes())
                );
            }
            let mut pack = tempfile::tempfile_in(&git.repository)?;
            let shallow = session.fetch(git, request, &mut pack)?;
            Ok((pack, shallow))
        })?;
        let Some((mut pack, shallow)) = received else {
            return self.fetch_by_command(git, request);
        };

        record_shallow(git, &shallow)?;
        // `--promisor` tells git that the objects which the pack refers to may be missing.
        let mut arguments = vec!["index-pack", "--stdin", "--fix-thin", "--promisor"];
        if self.route(git)?.checks_objects {
            arguments.push("--fsck-objects");
        }
        pack.rewind()?;
        git.feed(&arguments, pack)
    }

    /// Whether the remote's history of `tip` has all of `commits`. Returns `None` if the remote
    /// cannot be asked that.
    pub(super) fn history_has(
        &self,
        git: &Git,
        tip: &CommitId,
        commits: &[GitId],
    ) -> Result<Option<bool>> {
        let summary = format!("fetch wants={} have={tip}", commits.len());
        let answer = self.in_session(git, &summary, |session| {
            let have_its_format = commits
                .iter()
                .all(|commit| commit.format() == session.format());
            Ok(have_its_format && session.history_has(git, tip, commits)?)
        });
        self.disconnect();
        match answer {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Some(false)),
            answer => answer,
        }
    }

    /// Runs a git command that contacts the remote, once the host can take another connection.
    pub(super) fn run(&self, git: &Git, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>> {
        self.disconnect();
        let _slot = self.network.connections.slot(&self.route(git)?.host());
        self.network.run(git, "origin", arguments, input)
    }

    /// Closes the session, if one is open. The next request opens another.
    pub(super) fn disconnect(&self) {
        if let Some(Ok(route)) = self.route.get() {
            self.network
                .connections
                .close_idle(self.owner, &route.host());
        }
    }

    fn route(&self, git: &Git) -> Result<&Route> {
        let route = self
            .route
            .get_or_init(|| Route::find(git, &self.network.environment));
        route.as_ref().map_err(Clone::clone)
    }

    /// Calls `request` with a session, which stays open. Returns `None` if there can be none.
    /// `summary` describes the request in the log.
    fn in_session<T>(
        &self,
        git: &Git,
        summary: &str,
        request: impl Fn(&mut Session) -> Result<T>,
    ) -> Result<Option<T>> {
        if self.needs_commands.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let request = |session: &mut Session| {
            let answer = request(session);
            let status = i32::from(answer.is_err());
            debug!(repository = %git.place(), arguments = summary, status, "ran git on the remote");
            answer
        };
        let route = self.route(git)?;
        let mut slot = self.network.connections.slot_for(self.owner, &route.host());
        if let Some(mut session) = slot.session.take() {
            match request(&mut session) {
                Ok(answer) => {
                    slot.session = session.is_open().then_some(session);
                    return Ok(Some(answer));
                }
                // The server may have hung up while the user was choosing skills.
                Err(error) if may_pass_on_retry(&error) => {}
                Err(error) => return Err(error),
            }
        }
        self.network.prompting_if_needed(|prompts| {
            let Some(mut session) = route.connect(git, prompts, self.network.timeout)? else {
                self.needs_commands.store(true, Ordering::Relaxed);
                return Ok(None);
            };
            let answer = request(&mut session)?;
            slot.session = session.is_open().then_some(session);
            Ok(Some(answer))
        })
    }

    fn fetch_by_command(&self, git: &Git, request: PackRequest<'_>) -> Result<()> {
        let input: String = request
            .wants
            .iter()
            .flat_map(|id| [id.as_str(), "\n"])
            .collect();
        let fetch = |options: &[&str]| {
            let mut arguments = Vec::new();
            if request.haves.is_empty() {
                // Otherwise the server would leave out blobs that it takes us to have.
                arguments.extend(["-c", "fetch.negotiationAlgorithm=noop"]);
            }
            arguments.extend(FETCH);
            arguments.extend(options);
            arguments.extend(["--stdin", "origin"]);
            self.run(git, &arguments, input.as_bytes()).map(drop)
        };
        let marker = git.repository.join(DUMB_MARKER);
        if marker.exists() {
            return fetch(&[]);
        }

        let filter = match request.filter.spec() {
            Some(spec) => format!("--filter={spec}"),
            None => "--no-filter".into(),
        };
        let mut options = vec![filter.as_str()];
        match request.kind {
            Wanted::Commits => options.push("--depth=1"),
            // This depth means no limit, and makes dumb HTTP fail at once. With only a filter, git
            // would try to fetch each object on demand, over and over.
            Wanted::Histories => options.push("--depth=2147483647"),
            Wanted::Blobs => {}
        }
        if request.filter.spec().is_none() {
            options.push("--refetch");
        }
        match fetch(&options) {
            Err(error) if error.cause() == Cause::DumbHttp => {
                // The attempt has made the mirror a partial clone, which it must not be.
                let _ = git.run(
                    &["config", "--local", "--remove-section", "remote.origin"],
                    b"",
                );
                fs_err::write(marker, "")?;
                fetch(&[])
            }
            result => result,
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.disconnect();
    }
}

/// Adds `commits` to the file that tells git not to look for their parents.
fn record_shallow(git: &Git, commits: &[GitId]) -> Result<()> {
    if commits.is_empty() {
        return Ok(());
    }
    let path = git.repository.join("shallow");
    let known = if_found(fs_err::read_to_string(&path))?.unwrap_or_default();
    let mut all: BTreeSet<_> = known.lines().collect();
    all.extend(commits.iter().map(GitId::as_str));
    // A git that reads the mirror meanwhile must see a whole file.
    let draft = path.with_extension("new");
    fs_err::write(
        &draft,
        all.into_iter()
            .flat_map(|id| [id, "\n"])
            .collect::<String>(),
    )?;
    Ok(fs_err::rename(draft, path)?)
}
