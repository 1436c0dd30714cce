//! Standard input, kept in a file so that it can be read more than once.

use std::io::Read;
use std::path::{Path, PathBuf};

use plait_core::{Error, Result};
use tempfile::TempDir;

use super::Report;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

pub(super) struct Spool {
    folder: TempDir,
    pub path: PathBuf,
}

impl Spool {
    /// Reads standard input to its end, as a file called `name`. With no name, it must be JSON.
    pub fn of_stdin(name: Option<&str>) -> Result<Self> {
        let failed = |error: std::io::Error| {
            Error::Input(format!("cannot keep standard input: {error}; check TMPDIR").into())
        };
        let file_name = name.unwrap_or("stdin.jsonl");
        if Path::new(file_name).file_name() != Some(file_name.as_ref()) {
            let advice =
                "--stdin-name takes a file name such as report.pdf; give folders as --prefix";
            return Err(Error::Invalid(advice.into()));
        }
        let (mut input, mut start) = (std::io::stdin().lock(), Vec::new());
        input.by_ref().take(1024).read_to_end(&mut start).map_err(failed)?;
        let first = start.iter().find(|byte| byte.is_ascii_graphic());
        if name.is_none() && !matches!(first, None | Some(b'{' | b'[')) {
            let advice = "standard input is not JSON; say what it is with --stdin-name, such as \
                          --stdin-name notes.md or --stdin-name export.csv.gz";
            return Err(Error::Input(advice.into()));
        }
        let folder = tempfile::tempdir().map_err(failed)?;
        let path = folder.path().join(file_name);
        let mut file = std::fs::File::create(&path).map_err(failed)?;
        std::io::copy(&mut start.chain(input), &mut file).map_err(failed)?;
        Ok(Self { folder, path })
    }

    /// Takes the scratch folder out of messages, where it would mean nothing to the user.
    pub fn hide_in(&self, report: &mut Report) {
        let folder = self.folder.path().join("").display().to_string();
        for message in report.skipped.iter_mut().chain(&mut report.warnings) {
            *message = message.replace(&folder, "");
        }
    }
}
