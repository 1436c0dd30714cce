//! The index's files: damage, backups, dropping and format versions.

use std::fs;
use std::path::{Path, PathBuf};

use plait::{Caller, Document, FORMAT_VERSION, Index, Query};

use crate::support::{
    BagOfWords, MODES, Scratch, assert_fails, documents, explained, files, observable, readable_by,
};

const DATABASE: &str = "plait.sqlite";

/// Two segments, with enough passages that a search reads the sketches.
fn populated() -> Scratch {
    let document = |n: usize| {
        let text = format!("kelp reef{} tide{} KELP-{n}", n % 13, n % 7);
        readable_by(&[["a", "a", "a", "b"][n % 4]], Document::new(n.to_string(), text))
    };
    Scratch::in_folder(Some(BagOfWords::new()))
        .holding((0..600).map(document))
        .holding((600..620).map(document))
}

fn answers(index: &Index) -> [serde_json::Value; 4] {
    let search = |mode| index.search(&explained("kelp reef3 KELP-16", mode), &Caller::new(["a"]));
    MODES.map(|mode| observable(&search(mode).unwrap()))
}

fn segments(index: &Index) -> Vec<PathBuf> {
    files(&index.location().join("derived"))
}

/// Replaces the file, as a handle may have the old one mapped.
fn rewrite(path: &Path, edit: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    edit(&mut bytes);
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn lost_or_cut_derived_files_are_rebuilt_unasked() {
    let index = populated();
    let (expected, paths) = (answers(&index), segments(&index));
    assert_eq!(paths.len(), 2);
    let damages: [&dyn Fn(); 5] = [
        &|| fs::remove_dir_all(index.location().join("derived")).unwrap(),
        &|| rewrite(&paths[0], Vec::clear),
        &|| rewrite(&paths[1], |bytes| bytes.truncate(bytes.len() / 2)),
        &|| rewrite(&paths[0], |bytes| bytes.fill(0)),
        &|| rewrite(&paths[0], |bytes| *bytes = fs::read(&paths[1]).unwrap()),
    ];
    for damage in damages {
        damage();
        assert_eq!(answers(&index.another_handle()), expected);
        assert_eq!(index.another_handle().check().unwrap(), Default::default());
    }
}

#[test]
fn a_flipped_bit_changes_no_answer_and_check_finds_it() {
    let index = populated();
    let (expected, paths) = (answers(&index), segments(&index));
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..24 {
        rewrite(&paths[round % 2], |bytes| {
            let place = random.usize(..bytes.len());
            bytes[place] ^= 1 << random.u8(..8);
        });
        let handle = index.another_handle();
        if round % 3 == 0 {
            assert_eq!(handle.check().unwrap().rebuilt_segments, 1);
        }
        assert_eq!(answers(&handle), expected, "round {round}");
        assert!(handle.check().unwrap().problems.is_empty());
    }
}

/// A closed index of two documents, and its database.
fn closed(folder: &Path) -> PathBuf {
    let index = Index::builder(folder).model("none").create().unwrap();
    let long = "Kelp grows fast.\n\n".repeat(300);
    assert_eq!(index.add(documents([("a", "Reefs grow."), ("b", &long)])).unwrap().added, 2);
    folder.join(DATABASE)
}

/// SQLite can open a database on a read-only disk only if these files are there.
#[test]
fn a_closed_index_keeps_the_files_of_its_log_and_nothing_in_it() {
    let folder = tempfile::tempdir().unwrap();
    let database = closed(folder.path());
    assert_eq!(fs::read(database.with_extension("sqlite-wal")).unwrap(), b"");
    assert!(database.with_extension("sqlite-shm").exists());
}

#[test]
fn check_names_a_document_with_a_changed_byte_in_any_of_its_parts() {
    let vector = [i16::MAX, 0, 0, 0, 0, 0].map(i16::to_le_bytes).concat();
    for part in [b"Kelp", b"Reefs".as_slice(), b"Oceans", b"group:divers", &vector] {
        let folder = tempfile::tempdir().unwrap();
        let index = Index::builder(folder.path()).model("none").create().unwrap();
        let short = Document {
            title: Some("Oceans".into()),
            vector: Some(vec![1.0, 0.0, 0.0, 0.0, 0.0, 0.0]),
            ..readable_by(&["group:divers"], Document::new("short", "Reefs grow."))
        };
        let long = readable_by(&["*"], Document::new("long", "Kelp grows fast.\n\n".repeat(300)));
        assert_eq!(index.add([short, long]).unwrap().added, 2);
        drop(index);
        rewrite(&folder.path().join(DATABASE), |bytes| {
            let place = bytes.windows(part.len()).rposition(|it| it == part).unwrap();
            bytes[place] ^= 1;
        });
        let problems = Index::open(folder.path()).unwrap().check().unwrap().problems;
        let id = if part == b"Kelp" { "long:" } else { "short:" };
        assert!(problems.last().is_some_and(|it| it.starts_with(id)), "{problems:?}");
    }
}

#[test]
fn the_log_starts_over_once_it_is_long() {
    let index = Scratch::in_folder(None);
    for round in 0..12 {
        let series = Some("x".repeat(4 << 20));
        index.put([Document { series, ..Document::new(round.to_string(), "kelp") }]);
    }
    let log = fs::metadata(index.location().join(DATABASE).with_extension("sqlite-wal")).unwrap();
    assert!(log.len() < 32 << 20, "{} bytes", log.len());
}

#[test]
fn saving_search_settings_keeps_the_rest_of_the_file() {
    let index = Scratch::in_folder(None);
    let text = |search| format!("# Ours.\nreranker = 'mine' # fast\n\n[search]\n# Few.\n{search}");
    Index::set_config(index.location(), &text("k = 2\ndepth = 9\n")).unwrap();
    index.save_options(plait::Options { k: Some(3), ..Default::default() }).unwrap();
    assert_eq!(index.config().unwrap(), text("k = 3\n"));
}

#[test]
fn a_ruined_database_is_reported_and_can_be_dropped() {
    let folder = tempfile::tempdir().unwrap();
    rewrite(&closed(folder.path()), |bytes| bytes[..100].fill(7));
    assert_fails(Index::open(folder.path()), &["damaged", "backup"]);
    Index::destroy(folder.path()).unwrap();
    assert!(!folder.path().exists());
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (database, newer) = (closed(folder.path()), FORMAT_VERSION + 1);
    // SQLite keeps `user_version` here.
    rewrite(&database, |bytes| bytes[60..64].copy_from_slice(&newer.to_be_bytes()));
    let before = fs::read(&database).unwrap();
    let advice = [&format!("format {newer}"), "upgrade plait"];
    assert_fails(Index::open(folder.path()), &advice);
    assert_fails(Index::builder(folder.path()).model("none").create(), &advice);
    assert_eq!(fs::read(&database).unwrap(), before);
}

#[test]
fn files_that_are_not_the_index_s_own_survive_writes_compaction_and_dropping() {
    let folder = tempfile::tempdir().unwrap();
    let own = ["derived/figures/plot.svg", "derived/results.csv", "notes.md"];
    let own = own.map(|name| folder.path().join(name));
    fs::create_dir_all(own[0].parent().unwrap()).unwrap();
    own.iter().for_each(|path| fs::write(path, "mine").unwrap());
    closed(folder.path());
    Index::open(folder.path()).unwrap().compact().unwrap();
    Index::destroy(folder.path()).unwrap();
    assert_eq!(files(folder.path()), own);
}

#[test]
fn a_seeded_global_random_generator_does_not_confuse_derived_files() {
    let index = Scratch::in_folder(None);
    for (ids, text) in [(0..9, "kelp"), (9..10, "reef")] {
        fastrand::seed(7);
        index.put(ids.map(|n| Document::new(n.to_string(), text)));
    }
    assert_eq!(index.ask(&Query::new("kelp reef")).ranking.len(), 10);
    assert_eq!(segments(&index).len(), 2);
}

#[test]
fn a_copy_answers_alike_keeps_the_settings_and_overwrites_nothing() {
    let (index, folder) = (populated(), tempfile::tempdir().unwrap());
    index.save_options(plait::Options { k: Some(2), ..Default::default() }).unwrap();
    let to = folder.path().join("it's a backup");
    index.copy_to(&to).unwrap();
    let copy = Index::builder(&to).embedder(BagOfWords::new()).open().unwrap();
    assert_eq!(answers(&copy), answers(&index));
    assert_fails(index.copy_to(&to), &["already holds an index"]);
}

#[test]
fn a_copy_does_not_overwrite_other_settings() {
    let (index, to) = (Scratch::in_folder(None), tempfile::tempdir().unwrap());
    let [own, other] = [index.location(), to.path()].map(|folder| folder.join("plait.toml"));
    fs::write(&own, "[search]\nk = 2\n").unwrap();
    fs::write(&other, "[search]\nk = 3\n").unwrap();
    assert_fails(index.copy_to(to.path()), &["plait.toml", "differs"]);
    fs::copy(own, other).unwrap();
    index.copy_to(to.path()).unwrap();
}

#[test]
fn a_document_that_lies_in_two_segments_is_shown_hidden_and_superseded_whole() {
    let version = |id: &str, from, text: String| Document {
        format: plait::Format::Markdown,
        series: Some("sea".into()),
        effective_from: Some(plait::parse_time(from).unwrap()),
        ..readable_by(&["a"], Document::new(id, text))
    };
    let filler = "## x\n\nx\n\n".repeat(plait_store::SEGMENT_PASSAGES - 2);
    let split = ["one", "two", "three", "four"].map(|it| format!("## Kelp\n\n{it}\n\n")).concat();
    let index = Scratch::in_folder(None)
        .holding([version("filler", "2019-01-01", filler), version("split", "2020-01-01", split)]);
    assert_eq!(index.info().unwrap().counts.segments, 2);
    let found = |reader| index.search(&Query::new("kelp"), &Caller::new([reader])).unwrap().hits;
    let whole = found("a");
    assert_eq!((whole.len(), found("b").len()), (4, 0));

    index.put([version("later", "2021-01-01", "reef".into())]);
    assert_eq!(found("a"), []);
    index.delete(&["later"], None).unwrap();
    assert_eq!(found("a"), whole);
    index.set_access(&["split"], None, &["b".into()]).unwrap();
    assert_eq!((found("a"), found("b")), (vec![], whole));
    assert_eq!(index.check().unwrap(), Default::default());
}

#[test]
fn a_handle_never_answers_from_an_index_that_was_dropped_or_replaced() {
    let removals: [fn(&Path); 2] =
        [|folder| Index::destroy(folder).unwrap(), |folder| fs::remove_dir_all(folder).unwrap()];
    for remove in removals {
        let old = Scratch::in_folder(None).holding(documents([("a", "Reefs grow.")]));
        assert_eq!(old.ask(&Query::new("reefs")).hits.len(), 1);
        remove(old.location());
        assert_fails(old.get("a", &Caller::anonymous()), &["dropped", "open it again"]);
        closed(old.location());
        assert_fails(old.search(&Query::new("reefs"), &Caller::anonymous()), &["dropped"]);
        assert_fails(old.delete(&["a"], None), &["dropped"]);
        assert_eq!(old.another_handle().check().unwrap(), Default::default());
    }
}
