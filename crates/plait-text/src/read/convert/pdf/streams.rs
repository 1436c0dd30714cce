//! Measures a PDF's compressed streams before the parser unpacks them, which it does into memory
//! and without a limit.

use std::io::{self, Read};

use flate2::read::ZlibDecoder;
use hayro_interpret::hayro_syntax::object::dict::keys::{IMAGE, SUBTYPE};
use hayro_interpret::hayro_syntax::object::{Name, Object, Stream};
use hayro_interpret::hayro_syntax::{Filter, Pdf};

use crate::read::convert::MAX_FILE_BYTES;
use crate::read::error::Problem;

/// Deflate packs no better than this.
const BEST_RATIO: u64 = 1032;
/// Real files pack a stream once.
const MAX_LAYERS: usize = 8;

pub(super) fn check_sizes(pdf: &Pdf) -> Result<(), Problem> {
    let streams = pdf.objects().into_iter().filter_map(Object::into_stream);
    // Pictures are never unpacked.
    streams
        .filter(|it| it.dict().get::<Name<'_>>(SUBTYPE).as_deref() != Some(IMAGE))
        .try_for_each(check)
}

fn check(stream: Stream<'_>) -> Result<(), Problem> {
    let layers = stream.filters().iter().take_while(|&&it| it == Filter::FlateDecode).count();
    if layers > MAX_LAYERS {
        return Err(Problem::TooDeep(MAX_LAYERS));
    }
    let packed = stream.raw_data();
    let mut most = packed.len() as u64;
    for depth in 1..=layers {
        most = most.saturating_mul(BEST_RATIO);
        if most > MAX_FILE_BYTES && unpacks_past_limit(&packed, depth) {
            return Err(Problem::TooLarge(MAX_FILE_BYTES));
        }
    }
    Ok(())
}

fn unpacks_past_limit(packed: &[u8], layers: usize) -> bool {
    let mut reader: Box<dyn Read> = Box::new(packed);
    for _ in 0..layers {
        reader = Box::new(ZlibDecoder::new(reader));
    }
    // A damaged stream is for the parser to make the best of.
    io::copy(&mut reader.take(MAX_FILE_BYTES + 1), &mut io::sink())
        .is_ok_and(|size| size > MAX_FILE_BYTES)
}
