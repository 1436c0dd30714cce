//! Which files of a folder are read.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use plait_core::{Error, Result};
use plait_store::{EmbeddedStore, config_path};
use plait_text::Interest;

use super::AddOptions;

/// The globs of `--include` and `--exclude`, which are written as in a `.gitignore`.
pub(super) struct Selection {
    include: Gitignore,
    exclude: Gitignore,
    /// What the include globs end in, such as `.foo` for `*.foo`.
    endings: Vec<String>,
}

impl Selection {
    pub fn new(options: &AddOptions) -> Result<Self> {
        let ending = |glob: &String| Some(glob.rsplit(['*', '/']).next()?.to_owned());
        Ok(Self {
            include: matcher(&options.include)?,
            exclude: matcher(&options.exclude)?,
            endings: options
                .include
                .iter()
                .filter_map(ending)
                .filter(|it| !it.is_empty())
                .collect(),
        })
    }

    /// Whether the walk enters the folder at `path`, which is `within` its root.
    pub fn enters(&self, path: &Path, within: &Path) -> bool {
        !self.exclude.matched(within, true).is_ignore() && !EmbeddedStore::exists(path)
    }

    pub fn interest(&self, path: &Path, within: &Path) -> Interest {
        let is_included = self.include.is_empty()
            || self.include.matched_path_or_any_parents(within, false).is_ignore();
        let is_settings = path
            .parent()
            .is_some_and(|folder| path == config_path(folder) && EmbeddedStore::exists(folder));
        if !is_included || is_settings || self.exclude.matched(within, false).is_ignore() {
            return Interest::None;
        }
        // To ask for `*.foo` is to say that such files are text.
        let is_asked_for = |ending: &String| within.to_string_lossy().ends_with(ending);
        if self.endings.iter().any(is_asked_for) { Interest::Readable } else { Interest::of(path) }
    }
}

fn matcher(globs: &[String]) -> Result<Gitignore> {
    let invalid = |error| Error::Invalid(format!("{error}; write globs as in a .gitignore file"));
    let mut builder = GitignoreBuilder::new(".");
    for glob in globs {
        builder.add_line(None, glob.trim_start_matches("./")).map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}
