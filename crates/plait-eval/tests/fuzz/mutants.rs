//! Makes inputs that are nearly right, since those get furthest into a parser.

use std::path::Path;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Syntax of every format, numbers at their limits, and characters that change length when folded.
const PIECES: &str = "\n¦\r¦\r\n¦\n\n¦\t¦ ¦\"¦'¦`¦```¦\\¦,¦;¦|¦:¦=¦<¦>¦!¦[¦]¦{¦}¦(¦)¦#¦-¦---¦_¦.¦...¦/¦+¦%¦&¦\
    *¦0¦-1¦1e999¦NaN¦2147483647¦-2147483648¦4294967296¦18446744073709551615¦9999-12-31¦null¦\0¦\
    \u{feff}¦\u{a0}¦\u{85}¦\u{2028}¦\u{ad}¦\u{301}¦İ¦ß¦ﬁ¦ﷺ¦ǅ¦密码¦。¦【¦】¦“¦”¦’¦ป่า¦ﾊﾟ¦كِ¦１¦½¦–¦🙂";

#[derive(Clone, Debug)]
enum Edit {
    Insert(&'static str),
    Overwrite(u8),
    Remove(usize),
    /// This many bytes from another place.
    Copy(Index, usize),
    Truncate,
}

/// One of `seeds` after a few edits.
pub fn bytes(seeds: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    let edit = prop_oneof![
        12 => select(PIECES.split('¦').collect::<Vec<_>>()).prop_map(Edit::Insert),
        1 => any::<u8>().prop_map(Edit::Overwrite),
        6 => (1..12_usize).prop_map(Edit::Remove),
        6 => (any::<Index>(), 1..40_usize).prop_map(|(from, length)| Edit::Copy(from, length)),
        1 => Just(Edit::Truncate),
    ];
    let edits = prop::collection::vec((any::<Index>(), edit), 0..7);
    (select(seeds), edits).prop_map(|(seed, edits)| {
        let mut bytes = seed.as_bytes().to_vec();
        for (place, edit) in edits {
            let (removed, added) = match edit {
                Edit::Insert(piece) => (0, piece.into()),
                Edit::Overwrite(byte) => (1, vec![byte]),
                Edit::Remove(length) => (length, Vec::new()),
                Edit::Copy(from, length) => {
                    (0, seed.bytes().skip(from.index(seed.len())).take(length).collect())
                }
                Edit::Truncate => (bytes.len(), Vec::new()),
            };
            let at = place.index(bytes.len() + 1);
            bytes.splice(at..bytes.len().min(at + removed), added);
        }
        bytes
    })
}

pub fn text(seeds: &'static [&'static str]) -> impl Strategy<Value = String> {
    bytes(seeds).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

pub fn with_file<T>(name: &str, bytes: &[u8], read: impl FnOnce(&Path) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(&path)
}

pub fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 300, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}
