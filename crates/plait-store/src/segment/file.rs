//! A segment's container: typed sections in one mapped file.
//!
//! The file is a header, the sections, and a checksum for each block of those. A block is verified
//! the first time it is read, so opening costs nothing and damage is still never believed. That is
//! also why the file needs no fsync.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapMut};

use crate::error::{Result, StoreError};

const BLOCK: usize = 4096;
const ALIGNMENT: usize = 64;

/// The arrays in a segment.
#[derive(Clone, Copy)]
pub(crate) enum Section {
    /// `Place` by slot.
    Places,
    /// The document ids that places point into.
    Ids,
    /// BM25 length by slot.
    Lengths,
    TermBuckets,
    TermEntries,
    /// Each term's slots, ascending.
    PostingSlots,
    /// Beside each of those, the term's strength.
    PostingStrengths,
    LabelBuckets,
    LabelEntries,
    /// Each label's `Run`s, by position.
    Runs,
    /// Beside each of those, its position on the label's scale.
    RunPositions,
    /// A `Version` for each document with a date or a series.
    Versions,
    /// A sketch by slot.
    Sketches,
    /// A unit vector by slot.
    Vectors,
}

const SECTIONS: usize = Section::Vectors as usize + 1;

/// What a segment says about itself.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Summary {
    /// Of this layout and of the analyzer.
    pub versions: [u32; 2],
    pub stamp: u64,
    /// The state it was built from. Rows deleted before that are holes.
    pub generation: u64,
    /// The sum of the passages' lengths.
    pub words: u64,
    /// 0 without vectors.
    pub dimension: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    summary: Summary,
    body_length: u64,
    /// Start and end, in bytes.
    sections: [[u64; 2]; SECTIONS],
}

pub(crate) struct SegmentFile {
    bytes: Mmap,
    header: Header,
    verified: Box<[AtomicBool]>,
    damaged: AtomicBool,
}

impl SegmentFile {
    /// Lays the sections out in memory.
    pub fn assemble(summary: Summary, sections: &[(Section, &[u8])]) -> io::Result<Self> {
        let mut header = Header { summary, ..Header::zeroed() };
        let mut end = size_of::<Header>();
        for &(section, bytes) in sections {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + bytes.len();
            header.sections[section as usize] = [start as u64, end as u64];
        }
        let body_length = end.next_multiple_of(BLOCK);
        header.body_length = body_length as u64;

        let mut map = MmapMut::map_anon(body_length + body_length / BLOCK * size_of::<u32>())?;
        // Only a hint, which spares most of the page faults.
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        let (body, checksums) = map.split_at_mut(body_length);
        body[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        for &(section, bytes) in sections {
            let [start, end] = header.sections[section as usize];
            body[start as usize..end as usize].copy_from_slice(bytes);
        }
        for (block, checksum) in body.chunks(BLOCK).zip(bytemuck::cast_slice_mut(checksums)) {
            *checksum = crc32fast::hash(block);
        }
        Ok(Self::new(map.make_read_only()?, header))
    }

    /// `None` if the file is missing, cut short or has a damaged header.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        // SAFETY: a segment file is renamed into place whole and never written again.
        let bytes = unsafe { Mmap::map(&file) }.ok()?;
        let header: Header = bytemuck::pod_read_unaligned(bytes.get(..size_of::<Header>())?);
        let (blocks, rest) = (bytes.len() / (BLOCK + 4), bytes.len() % (BLOCK + 4));
        if rest != 0 || header.body_length != (blocks * BLOCK) as u64 {
            return None;
        }
        let file = Self::new(bytes, header);
        file.verify(0..size_of::<Header>()).is_ok().then_some(file)
    }

    fn new(bytes: Mmap, header: Header) -> Self {
        let blocks = header.body_length as usize / BLOCK;
        let verified = (0..blocks).map(|_| AtomicBool::new(false)).collect();
        Self { bytes, header, verified, damaged: AtomicBool::new(false) }
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn summary(&self) -> &Summary {
        &self.header.summary
    }

    pub fn is_damaged(&self) -> bool {
        self.damaged.load(Relaxed)
    }

    /// Marks the file for rebuilding, and gives the error that makes the read start over.
    #[cold]
    pub fn damage(&self) -> StoreError {
        self.damaged.store(true, Relaxed);
        StoreError::Unsettled
    }

    /// How many `T` a section holds.
    pub fn len<T: Pod>(&self, section: Section) -> usize {
        let [start, end] = self.header.sections[section as usize];
        end.saturating_sub(start) as usize / size_of::<T>()
    }

    pub fn all<T: Pod>(&self, section: Section) -> Result<&[T]> {
        self.slice(section, 0..self.len::<T>(section))
    }

    #[inline]
    pub fn slice<T: Pod>(&self, section: Section, items: Range<usize>) -> Result<&[T]> {
        let [start, end] = self.header.sections[section as usize].map(|at| at as usize);
        let bytes = start + items.start * size_of::<T>()..start + items.end * size_of::<T>();
        if bytes.start > bytes.end || bytes.end > end.min(self.header.body_length as usize) {
            return Err(self.damage());
        }
        self.verify(bytes.clone())?;
        bytemuck::try_cast_slice(&self.bytes[bytes]).map_err(|_| self.damage())
    }

    pub fn verify_all(&self) -> Result<()> {
        (0..self.verified.len()).try_for_each(|block| self.verify_block(block))
    }

    #[inline]
    fn verify(&self, bytes: Range<usize>) -> Result<()> {
        for block in bytes.start / BLOCK..bytes.end.div_ceil(BLOCK) {
            if !self.verified[block].load(Relaxed) {
                self.verify_block(block)?;
            }
        }
        Ok(())
    }

    #[cold]
    fn verify_block(&self, block: usize) -> Result<()> {
        let (body, checksums) = self.bytes.split_at(self.header.body_length as usize);
        let expected = bytemuck::cast_slice::<u8, u32>(checksums)[block];
        if crc32fast::hash(&body[block * BLOCK..][..BLOCK]) != expected {
            return Err(self.damage());
        }
        self.verified[block].store(true, Relaxed);
        Ok(())
    }
}
