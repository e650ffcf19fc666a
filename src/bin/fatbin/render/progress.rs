//! A spinner or a bar on standard error. It appears only on a terminal, after a second.

use std::io::IsTerminal;
use std::thread;
use std::time::Duration;

use fatbinkit::Location;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{escape, fit, units};

const DELAY: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);
const LONGEST_NAME: usize = 60;
const SPINNER: &str = "{spinner} {elapsed} {wide_msg}";
const BAR: &str = "{spinner} {elapsed} compiling {wide_bar} {msg}";

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

#[derive(Clone)]
pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new() -> Self {
        if !std::io::stderr().is_terminal() {
            return Self(None);
        }
        let bar = ProgressBar::hidden().with_style(style(SPINNER));
        let spinner = bar.clone();
        // Without the thread there is no spinner, which is no loss.
        let _ = thread::Builder::new().spawn(move || {
            thread::sleep(DELAY);
            spinner.set_draw_target(ProgressDrawTarget::stderr());
            while !spinner.is_finished() {
                spinner.tick();
                thread::sleep(TICK);
            }
        });
        Self(Some(bar))
    }

    pub fn show(&self, file: &Location) {
        if let Some(bar) = self.running() {
            let name = fit::cut_middle(&escape::printable(&file.to_string()), LONGEST_NAME);
            bar.set_message(format!("reading {name}"));
        }
    }

    pub fn show_share(&self, done: u64, total: u64) {
        if let Some(bar) = self.running() {
            let [done, total] = [done, total].map(units::size);
            bar.set_message(format!("{done} of {total} done"));
        }
    }

    /// A bar, until all the PTX is compiled.
    pub fn show_compiling(&self, done: u64, total: u64) {
        if let Some(bar) = &self.0 {
            bar.set_style(style(if done < total { BAR } else { SPINNER }));
            bar.set_length(total);
            bar.set_position(done);
            let [done, total] = [done, total].map(units::size);
            bar.set_message(format!("{done} of {total} of PTX"));
        }
    }

    /// Runs `write` with the spinner out of the way.
    pub fn aside<R>(&self, write: impl FnOnce() -> R) -> R {
        match self.running() {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    /// Ends it for good.
    pub fn clear(&self) {
        if let Some(bar) = self.running() {
            bar.finish_and_clear();
        }
    }

    fn running(&self) -> Option<&ProgressBar> {
        self.0.as_ref().filter(|bar| !bar.is_finished())
    }
}
