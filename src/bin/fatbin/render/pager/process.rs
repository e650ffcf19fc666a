//! The user's pager: which it is, and running it.

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread::{self, JoinHandle};

use signal_hook::consts::SIGINT;
use signal_hook::flag;

const DEFAULT_PAGER: &str = "less";

/// Which program pages.
pub enum Choice {
    Default,
    /// A command line for the shell.
    Users(OsString),
}

impl Choice {
    /// `None` if the environment asks for no pager, or says that nobody is there to press a key.
    pub fn from_environment() -> Option<Self> {
        let own = env::var_os("FATBIN_PAGER");
        // Several CI services give their jobs a terminal.
        let is_unattended = env::var_os("CI").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        if is_unattended && own.is_none() {
            return None;
        }
        match own.or_else(|| env::var_os("PAGER")) {
            Some(line) if line.is_empty() || line == "cat" => None,
            Some(line) => Some(Self::Users(line)),
            None => Some(Self::Default),
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Default => DEFAULT_PAGER.into(),
            Self::Users(line) => line.to_string_lossy().into_owned(),
        }
    }

    fn command(&self) -> Command {
        let mut command = match self {
            Self::Default => Command::new(DEFAULT_PAGER),
            Self::Users(line) => {
                let (shell, flag) = if cfg!(windows) {
                    ("cmd", "/C")
                } else {
                    ("/bin/sh", "-c")
                };
                let mut command = Command::new(shell);
                command.arg(flag).arg(line);
                command
            }
        };
        // R shows colours. X leaves the text on the screen, and F quits if it fits after all.
        let mut less_options = OsString::from("-R ");
        less_options.push(env::var_os("LESS").unwrap_or_else(|| "-FX".into()));
        command.env("LESS", less_options);
        command
    }
}

/// A pager that has been started.
pub struct Process {
    input: ChildStdin,
    waiter: JoinHandle<io::Result<ExitStatus>>,
    ctrl_c: CtrlC,
}

/// Ctrl-C is the pager's while it runs. If it ended this program, the shell would come back and
/// share the keyboard with the pager.
#[derive(Clone, Default)]
struct CtrlC {
    was_pressed: Arc<AtomicBool>,
    ends_program: Arc<AtomicBool>,
    /// Whether the program only waits for the pager, and has no work to interrupt.
    is_program_waiting: Arc<AtomicBool>,
}

impl Process {
    pub fn start(choice: &Choice) -> io::Result<Self> {
        let mut child = choice.command().stdin(Stdio::piped()).spawn()?;
        let input = child.stdin.take().expect("its input is piped");

        let ctrl_c = CtrlC::default();
        flag::register_conditional_default(SIGINT, ctrl_c.ends_program.clone())?;
        flag::register(SIGINT, ctrl_c.was_pressed.clone())?;
        let shared = ctrl_c.clone();
        let waiter = thread::Builder::new().spawn(move || {
            let status = child.wait();
            // The very key that ended the pager may still be on its way to this program.
            if !shared.is_program_waiting.load(SeqCst) {
                shared.ends_program.store(true, SeqCst);
            }
            status
        })?;
        Ok(Self {
            input,
            waiter,
            ctrl_c,
        })
    }

    /// Blocks while the user reads, and fails once the pager has ended.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.input.write_all(bytes)
    }

    /// Waits for the user to quit it. Fails if it ended in any other way.
    pub fn finish(self) -> io::Result<()> {
        self.ctrl_c.is_program_waiting.store(true, SeqCst);
        drop(self.input);
        let status = self.waiter.join().expect("waiting does not panic");
        self.ctrl_c.ends_program.store(true, SeqCst);
        let status = status?;
        if status.success() || self.ctrl_c.was_pressed.load(SeqCst) {
            Ok(())
        } else {
            Err(io::Error::other(status.to_string()))
        }
    }
}
