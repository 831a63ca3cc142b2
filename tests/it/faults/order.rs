//! The order of writes, syncs and renames, from `strace`.
//!
//! A killed process leaves its writes with the kernel, and a power cut does not. So this replays
//! the calls, tracks what is not yet synced, and checks that no step relies on any of that.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::rig::with_failpoints;
use super::scenario::{self, Scenario};
use crate::harness::{Machine, PROGRAM, has};

const CALLS: &str = "trace=/^(open|mkdir|p?write|f(data)?sync|syncfs|rename|unlink)";
const FALLBACKS: [&str; 2] = ["stage-beside=io", "exchange=unsupported,syncfs=unsupported"];
const JOURNAL: &str = "home/operations/journal.json.zst";
const INTENT: &str = ".skillstow/intent.json";

/// A call that succeeded, with paths from the machine's root.
#[derive(Clone, Debug)]
enum Call {
    Create(PathBuf),
    Write(PathBuf),
    Sync(PathBuf),
    SyncAll,
    Rename(PathBuf, PathBuf),
    Remove(PathBuf),
}

/// Each call, with the fail point that its thread has just passed.
type Trace = Vec<(Option<String>, Call)>;

fn trace(scenario: Scenario, fallback: &str) -> Trace {
    let machine = Machine::in_memory();
    let command = with_failpoints(
        &format!("{} --yes", scenario(&machine)),
        &format!("*=trace,{fallback}"),
    );
    let log = machine.path("strace.log").display().to_string();
    machine
        .through(&["strace", "-fyzqq", "-s64", "-e", CALLS, "-o", &log, PROGRAM])
        .ok(&command);

    let (mut calls, mut steps) = (Trace::new(), HashMap::new());
    for line in machine.read("strace.log").lines() {
        let (thread, line) = line.split_once(' ').unwrap();
        if let Some((_, step)) = line.split_once("\"step ") {
            steps.insert(thread, step.split('\\').next().unwrap().to_owned());
        } else if let Some(call) = parse(line.trim_start(), &machine.root) {
            calls.push((steps.remove(thread), call));
        }
    }
    calls
}

fn parse(line: &str, root: &Path) -> Option<Call> {
    let (name, rest) = line.split_once('(')?;
    let behind = |handle: &str| Some(PathBuf::from(handle.split(['<', '>']).nth(1)?));
    // Each quoted name, after the folder whose handle precedes it.
    let pieces: Vec<_> = rest.split('"').collect();
    let mut named = pieces
        .chunks_exact(2)
        .map(|pair| behind(pair[0]).unwrap_or_default().join(pair[1]));
    let ours = |path: Option<PathBuf>| Some(path?.strip_prefix(root).ok()?.to_owned());
    Some(match name {
        "syncfs" => Call::SyncAll,
        _ if name.ends_with("sync") => Call::Sync(ours(behind(rest))?),
        _ if name.contains("write") => Call::Write(ours(behind(rest))?),
        _ if name.starts_with("rename") => Call::Rename(ours(named.next())?, ours(named.next())?),
        _ if name.starts_with("unlink") => Call::Remove(ours(named.next())?),
        _ if name.starts_with("mkdir") || rest.contains("O_CREAT") => {
            Call::Create(ours(named.next())?)
        }
        _ => return None,
    })
}

fn has_part(path: &Path, part: &str) -> bool {
    path.to_str().unwrap().contains(part)
}

/// Losing these in a power cut loses nothing.
fn is_disposable(path: &Path) -> bool {
    [
        "/cache",
        "stat-cache",
        "/clock",
        "/lock",
        ".skillstow/.gitignore",
        "stage/.gitignore",
    ]
    .iter()
    .any(|part| has_part(path, part))
}

fn is_staged(path: &Path) -> bool {
    has_part(path, ".skillstow-stage") || has_part(path, ".skillstow/stage")
}

/// What a power cut could take away at one moment.
#[derive(Default)]
struct Disk {
    unsynced_bytes: BTreeSet<PathBuf>,
    unsynced_names: BTreeSet<PathBuf>,
    is_committed: bool,
    armed: BTreeSet<PathBuf>,
    /// Where each copy that was swapped into a stage has come from.
    displaced: HashMap<PathBuf, PathBuf>,
}

impl Disk {
    fn require_synced(&self, matters: impl Fn(&Path) -> bool) -> Result<(), String> {
        let mut unsynced = self.unsynced_bytes.iter().chain(&self.unsynced_names);
        let found = unsynced.find(|path| !is_disposable(path) && matters(path));
        found.map_or(Ok(()), |path| Err(format!("{path:?} is not synced")))
    }

    fn require_commit(&self) -> Result<(), String> {
        self.is_committed
            .then_some(())
            .ok_or("there is no journal")?;
        self.require_synced(|path| path == JOURNAL)
    }

    fn require_swap_synced(&self, staged: &Path) -> Result<(), String> {
        let live = staged
            .ancestors()
            .find_map(|folder| self.displaced.get(folder));
        self.require_synced(|path| Some(path) == live.map(PathBuf::as_path))
    }

