//! A spinner on standard error. It appears only on a terminal, and only once a second has passed.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::text;

pub struct Progress(Option<ProgressBar>);

impl Progress {
    pub fn new() -> Self {
        Self(std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}")
                .unwrap_or_else(|_| ProgressStyle::default_spinner());
            let bar = ProgressBar::hidden().with_style(style);
            let delayed = bar.clone();
            let _ = std::thread::Builder::new().spawn(move || {
                std::thread::sleep(Duration::from_secs(1));
                delayed.set_draw_target(ProgressDrawTarget::stderr());
                while !delayed.is_finished() {
                    delayed.tick();
                    std::thread::sleep(Duration::from_millis(100));
                }
            });
            bar
        }))
    }

    pub fn show(&self, file: &str) {
        if let Some(bar) = &self.0 {
            bar.set_message(format!(
                "reading {}",
                text::shorten(&text::printable(file), 60)
            ));
        }
    }

    /// Runs `write` with the spinner out of the way.
    pub fn aside<R>(&self, write: impl FnOnce() -> R) -> R {
        match &self.0 {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    pub fn clear(&self) {
        self.0.iter().for_each(ProgressBar::finish_and_clear);
    }
}
