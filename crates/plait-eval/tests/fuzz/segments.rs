//! Derived index files. Checksums catch any damage, so they are also forged, to reach the reader
//! behind them. A forged score cannot be told from a true one, but it must cause no panic and
//! release no text that the caller may not read.

use std::fs;
use std::path::Path;

use plait::{Caller, Document, Hit, Index, Options, Query, parse_time};
use proptest::prelude::*;
use serde_json::json;

use crate::mutants::config;

const BLOCK: usize = 4096;
/// The header is no longer than this.
const HEADER: usize = 384;

fn vector(n: usize) -> Option<Vec<f32>> {
    Some((1..=8).map(|feature| (((n + 1) * feature) as f32).sin()).collect())
}

fn document(n: usize) -> Document {
    let reader = ["secret", "a", "a", "a"][n % 4];
    Document {
        allow: Some(vec![reader.into()]),
        metadata: [("n".into(), json!(n % 9))].into(),
        effective_until: parse_time(if n % 9 == 1 { "2021-01-01" } else { "9000-01-01" }).ok(),
        requires: vec![(n / 2).to_string()],
        vector: vector(n),
        ..Document::new(n.to_string(), format!("kelp reef{} KELP-{n} {reader}", n % 5))
    }
}

fn hits(folder: &Path) -> plait::Result<Vec<Hit>> {
    let index = Index::open(folder)?;
    let mut hits = Vec::new();
    for filter in ["n>2", "n!=2"] {
        let filters = vec![filter.parse()?];
        let query = Query { vector: vector(5), filters, ..Query::new("kelp reef0 secret KELP-5") };
        hits.extend(index.search(&query, &Caller::new(["a"]))?.hits);
    }
    // A set in which nothing is hidden takes other paths, and a shallow search reads the sketches.
    let options = Options { depth: Some(10), ..Options::default() };
    let as_of = parse_time("2020-01-12").ok();
    let query = Query { vector: vector(5), as_of, options, ..Query::new("kelp reef0 KELP-5") };
    index.search(&query, &Caller::admin())?;
    Ok(hits)
}

/// Most of a file is vectors and text, so the places are taken near the offsets that its header names.
fn damage(file: &mut [u8], edits: &[(prop::sample::Index, usize, u8)]) {
    let words = file[..HEADER].as_chunks().0.iter().map(|&word| u64::from_le_bytes(word) as usize);
    let anchors: Vec<_> = words.filter(|&at| at < file.len()).chain([0]).collect();
    for (anchor, distance, byte) in edits {
        file[(anchor.get(&anchors) + distance) % file.len()] = *byte;
    }
}

fn forge_checksums(file: &mut [u8]) {
    let (body, checksums) = file.split_at_mut(file.len() / (BLOCK + 4) * BLOCK);
    for (block, checksum) in body.chunks(BLOCK).zip(checksums.as_chunks_mut().0) {
        *checksum = crc32fast::hash(block).to_le_bytes();
    }
}

#[test]
fn damage_changes_no_hit_and_a_forgery_releases_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let index = Index::builder(&folder).model("none").create().unwrap();
    assert!(index.add((0..300).map(document)).unwrap().skipped.is_empty());
    drop(index);
    let path = folder.path().join("derived").read_dir().unwrap().next().unwrap().unwrap().path();
    let (sound, expected) = (fs::read(&path).unwrap(), hits(folder.path()).unwrap());
    let mut forged = sound.clone();
    forge_checksums(&mut forged);
    assert!(forged == sound && !expected.is_empty());

    let byte = prop_oneof![Just(0), Just(0xff), any::<u8>()];
    let edit = (any::<prop::sample::Index>(), prop_oneof![0..HEADER, 0..BLOCK], byte);
    proptest!(config(), |(edits in prop::collection::vec(edit, 1..12), forge in prop::bool::weighted(0.9))| {
        let mut file = sound.clone();
        damage(&mut file, &edits);
        if forge {
            forge_checksums(&mut file);
        }
        fs::write(&path, file).unwrap();
        match hits(folder.path()) {
            Ok(hits) if forge => prop_assert!(hits.iter().all(|hit| !hit.text.contains("secret"))),
            Err(_) if forge => {}
            hits => prop_assert_eq!(&hits.unwrap(), &expected),
        }
    });
}