    fn check_rename(&self, from: &Path, to: &Path) -> Result<(), String> {
        self.require_synced(|path| {
            path.starts_with(from) && (path != from || self.unsynced_bytes.contains(path))
        })?;
        if is_staged(to) {
            self.require_swap_synced(from)?;
        }
        let live = [from, to].into_iter().find(|path| !is_staged(path));
        match to.file_name().unwrap().to_str().unwrap() {
            "journal.json.zst" => self.require_synced(|path| path != from),
            "head" | "settings.toml" | "intent.json" => self.require_commit(),
            "receipt.json" => self.require_synced(|path| {
                path.starts_with(to.ancestors().nth(2).unwrap()) && path != from && !is_staged(path)
            }),
            _ if from == JOURNAL => self.require_synced(|path| !is_staged(path)),
            _ if to.starts_with("home") || live.is_none() => Ok(()),
            _ => {
                let site = self
                    .armed
                    .iter()
                    .filter(|site| live.unwrap().starts_with(site))
                    .max();
                let intent = site.ok_or("its folder is not armed")?.join(INTENT);
                self.require_synced(|path| path == intent)
            }
        }
    }

    fn check_removal(&self, removed: &Path) -> Result<(), String> {
        if removed.ends_with(INTENT) {
            self.require_synced(|path| {
                path.starts_with(removed.parent().unwrap()) && !is_staged(path)
            })
        } else if is_staged(removed) {
            self.require_swap_synced(removed)?;
            let is_discarded = has_part(removed, "/discarded-");
            self.require_synced(|path| path.ends_with(INTENT) && !is_discarded)
        } else if removed.starts_with("home/store/packs") {
            self.require_synced(|path| path.starts_with("home"))
        } else {
            Ok(())
        }
    }

    fn replay(&mut self, step: Option<&str>, call: &Call) -> Result<(), String> {
        match call {
            Call::Rename(_, to) if is_disposable(to) => {}
            Call::Sync(_) | Call::SyncAll | Call::Rename(..) if step.is_none() => {
                return Err("it is no fail point".into());
            }
            Call::Create(path) => _ = self.unsynced_names.insert(path.clone()),
            Call::Write(path) => _ = self.unsynced_bytes.insert(path.clone()),
            Call::Sync(synced) => {
                self.unsynced_bytes.remove(synced);
                self.unsynced_names
                    .retain(|path| path.parent() != Some(synced));
            }
            Call::SyncAll => (self.unsynced_bytes, self.unsynced_names) = Default::default(),
            Call::Rename(from, to) => {
                self.check_rename(from, to)?;
                self.is_committed |= to == JOURNAL;
                if to.ends_with(INTENT) {
                    self.armed.insert(to.ancestors().nth(2).unwrap().into());
                }
                match [from, to].map(|path| is_staged(path)) {
                    [true, false] => _ = self.displaced.insert(from.clone(), to.clone()),
                    [false, true] => _ = self.displaced.insert(to.clone(), from.clone()),
                    _ => {}
                }
                self.unsynced_names.remove(from);
                self.unsynced_names.insert(to.clone());
                // A copy that leaves must stay gone. A temporary name may come back.
                self.unsynced_names
                    .extend((is_staged(to) && !is_staged(from)).then(|| from.clone()));
            }
            Call::Remove(path) => {
                self.check_removal(path)?;
                // A retired pack that comes back is only a second copy.
                if path.ends_with(INTENT) || path.starts_with("home/operations") {
                    self.unsynced_names.insert(path.clone());
                }
            }
        }
        Ok(())
    }
}

fn check<'a>(trace: impl IntoIterator<Item = &'a (Option<String>, Call)>) -> Result<(), String> {
    let mut disk = Disk::default();
    for (step, call) in trace {
        disk.replay(step.as_deref(), call)
            .map_err(|why| format!("{call:?}: {why}"))?;
    }
    disk.require_synced(|path| !is_staged(path))
}

/// Enough files for one `syncfs` to stand in for their own syncs.
fn large_add(machine: &Machine) -> String {
    (0..60).for_each(|number| machine.write(format!("src/tea/{number}.md"), "text"));
    scenario::first_add(machine)
}

#[test]
fn nothing_relies_on_what_a_power_cut_could_take() {
    if has("strace") {
        let usual = scenario::ALL
            .into_iter()
            .chain([large_add as Scenario])
            .map(|scenario| (scenario, ""));
        let fallbacks = FALLBACKS.map(|fallback| (scenario::sync as Scenario, fallback));
        for (scenario, fallback) in usual.chain(fallbacks) {
            let trace = trace(scenario, fallback);
            assert!(
                trace
                    .iter()
                    .any(|(_, call)| matches!(call, Call::Rename(..)))
            );
            assert_eq!(check(&trace), Ok(()));
        }
    }
}

#[test]
fn leaving_out_any_sync_is_noticed() {
    if has("strace") {
        let trace = trace(scenario::import, "");
        let syncs: BTreeSet<_> = trace
            .iter()
            .filter(|(_, call)| matches!(call, Call::Sync(_)))
            .map(|(step, _)| step)
            .collect();
        assert!(syncs.len() > 10);
        for left_out in syncs {
            assert!(
                check(trace.iter().filter(|(step, _)| step != left_out)).is_err(),
                "{left_out:?}"
            );
        }
    }
}
