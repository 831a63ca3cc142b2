//! Runs jobs off the drawing thread.
//!
//! Each kind of job has a [`Lane`], which is a thread on which only the latest request counts. So
//! slow work of one kind delays no other, and holding a key down piles nothing up. A job's result
//! comes back as a callback that changes the interface's state, of type `S`.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ratatui::crossterm::event::Event;

use super::backend::Backend;
use crate::util::progress::Progress;

/// Quicker work than this shows no spinner, which would only flicker.
const NOTICEABLE: Duration = Duration::from_millis(150);

/// Commands expect as much stack as a main thread has.
const STACK_SIZE: usize = 8 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    /// Reads the current view's list.
    Listing,
    /// Matches the list against what has been typed after `/`.
    Narrowing,
    /// Reads the descriptions and states of the skills on the screen.
    SkillRows,
    /// Reads the page beside the list.
    Details,
    /// Does the work that the next dialog waits for, such as running a command.
    Dialog,
    /// Polls the home for changes by other processes. This lane must stay last.
    Watching,
}

const LANES: usize = Lane::Watching as usize + 1;

/// Something that wakes the event loop.
pub(super) enum Message<S> {
    Input(Event),
    Finished(FinishedJob<S>),
    /// The terminal has gone.
    HungUp,
}

type Job<S> = Box<dyn FnOnce(&Backend) -> FinishedJob<S> + Send>;

type Callback<S> = Box<dyn FnOnce(&mut S) + Send>;

/// A job whose result waits to be applied on the drawing thread.
pub(super) struct FinishedJob<S> {
    pub(super) lane: Lane,
    ticket: u64,
    callback: Callback<S>,
}

/// The latest request on a lane, whose result has not come back yet.
#[derive(Clone, Copy)]
struct Awaited {
    ticket: u64,
    /// When the lane became busy, which may have been with an earlier request.
    since: Instant,
}

/// The threads of all lanes, and what each is working on.
pub(super) struct Workers<S> {
    queues: Vec<Sender<Job<S>>>,
    awaited: [Option<Awaited>; LANES],
    last_ticket: u64,
    activity: Arc<Activity>,
}

impl<S: 'static> Workers<S> {
    pub(super) fn start(
        backend: &Arc<Backend>,
        results: &Sender<Message<S>>,
        activity: Arc<Activity>,
    ) -> io::Result<Self> {
        let mut queues = Vec::new();
        for _ in 0..LANES {
            let (queue, jobs) = channel();
            let backend = Arc::clone(backend);
            let results = results.clone();
            std::thread::Builder::new()
                .stack_size(STACK_SIZE)
                .spawn(move || run_jobs(&jobs, &backend, &results))?;
            queues.push(queue);
        }
        Ok(Self {
            queues,
            awaited: [None; LANES],
            last_ticket: 0,
            activity,
        })
    }

    /// Has `work` run on `lane`, and then `then` on the drawing thread. This supersedes any earlier
    /// request on that lane.
    pub(super) fn submit<T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&Backend) -> T + Send + 'static,
        then: impl FnOnce(&mut S, T) + Send + 'static,
    ) {
        self.last_ticket += 1;
        let ticket = self.last_ticket;
        let awaited = &mut self.awaited[lane as usize];
        let since = awaited.map_or_else(Instant::now, |earlier| earlier.since);
        *awaited = Some(Awaited { ticket, since });
        let _ = self.queues[lane as usize].send(Box::new(move |backend| {
            let result = work(backend);
            FinishedJob {
                lane,
                ticket,
                callback: Box::new(move |state| then(state, result)),
            }
        }));
    }

    /// Returns the callback of `job`, or `None` if the job has been superseded or forgotten.
    pub(super) fn accept(&mut self, job: FinishedJob<S>) -> Option<Callback<S>> {
        self.awaited[job.lane as usize].take_if(|awaited| awaited.ticket == job.ticket)?;
        Some(job.callback)
    }

    /// Has the result of the lane's current job ignored. The job itself runs on.
    pub(super) fn forget(&mut self, lane: Lane) {
        self.awaited[lane as usize] = None;
    }

    pub(super) fn awaits(&self, lane: Lane) -> bool {
        self.awaited[lane as usize].is_some()
    }

    /// Whether any job is awaited, other than watching the home.
    pub(super) fn is_busy(&self) -> bool {
        self.busy_since().is_some()
    }

    fn busy_since(&self) -> Option<Instant> {
        let lanes = &self.awaited[..Lane::Watching as usize];
        lanes.iter().flatten().map(|awaited| awaited.since).min()
    }

    /// Returns a spinner and the name of the current task, once the work has taken a while.
    pub(super) fn progress(&self) -> Option<String> {
        const SPINNER: [char; 4] = ['|', '/', '-', '\\'];
        let elapsed = self.busy_since()?.elapsed();
        if elapsed <= NOTICEABLE {
            return None;
        }
        let spinner = SPINNER[(elapsed.as_millis() / 100) as usize % SPINNER.len()];
        Some(match &*self.activity.task.lock() {
            Some(Task {
                name,
                done,
                total: Some(total),
            }) => {
                format!("{spinner} {name} {done}/{total}")
            }
            Some(Task { name, .. }) => format!("{spinner} {name}"),
            None => format!("{spinner} Working"),
        })
    }
}

/// Runs one lane's jobs until the interface ends, skipping all but the latest of those that wait.
fn run_jobs<S>(jobs: &Receiver<Job<S>>, backend: &Backend, results: &Sender<Message<S>>) {
    while let Ok(first) = jobs.recv() {
        let latest = jobs.try_iter().last().unwrap_or(first);
        let _ = results.send(Message::Finished(latest(backend)));
    }
}

/// Keeps the library's latest progress report, for the spinner.
#[derive(Default)]
pub(super) struct Activity {
    task: Mutex<Option<Task>>,
}

struct Task {
    name: String,
    done: usize,
    total: Option<usize>,
}

impl Progress for Activity {
    fn begin(&self, task: &str, total: Option<usize>) {
        *self.task.lock() = Some(Task {
            name: task.into(),
            done: 0,
            total,
        });
    }

    fn advance(&self) {
        if let Some(task) = &mut *self.task.lock() {
            task.done += 1;
        }
    }

    fn end(&self) {
        *self.task.lock() = None;
    }

    fn waiting(&self, _: &Path) {
        self.begin("Waiting for another skillstow", None);
    }
}
