//! Work off the drawing thread. Each kind has a thread of its own, on which only the latest request
//! counts, so that slow work delays no other and holding a key down piles nothing up.

use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use ratatui::crossterm::event::Event;

use super::Backend;
use super::app::App;
use crate::util::progress::Progress;

/// Quicker work than this shows no spinner, which would only flicker.
const NOTICEABLE: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Rows,
    Narrowing,
    Glances,
    Details,
    Dialog,
    Watching,
}

const LANES: usize = Lane::Watching as usize + 1;

pub(super) enum Message {
    Input(Event),
    Done(Done),
    HungUp,
}

type Job = Box<dyn FnOnce(&Backend) -> Done + Send>;

/// What is to be done with the outcome of a job.
pub(super) struct Done {
    lane: Lane,
    ticket: u64,
    then: Box<dyn FnOnce(&mut App) + Send>,
}

impl Done {
    /// Returns whether the screen may have to change.
    pub(super) fn apply(self, app: &mut App) -> bool {
        let is_awaited = app.workers.awaited[self.lane as usize]
            .take_if(|(ticket, _)| *ticket == self.ticket)
            .is_some();
        if is_awaited {
            (self.then)(app);
        }
        is_awaited && (self.lane != Lane::Watching || app.workers.is_busy())
    }
}

pub(super) struct Workers {
    queues: Vec<Sender<Job>>,
    /// For each lane, the latest request, and since when it has been busy.
    awaited: [Option<(u64, Instant)>; LANES],
    tickets: u64,
    activity: Arc<Activity>,
}

impl Workers {
    pub(super) fn start(
        backend: &Arc<Backend>,
        outcomes: &Sender<Message>,
        activity: Arc<Activity>,
    ) -> std::io::Result<Self> {
        let start = |_| {
            let ((queue, jobs), backend, outcomes) =
                (channel::<Job>(), Arc::clone(backend), outcomes.clone());
            // Commands expect the stack of a main thread.
            let work = std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
                while let Ok(job) = jobs.recv() {
                    let _ = outcomes
                        .send(Message::Done(jobs.try_iter().last().unwrap_or(job)(&backend)));
                }
            });
            work.map(|_| queue)
        };
        Ok(Self {
            queues: (0..LANES).map(start).collect::<Result<_, _>>()?,
            awaited: [None; LANES],
            tickets: 0,
            activity,
        })
    }

    pub(super) fn ask<T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce(&Backend) -> T + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.tickets += 1;
        let (ticket, awaited) = (self.tickets, &mut self.awaited[lane as usize]);
        *awaited = Some((ticket, awaited.map_or_else(Instant::now, |(_, since)| since)));
        let _ = self.queues[lane as usize].send(Box::new(move |backend| {
            let outcome = work(backend);
            Done { lane, ticket, then: Box::new(move |app| then(app, outcome)) }
        }));
    }

    /// Its outcome will be ignored.
    pub(super) fn forget(&mut self, lane: Lane) {
        self.awaited[lane as usize] = None;
    }

    pub(super) fn awaits(&self, lane: Lane) -> bool {
        self.awaited[lane as usize].is_some()
    }

    pub(super) fn is_busy(&self) -> bool {
        self.awaited[..Lane::Watching as usize].iter().any(Option::is_some)
    }

    /// A spinner and what is being done, once that takes a while.
    pub(super) fn progress(&self) -> Option<String> {
        let longest = self.awaited[..Lane::Watching as usize]
            .iter()
            .flatten()
            .map(|(_, since)| since.elapsed())
            .max();
        let turn = longest.filter(|elapsed| *elapsed > NOTICEABLE)?.as_millis() / 100 % 4;
        let task = match &*self.activity.0.lock() {
            Some((name, done, Some(total))) => format!("{name} {done}/{total}"),
            Some((name, ..)) => name.clone(),
            None => "Working".into(),
        };
        Some(format!("{} {task}", ['|', '/', '-', '\\'][turn as usize]))
    }
}

/// The library's current task, with the units done and in all.
#[derive(Default)]
pub(super) struct Activity(Mutex<Option<(String, usize, Option<usize>)>>);

impl Progress for Activity {
    fn begin(&self, task: &str, total: Option<usize>) {
        *self.0.lock() = Some((task.into(), 0, total));
    }

    fn advance(&self) {
        self.0.lock().iter_mut().for_each(|(_, done, _)| *done += 1);
    }

    fn end(&self) {
        *self.0.lock() = None;
    }

    fn waiting(&self, _: &Path) {
        self.begin("Waiting for another skillstow", None);
    }
}
