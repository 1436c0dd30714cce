//! A segment's container: typed sections in one mapped file.
//!
//! The file is a header, the sections, and a checksum for each block of those. A block is verified
//! the first time it is read, so opening costs nothing and damage is still never believed. That is
//! also why the file needs no fsync.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bytemuck::{Pod, Zeroable};
use memmap2::{Mmap, MmapMut};

use crate::error::{Result, StoreError};
use crate::vectors::prefetch;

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
    /// The documents' fields, as JSON.
    Documents,
    /// Where each slot's record starts in `Records`, and then where the last one ends.
    RecordStarts,
    /// Each passage's text. This section is read, not mapped.
    Records,
}

const SECTIONS: usize = Section::Records as usize + 1;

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

/// The contents of a file that is yet to be written.
pub(crate) struct Contents<'a> {
    header: Header,
    sections: [(Section, &'a [u8]); SECTIONS],
}

impl<'a> Contents<'a> {
    pub fn new(summary: Summary, sections: [(Section, &'a [u8]); SECTIONS]) -> Self {
        let mut header = Header { summary, ..Header::zeroed() };
        let mut end = size_of::<Header>();
        for (section, bytes) in sections {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + bytes.len();
            header.sections[section as usize] = [start as u64, end as u64];
        }
        header.body_length = end.next_multiple_of(BLOCK) as u64;
        Self { header, sections }
    }

    pub fn write_to(&self, out: impl Write) -> io::Result<()> {
        let mut body = Checksummed { out, length: 0, checksums: Vec::new() };
        body.append(bytemuck::bytes_of(&self.header))?;
        for (_, bytes) in self.sections {
            body.pad_to(ALIGNMENT)?;
            body.append(bytes)?;
        }
        body.pad_to(BLOCK)?;
        body.out.write_all(bytemuck::cast_slice(&body.checksums))?;
        body.out.flush()
    }

    pub fn in_memory(&self) -> io::Result<SegmentFile> {
        let blocks = self.header.body_length as usize / BLOCK;
        let mut map = MmapMut::map_anon(blocks * (BLOCK + size_of::<u32>()))?;
        self.write_to(&mut map[..])?;
        Ok(SegmentFile::new(None, map.make_read_only()?, self.header))
    }
}

/// Passes bytes on, and keeps a checksum of each block of them.
struct Checksummed<W> {
    out: W,
    length: usize,
    checksums: Vec<u32>,
}

impl<W: Write> Checksummed<W> {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let unfilled = self.length.next_multiple_of(BLOCK) - self.length;
        let (head, rest) = bytes.split_at(unfilled.min(bytes.len()));
        if let Some(last) = self.checksums.last_mut() {
            let mut hasher = crc32fast::Hasher::new_with_initial(*last);
            hasher.update(head);
            *last = hasher.finalize();
        }
        self.checksums.extend(rest.chunks(BLOCK).map(crc32fast::hash));
        self.length += bytes.len();
        self.out.write_all(bytes)
    }

    fn pad_to(&mut self, multiple: usize) -> io::Result<()> {
        self.append(&[0; BLOCK][..self.length.next_multiple_of(multiple) - self.length])
    }
}

pub(crate) struct SegmentFile {
    file: Option<File>,
    bytes: Mmap,
    header: Header,
    /// A bit for each block.
    verified_blocks: Box<[AtomicU64]>,
    verified_sections: [AtomicBool; SECTIONS],
    damaged: AtomicBool,
}

impl SegmentFile {
    /// `None` if the file is missing, cut short or has a damaged header.
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        // SAFETY: a segment file is renamed into place whole and never written again.
        let bytes = unsafe { Mmap::map(&file) }.ok()?;
        let header: Header = bytemuck::pod_read_unaligned(bytes.get(..size_of::<Header>())?);
        let (blocks, rest) = (bytes.len() / (BLOCK + 4), bytes.len() % (BLOCK + 4));
        let fits = |&[start, end]: &[u64; 2]| start <= end && end <= header.body_length;
        if rest != 0
            || header.body_length != (blocks * BLOCK) as u64
            || !header.sections.iter().all(fits)
        {
            return None;
        }
        let file = Self::new(Some(file), bytes, header);
        file.verify(0..size_of::<Header>()).is_ok().then_some(file)
    }

    fn new(file: Option<File>, bytes: Mmap, header: Header) -> Self {
        let blocks = header.body_length as usize / BLOCK;
        let verified_blocks = (0..blocks.div_ceil(64)).map(|_| AtomicU64::new(0)).collect();
        let (verified_sections, damaged) = Default::default();
        Self { file, bytes, header, verified_blocks, verified_sections, damaged }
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

    pub fn all<T: Pod>(&self, section: Section) -> Result<&[T]> {
        let verified = &self.verified_sections[section as usize];
        let bytes = self.bytes_of(section);
        if !verified.load(Relaxed) {
            self.verify(bytes.clone())?;
            verified.store(true, Relaxed);
        }
        bytemuck::try_cast_slice(&self.bytes[bytes]).map_err(|_| self.damage())
    }

    #[inline]
    pub fn slice<T: Pod>(&self, section: Section, items: Range<usize>) -> Result<&[T]> {
        let bytes = self.bytes_at::<T>(section, items)?;
        self.verify(bytes.clone())?;
        bytemuck::try_cast_slice(&self.bytes[bytes]).map_err(|_| self.damage())
    }

    /// Starts loading one item into the cache.
    #[inline]
    pub fn prefetch<T>(&self, section: Section, item: usize) {
        let start = self.bytes_of(section).start + item * size_of::<T>();
        prefetch(self.bytes.get(start..start + size_of::<T>()).unwrap_or_default());
    }

    /// Copies bytes without mapping them, so that they add nothing to the process's memory. They
    /// are not verified.
    pub fn read_unverified(&self, section: Section, bytes: Range<usize>) -> Result<Vec<u8>> {
        let bytes = self.bytes_at::<u8>(section, bytes)?;
        let Some(file) = &self.file else { return Ok(self.bytes[bytes].to_vec()) };
        let (mut copy, offset) = (vec![0; bytes.len()], bytes.start as u64);
        let read = cfg_select! {
            unix => std::os::unix::fs::FileExt::read_exact_at(file, &mut copy, offset),
            _ => std::os::windows::fs::FileExt::seek_read(file, &mut copy, offset),
        };
        read.map(|_| copy).map_err(|_| self.damage())
    }

    pub fn verify_all(&self) -> Result<()> {
        (0..self.header.body_length as usize / BLOCK).try_for_each(|block| self.verify_block(block))
    }

    #[inline]
    fn bytes_of(&self, section: Section) -> Range<usize> {
        let [start, end] = self.header.sections[section as usize];
        start as usize..end as usize
    }

    #[inline]
    fn bytes_at<T>(&self, section: Section, items: Range<usize>) -> Result<Range<usize>> {
        let Range { start, end } = self.bytes_of(section);
        if items.start > items.end || items.end > (end - start) / size_of::<T>() {
            return Err(self.damage());
        }
        Ok(start + items.start * size_of::<T>()..start + items.end * size_of::<T>())
    }

    #[inline]
    fn verify(&self, bytes: Range<usize>) -> Result<()> {
        for block in bytes.start / BLOCK..bytes.end.div_ceil(BLOCK) {
            if self.verified_blocks[block / 64].load(Relaxed) >> (block % 64) & 1 == 0 {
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
        self.verified_blocks[block / 64].fetch_or(1 << (block % 64), Relaxed);
        Ok(())
    }
}
