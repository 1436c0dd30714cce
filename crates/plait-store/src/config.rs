//! The file `plait.toml`, whose text the store keeps and does not read.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::database::sync_folder;
use crate::error::{Result, StoreError};

/// Where the settings of the index in `folder` lie.
pub fn config_path(folder: &Path) -> PathBuf {
    folder.join("plait.toml")
}

/// The text of the settings in `folder`, which need not hold an index yet.
pub fn read_config(folder: &Path) -> Result<Option<String>> {
    let path = config_path(folder);
    match fs::read_to_string(&path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        text => text.map(Some).map_err(StoreError::io(&path)),
    }
}

/// Replaces the file in one step.
pub(crate) fn write(folder: &Path, text: &str) -> Result<()> {
    let path = config_path(folder);
    let write = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new().make_in(folder, |at| fs::File::create_new(at))?;
        draft.write_all(text.as_bytes())?;
        draft.as_file().sync_all()?;
        draft.persist(&path)?;
        sync_folder(folder);
        Ok(())
    };
    write().map_err(StoreError::io(&path))
}

/// Copies the file, if there is one. Other settings in `to` are refused.
pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    let Some(text) = read_config(from)? else { return Ok(()) };
    if read_config(to)?.is_some_and(|other| other != text) {
        return Err(StoreError::OtherConfig(config_path(to)));
    }
    write(to, &text)
}
