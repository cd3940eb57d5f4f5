//! Running a task on a pool of threads, while the caller waits without the GIL and listens for Ctrl-C.
//!
//! Rayon's global pool is never used, since a forked process has none of its threads.

use std::ffi::CString;
use std::ops::ControlFlow;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::{Error, Note, Result};
use crate::options::within;

/// How often the caller lets Python handle its signals.
const POLL: Duration = Duration::from_millis(50);
/// The most pools that are kept for later calls.
const MOST_IDLE: usize = 8;
/// Python frames from a native call to the user's code: the package's function, its wrapper and their caller.
const USERS_FRAME: i32 = 3;

/// The option `threads`; `None` is one a core.
pub type Threads = Option<usize>;

/// What a task and its caller tell each other.
#[derive(Default)]
pub struct Watch {
    stopped: AtomicBool,
    notes: Mutex<Vec<String>>,
}

impl Watch {
    /// Breaks once the caller has been interrupted.
    pub fn flow(&self) -> ControlFlow<()> {
        if self.stopped.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    /// Fails once the caller has been interrupted.
    pub fn check(&self) -> anechoic::Result<()> {
        self.flow().continue_value().ok_or(anechoic::Error::Interrupted)
    }

    /// Keeps a line for the user, who gets it as a warning when the task has succeeded.
    pub fn say(&self, line: &str) {
        lock(&self.notes).push(line.into());
    }

    fn oversee<T>(&self, task: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let fault = |_| Err(Error::new_err("a fault in anechoic itself; standard error has the details").into());
        panic::catch_unwind(AssertUnwindSafe(|| task(self))).unwrap_or_else(fault)
    }

    /// Waits for a task's result. If a signal's handler raises, the task is told to stop.
    fn wait<T: Send>(&self, py: Python, receiver: &mut Receiver<T>) -> PyResult<T> {
        loop {
            let receiver = &mut *receiver;
            match py.detach(move || receiver.recv_timeout(POLL)) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => {
                    py.check_signals().inspect_err(|_| self.stopped.store(true, Relaxed))?
                }
                Err(RecvTimeoutError::Disconnected) => unreachable!("an overseen task always answers"),
            }
        }
    }

    fn warn(&self, py: Python) -> PyResult<()> {
        let notes = std::mem::take(&mut *lock(&self.notes));
        notes
            .into_iter()
            .try_for_each(|note| PyErr::warn(py, &py.get_type::<Note>(), &CString::new(note)?, USERS_FRAME))
    }
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs a task that heeds its [`Watch`]. After Ctrl-C it is waited for, so it may borrow arrays and write files.
pub fn run<T: Send>(py: Python, threads: Threads, task: impl FnOnce(&Watch) -> Result<T> + Send) -> Result<T> {
    let (pool, watch, (sender, mut receiver)) = (Pool::take(py, threads)?, Watch::default(), channel());
    let answer = pool.workers.in_place_scope(|scope| {
        scope.spawn(|_| drop(sender.send(watch.oversee(task))));
        let answer = watch.wait(py, &mut receiver);
        if answer.is_err() {
            py.detach(move || drop(receiver.recv()));
        }
        answer
    });
    pool.give_back(py);
    let result = answer??;
    watch.warn(py)?;
    Ok(result)
}

/// Runs a task with long stretches that cannot be stopped. After Ctrl-C it is left to end by itself, with its pool.
pub fn run_apart<T: Send + 'static>(
    py: Python,
    threads: Threads,
    task: impl FnOnce(&Watch) -> Result<T> + Send + 'static,
) -> Result<T> {
    let (pool, watch, (sender, mut receiver)) = (Pool::take(py, threads)?, Arc::new(Watch::default()), channel());
    let shared = watch.clone();
    pool.workers.spawn(move || drop(sender.send(shared.oversee(task))));
    let answer = watch.wait(py, &mut receiver)?;
    pool.give_back(py);
    let result = answer?;
    watch.warn(py)?;
    Ok(result)
}

/// It serves one call at a time, so that calls from several Python threads never wait for each other.
struct Pool {
    workers: ThreadPool,
    threads: Threads,
    process: u32,
}

impl Pool {
    /// It is locked only under the GIL, which a forking thread holds too.
    fn idle(_: Python) -> MutexGuard<'static, Vec<Self>> {
        static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());
        lock(&IDLE)
    }

    fn take(py: Python, threads: Threads) -> Result<Self> {
        threads.map(|threads| within("threads", threads, 1..=255)).transpose()?;
        let (mut idle, process) = (Self::idle(py), std::process::id());
        // Dropping a parent's pool would wait on locks that its threads may have held at the fork.
        idle.extract_if(.., |pool| pool.process != process).for_each(std::mem::forget);
        if let Some(index) = idle.iter().rposition(|pool| pool.threads == threads) {
            return Ok(idle.remove(index));
        }
        let workers = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
        let workers = workers.map_err(|cause| Error::new_err(format!("threads cannot be started: {cause}")))?;
        Ok(Self { workers, threads, process })
    }

    fn give_back(self, py: Python) {
        let mut idle = Self::idle(py);
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.push(self);
    }
}
