//! Files and indexes in a temporary folder.

use std::path::PathBuf;

use plait::Index;
use plait_core::document::Document;
use plait_eval::trec::Run;
use plait_eval::{Dataset, Plan, Report, Selection, evaluate};
use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        path
    }

    pub fn dataset(&self, name: &str, content: impl AsRef<[u8]>) -> plait_eval::Result<Dataset> {
        Dataset::read(&self.write(name, content), &Selection::default())
    }

    pub fn questions(&self, records: impl IntoIterator<Item = Value>) -> Dataset {
        let lines: String = records.into_iter().map(|record| format!("{record}\n")).collect();
        self.dataset("questions.jsonl", lines).unwrap()
    }

    pub fn run(&self, name: &str, content: &str) -> Run {
        Run::read(&self.write(name, content)).unwrap()
    }

    /// An index without a model: the documents' own vectors make its dense branch.
    pub fn index(&self, documents: impl IntoIterator<Item = Document>) -> Index {
        let index = Index::builder(self.path("index")).model("none").create().unwrap();
        assert_eq!(index.add(documents).unwrap().skipped, [""; 0]);
        index
    }
}

/// The unit vector that is `degrees` away from the first axis.
pub fn direction(degrees: f32) -> Vec<f32> {
    vec![degrees.to_radians().cos(), degrees.to_radians().sin()]
}

pub fn document(id: &str, text: &str, degrees: f32) -> Document {
    Document { vector: Some(direction(degrees)), ..Document::new(id, text) }
}

pub fn search<'a>(dataset: &'a Dataset, index: &Index, plan: &Plan) -> Report<'a> {
    evaluate(dataset, Some(index), plan, &|_| {}).unwrap()
}

/// The mean of the metric `name` for the variant at `position`.
pub fn mean(report: &Report, position: usize, name: &str) -> f64 {
    report.variants[position].overall.metrics[&name.parse().unwrap()]
}

/// A word of its own for each number, which is not shaped like an identifier.
pub fn word(number: usize) -> String {
    let syllables = ["ba", "do", "fu", "ko", "lu", "mo", "na", "po", "ru", "zo"];
    format!("{number:03}").bytes().map(|digit| syllables[usize::from(digit - b'0')]).collect()
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 5e-5, "{actual} is not {expected}");
}

#[track_caller]
pub fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message:?} lacks one of {parts:?}");
}
