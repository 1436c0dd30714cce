//! The packed form of a model: aligned arrays that are used where they lie, then a JSON layout
//! that says which is which, then a trailer with the layout's length and checksum.

use std::fs::{self, File};
use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use bytemuck::Pod;
use memmap2::Mmap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::error::{Problem, Result};

const ALIGNMENT: usize = 64;

/// Where an array of `T` lies in a pack.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Section<T> {
    start: usize,
    end: usize,
    #[serde(skip, default)]
    element: PhantomData<T>,
}

/// A mapped pack.
pub(crate) struct Pack(Mmap);

impl Pack {
    /// `None` if the file is absent, cut short or of another layout.
    pub fn open<L: DeserializeOwned>(path: &Path) -> Option<(Self, L)> {
        let bytes = map(&File::open(path).ok()?).ok()?;
        let (rest, checksum) = bytes.split_last_chunk()?;
        let (rest, length) = rest.split_last_chunk()?;
        let start = rest.len().checked_sub(u64::from_le_bytes(*length).try_into().ok()?)?;
        if layout_checksum(&rest[start..], start) != *checksum {
            return None;
        }
        let layout = serde_json::from_slice(&rest[start..]).ok()?;
        Some((Self(bytes), layout))
    }

    pub fn get<T: Pod>(&self, section: Section<T>) -> &[T] {
        bytemuck::cast_slice(&self.0[section.start..section.end])
    }
}

/// Writes a pack, which appears under its name only when it is whole.
pub(crate) struct PackWriter {
    draft: NamedTempFile,
    folder: PathBuf,
    length: usize,
}

impl PackWriter {
    pub fn create(folder: &Path) -> Result<Self> {
        let draft = draft_in(folder).map_err(unwritable(folder))?;
        Ok(Self { draft, folder: folder.to_owned(), length: 0 })
    }

    pub fn push<T: Pod>(&mut self, values: &[T]) -> Result<Section<T>> {
        self.write(&[0; ALIGNMENT][..self.length.next_multiple_of(ALIGNMENT) - self.length])?;
        let start = self.length;
        self.write(bytemuck::cast_slice(values))?;
        Ok(Section { start, end: self.length, element: PhantomData })
    }

    /// The arrays written so far.
    pub fn preview(&self) -> Result<Pack> {
        map(self.draft.as_file()).map(Pack).map_err(unwritable(&self.folder))
    }

    pub fn finish(mut self, layout: &impl Serialize, path: &Path) -> Result<Pack> {
        let layout = to_json(layout);
        let checksum = layout_checksum(&layout, self.length);
        self.write(&[&layout[..], &(layout.len() as u64).to_le_bytes(), &checksum].concat())?;
        let pack = self.preview()?;
        let unwritable = unwritable(&self.folder);
        self.draft.as_file().sync_all().map_err(&unwritable)?;
        self.draft.persist(path).map_err(|failure| unwritable(failure.error))?;
        Ok(pack)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.length += bytes.len();
        self.draft.write_all(bytes).map_err(unwritable(&self.folder))
    }
}

/// Seeded with the layout's position, so that bytes lost anywhere before it are noticed too.
fn layout_checksum(layout: &[u8], start: usize) -> [u8; 8] {
    xxh3_64_with_seed(layout, start as u64).to_le_bytes()
}

pub(crate) fn unwritable(folder: &Path) -> impl Fn(io::Error) -> Problem {
    Problem::unwritable(folder, "PLAIT_CACHE")
}

pub(crate) fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("layouts are plain data with string keys")
}

/// A temporary file with ordinary permissions, so that one user can build a cache for another.
pub(crate) fn draft_in(folder: &Path) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    tempfile::Builder::new()
        .make_in(folder, |path| File::options().read(true).write(true).create_new(true).open(path))
}

pub(crate) fn map(file: &File) -> io::Result<Mmap> {
    // SAFETY: packs and downloads are replaced by renaming, never changed in place. A user's own
    // model files are mapped only while they are being packed.
    unsafe { Mmap::map(file) }
}
