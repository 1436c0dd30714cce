//! Which documents a command searches: the index, or a path through a cached index.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use plait::{AddOptions, Index};

use crate::arguments::{Global, Reading};
use crate::output::Status;
use crate::progress;

#[derive(Args)]
#[command(next_help_heading = "Searching a path instead of the index")]
pub struct Corpus {
    /// Search this file or folder, through an index in the user's cache
    #[arg(long = "in", value_name = "PATH")]
    source: Option<PathBuf>,
    /// The embedder for that index; otherwise it must be the index's own
    #[arg(long)]
    model: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Corpus {
    /// The index, and the status to end with if nothing else goes wrong. `default` stands in for
    /// an absent `--in`.
    pub fn open(&self, global: &Global, default: Option<&Path>) -> Result<(Index, Status)> {
        let Some(source) = self.source.as_deref().or(default) else {
            if self.reading.is_given() {
                bail!(
                    "flags for reading files, such as --include, do not narrow a search of an \
                     index; pass them to `plait index`, or add --in PATH"
                );
            }
            return Ok((global.builder(self.model.as_deref()).open()?, Status::Done));
        };
        let index = Index::cached(source, self.model.as_deref())?;
        let options = AddOptions { mirror: true, ..self.reading.options() };
        let added = progress::add_paths(&index, &[source.to_owned()], options)?;
        Ok((index, Status::succeeded(added.skipped.is_empty())))
    }
}
