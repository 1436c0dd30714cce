//! Noticing that files have changed.
//!
//! The paths are listed again and again. Unlike the system's notifications, that works on network
//! drives, outlives a remount, and looks at exactly the files that a sync would.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::AddOptions;
use super::folder::Root;

const SHORTEST_PAUSE: Duration = Duration::from_millis(400);
/// A pause is this many times as long as a look, so that a large folder does not keep a core busy.
const PAUSE_PER_LOOK: u32 = 20;
/// Files that keep changing are synced anyway after this many looks.
const MAX_RESTLESS_LOOKS: usize = 5;

/// Waits for changes to what [`Index::add_paths`](crate::Index::add_paths) would read.
pub struct Watch<'a> {
    paths: &'a [PathBuf],
    options: &'a AddOptions,
    state: u64,
    pause: Duration,
}

impl<'a> Watch<'a> {
    /// Notes how the files are now. Make this before the first sync, so that no change is missed.
    pub fn new(paths: &'a [PathBuf], options: &'a AddOptions) -> Self {
        let mut watch = Self { paths, options, state: 0, pause: Duration::ZERO };
        watch.has_changed();
        watch
    }

    /// Returns once files have changed and come to rest.
    pub fn wait(&mut self) {
        while !self.has_changed() {}
        for _ in 0..MAX_RESTLESS_LOOKS {
            if !self.has_changed() {
                break;
            }
        }
    }

    fn has_changed(&mut self) -> bool {
        std::thread::sleep(self.pause);
        let started = Instant::now();
        let mut hasher = DefaultHasher::new();
        for path in self.paths {
            let root = Root::list(path, self.options).ok();
            root.as_ref().map(|root| &root.problems).hash(&mut hasher);
            for file in root.iter().flat_map(|root| &root.files) {
                (&file.name, file.state()).hash(&mut hasher);
            }
        }
        self.pause = SHORTEST_PAUSE.max(started.elapsed() * PAUSE_PER_LOOK);
        std::mem::replace(&mut self.state, hasher.finish()) != self.state
    }
}
