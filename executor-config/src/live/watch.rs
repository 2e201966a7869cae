//! Reloads when the settings file, or the file of a profile, changes.
//!
//! It compares the files' contents, which works alike for editors that replace the file, mounted
//! volumes that swap a link, and file systems with coarse clocks or no change events.

use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use offhand_core::hooks::settings::Registry;

use super::reload::Reloaded;
use super::store::SettingsStore;
use crate::SettingsError;
use crate::error::Finding;
use crate::source::{SettingsFile, profile_files_beside};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);

/// A thread that watches the settings file. Dropping this stops it.
#[derive(Debug)]
#[must_use = "dropping a `Watch` stops it; keep it in a variable"]
pub struct Watch {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl SettingsStore {
    /// Looks at the file every `interval`, and passes on each reload that fails or has news.
    pub fn watch(
        &'static self,
        registry: &'static Registry,
        interval: Duration,
        mut report: impl FnMut(Result<Reloaded, SettingsError>) + Send + 'static,
    ) -> Result<Watch, SettingsError> {
        let location = self.current()?.location()?.to_owned();
        let (stop, stopped) = channel();
        let reload = move || {
            let outcome = self.reload(registry);
            if !outcome.as_ref().is_ok_and(Reloaded::is_empty) {
                // The panic hook has shown a panic, and the watch goes on.
                drop(catch_unwind(AssertUnwindSafe(|| report(outcome))));
            }
        };
        let thread = thread::Builder::new()
            .name("offhand-settings".to_owned())
            .spawn(move || poll(&location, interval.max(SHORTEST_INTERVAL), &stopped, reload))
            .map_err(|error| Finding::anywhere(format!("cannot start a thread to watch the settings: {error}")))?;
        Ok(Watch { stop, thread: Some(thread) })
    }
}

/// Calls `reload` once for each content that two looks in a row have seen.
fn poll(location: &Path, interval: Duration, stopped: &Receiver<()>, mut reload: impl FnMut()) {
    let (mut previous, mut handled) = (None, None);
    while stopped.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
        let content = Some(contents(location));
        if content == previous && content != handled {
            reload();
            handled.clone_from(&content);
        }
        previous = content;
    }
}

/// This includes the files of inactive profiles, because an edit to the named file may have just made one active.
fn contents(named: &Path) -> Vec<(PathBuf, Result<Vec<u8>, ErrorKind>)> {
    let beside =
        profile_files_beside(named).unwrap_or_default().into_iter().map(|file| named.with_file_name(file.name));
    let read = |location: PathBuf| {
        let content = SettingsFile::bytes(&location).map_err(|error| error.kind());
        (location, content)
    };
    std::iter::once(named.to_owned()).chain(beside).map(read).collect()
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(watcher) = self.thread.take().filter(|watcher| watcher.thread().id() != thread::current().id()) {
            drop(watcher.join());
        }
    }
}
