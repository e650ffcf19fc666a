//! The parser cannot be interrupted, so deep names go to a thread that can be left behind.

use std::cell::Cell;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use cpp_demangle::DemangleOptions;

use super::{DEEPEST_NESTING, parse, print};

/// Only a name that was made to slip past the count of work comes near this.
const WATCHDOG: Duration = Duration::from_secs(10);

pub(super) fn demangle(mangled: &str, options: DemangleOptions) -> Option<String> {
    // A library has hundreds of deep names, and starting a thread costs as much as demangling one.
    thread_local! {
        static IDLE: Cell<Option<Worker>> = const { Cell::new(None) };
    }

    let worker = IDLE.take().or_else(Worker::start)?;
    worker.names.send((mangled.to_owned(), options)).ok()?;
    // A worker that is late is dropped, so its answer cannot pass for that to the next name.
    let demangled = worker.answers.recv_timeout(WATCHDOG).ok()?;
    IDLE.set(Some(worker));
    demangled
}

/// Its thread ends when it is dropped, or as soon after as the parser returns.
struct Worker {
    names: Sender<(String, DemangleOptions)>,
    answers: Receiver<Option<String>>,
}

impl Worker {
    fn start() -> Option<Self> {
        let (names, queue) = mpsc::channel::<(String, _)>();
        let (answer, answers) = mpsc::channel();
        let work = move || {
            queue.iter().try_for_each(|(mangled, options)| {
                let symbol = parse(&mangled, DEEPEST_NESTING).ok();
                answer.send(symbol.and_then(|symbol| print(&symbol, options)))
            })
        };
        std::thread::Builder::new().spawn(work).ok()?;
        Some(Self { names, answers })
    }
}
