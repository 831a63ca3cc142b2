//! Keeps the threads of one command from overloading a host, or getting in each other's way.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::protocol::Session;

/// The most connections that are open to one host at a time.
pub(crate) const MAX_PER_HOST: usize = 8;
/// How long an idle session is kept for its owner while another thread waits for its host. Without
/// a limit, owners that each need a second connection would wait for each other.
const IDLE_LIMIT: Duration = Duration::from_secs(1);

/// The connections of one home, shared by all its threads.
#[derive(Default)]
pub(crate) struct Connections {
    hosts: Mutex<HashMap<String, Host>>,
    /// Signalled when a connection has been closed.
    has_room: Condvar,
    next_owner: AtomicU64,
    /// Held by the one git that may ask for credentials.
    pub(super) terminal: Mutex<()>,
    /// For each mirror, the lock that is held by the one thread that writes to it.
    writers: Mutex<HashMap<PathBuf, Arc<Mutex<()>>>>,
}

#[derive(Default)]
struct Host {
    /// How many [`Slot`]s there are.
    in_use: usize,
    /// The sessions that wait for their next request, the oldest first.
    idle: Vec<IdleSession>,
}

struct IdleSession {
    owner: Owner,
    session: Session,
    since: Instant,
}

/// Identifies whoever a session is kept for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Owner(u64);

/// The right to one connection with a host, until this is dropped.
pub(crate) struct Slot<'a> {
    connections: &'a Connections,
    host: String,
    owner: Owner,
    /// A session that is here when the slot is dropped is kept for the owner's next slot.
    pub(super) session: Option<Session>,
}

impl Connections {
    pub(super) fn new_owner(&self) -> Owner {
        Owner(self.next_owner.fetch_add(1, Ordering::Relaxed))
    }

    /// Waits until `host` can take another connection.
    pub(crate) fn slot(&self, host: &str) -> Slot<'_> {
        self.slot_for(self.new_owner(), host)
    }

    /// Like [`Self::slot`], but returns at once with the idle session of `owner` if there is one.
    pub(super) fn slot_for(&self, owner: Owner, host: &str) -> Slot<'_> {
        let mut session = None;
        let mut evicted = None;
        let mut hosts = self.hosts.lock();
        loop {
            let state = hosts.entry(host.into()).or_default();
            if let Some(index) = state.idle.iter().position(|idle| idle.owner == owner) {
                session = Some(state.idle.remove(index).session);
            } else if state.in_use + state.idle.len() >= MAX_PER_HOST {
                if state
                    .idle
                    .first()
                    .is_none_or(|idle| idle.since.elapsed() < IDLE_LIMIT)
                {
                    self.has_room.wait_for(&mut hosts, IDLE_LIMIT);
                    continue;
                }
                evicted = Some(state.idle.remove(0));
            }
            state.in_use += 1;
            break;
        }
        // Closing a session takes a moment, for which no other thread should wait.
        drop(hosts);
        drop(evicted);
        Slot {
            connections: self,
            host: host.into(),
            owner,
            session,
        }
    }

    /// Closes the idle session of `owner`, if there is one.
    pub(super) fn close_idle(&self, owner: Owner, host: &str) {
        let mut hosts = self.hosts.lock();
        let Some(state) = hosts.get_mut(host) else {
            return;
        };
        let Some(index) = state.idle.iter().position(|idle| idle.owner == owner) else {
            return;
        };
        let idle = state.idle.remove(index);
        // The connection counts until it is closed.
        state.in_use += 1;
        drop(hosts);
        drop(idle);
        self.release(host, None);
    }

    /// Ends one use of `host`, which leaves `idle` open.
    fn release(&self, host: &str, idle: Option<IdleSession>) {
        if let Some(state) = self.hosts.lock().get_mut(host) {
            state.in_use -= 1;
            state.idle.extend(idle);
        }
        self.has_room.notify_all();
    }

    /// Returns the lock that the threads of this process take before they write to a mirror.
    pub(super) fn writer_lock(&self, mirror: &Path) -> Arc<Mutex<()>> {
        Arc::clone(self.writers.lock().entry(mirror.into()).or_default())
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let idle = self.session.take().map(|session| IdleSession {
            owner: self.owner,
            session,
            since: Instant::now(),
        });
        self.connections.release(&self.host, idle);
    }
}
