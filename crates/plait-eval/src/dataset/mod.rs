//! Reading judged questions: BEIR folders, TREC files and question files.

mod qrels;
mod questions;
mod record;

use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::question::Question;
use crate::source::Source;
use crate::{Error, FileHash, Problem, Result};
use record::Unknown;

/// What to read of a data set.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Judgments that stand in a file of their own.
    pub qrels: Option<PathBuf>,
    /// Which file of a BEIR folder's `qrels` to use, if not `test`.
    pub split: Option<String>,
    /// Keep only this many questions, drawn at random.
    pub sample: Option<usize>,
    /// Decides the draw.
    pub seed: u64,
}

/// Judged questions.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The path that it was read from.
    pub name: String,
    /// The questions that can be judged, in their file's order.
    pub questions: Vec<Question>,
    /// How many others were left out, because nothing says what a right answer is.
    pub unjudged: usize,
    /// Whether the questions have texts. Judgments alone can score a run, but not a search.
    has_texts: bool,
    /// A BEIR folder's documents.
    pub corpus: Option<PathBuf>,
    /// Every file that it consists of.
    pub files: Vec<FileHash>,
    /// What was read.
    pub selection: Selection,
    /// What looks wrong, but does not stop an evaluation.
    pub warnings: Vec<String>,
}

impl Dataset {
    /// Reads a BEIR folder, a file of questions (TOML, JSON Lines, or `id<tab>text` lines beside
    /// [`Selection::qrels`]), or a qrels file alone.
    pub fn read(path: &Path, selection: &Selection) -> Result<Self> {
        let mut dataset = Self {
            name: path.display().to_string(),
            questions: Vec::new(),
            unjudged: 0,
            has_texts: true,
            corpus: None,
            files: Vec::new(),
            selection: selection.clone(),
            warnings: Vec::new(),
        };
        let qrels =
            if path.is_dir() { dataset.read_beir(path)? } else { dataset.read_file(path)? };
        dataset.judge_by(qrels.as_deref())?;
        dataset.drop_unjudged(qrels.is_some())?;
        dataset.draw_sample()?;
        Ok(dataset)
    }

    /// Changes when a question, its caller or its judgments do, but not with the files' layout.
    pub fn fingerprint(&self) -> String {
        let mut questions: Vec<_> = self.questions.iter().collect();
        questions.sort_unstable_by_key(|question| &question.id);
        let json = serde_json::to_vec(&questions).expect("questions are plain data");
        blake3::hash(&json).to_string()
    }

    /// Refuses judgments that came without their questions.
    pub fn check_searchable(&self) -> Result<()> {
        if self.has_texts {
            return Ok(());
        }
        Err(Error::Invalid(format!(
            "{} holds judgments but no questions; score a run against it with --run, or give the \
             questions' file and name this one with --qrels",
            self.name
        )))
    }

    fn open(&mut self, path: &Path) -> Result<Source> {
        let source = Source::read(path)?;
        self.files.push(source.hash.clone());
        Ok(source)
    }

    /// Reads the questions, and says where their judgments are.
    fn read_file(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        if self.selection.split.is_some() {
            return Err(Error::Invalid(format!(
                "{} is not a BEIR folder, so it has no splits; leave out --split",
                self.name
            )));
        }
        let qrels = self.selection.qrels.clone();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        self.questions = match extension.to_str() {
            Some("toml") => questions::from_toml(&self.open(path)?)?,
            Some("jsonl" | "ndjson" | "json") => {
                let unknown = if qrels.is_some() { Unknown::Ignore } else { Unknown::Refuse };
                questions::from_json(&self.open(path)?, unknown)?
            }
            _ if qrels.is_some() => questions::from_topics(&self.open(path)?)?,
            _ => {
                self.has_texts = false;
                return Ok(Some(path.to_owned()));
            }
        };
        Ok(qrels)
    }

    fn read_beir(&mut self, folder: &Path) -> Result<Option<PathBuf>> {
        let queries = folder.join("queries.jsonl");
        if !queries.is_file() {
            return Err(Error::Invalid(format!(
                "{} holds no queries.jsonl, so it is not a BEIR folder; give one, or a file of \
                 questions",
                self.name
            )));
        }
        self.questions = questions::from_json(&self.open(&queries)?, Unknown::Ignore)?;
        let corpora = ["corpus.jsonl", "documents.jsonl"].map(|name| folder.join(name));
        self.corpus = corpora.into_iter().find(|path| path.is_file());
        self.files.extend(self.corpus.as_deref().map(FileHash::of).transpose()?);

        let Selection { qrels, split, .. } = &self.selection;
        let splits = folder.join("qrels");
        if qrels.is_some() || (split.is_none() && !splits.exists()) {
            return Ok(qrels.clone());
        }
        let wanted = splits.join(format!("{}.tsv", split.as_deref().unwrap_or("test")));
        if wanted.is_file() {
            return Ok(Some(wanted));
        }
        let files = splits.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<_> =
            files.filter_map(|file| Some(file.path().file_stem()?.to_str()?.to_owned())).collect();
        names.sort();
        Err(Error::Invalid(format!(
            "there is no {}; choose one of the splits {names:?} with --split",
            wanted.display()
        )))
    }

    /// Hands each judgment in the file `qrels` to its question.
    fn judge_by(&mut self, qrels: Option<&Path>) -> Result<()> {
        let rows = qrels.map(|path| qrels::read(&self.open(path)?)).transpose();
        let rows = rows.map_err(|error| match error {
            // Only its extension said that the file holds judgments.
            Error::Line(Problem { place, message }) if !self.has_texts => {
                place.problem(format!("{message} (questions go in a .toml or .jsonl file)")).into()
            }
            other => other,
        })?;
        let mut positions = self.positions()?;
        for (id, judgment) in rows.into_iter().flatten() {
            let at = match positions.entry(id) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(unknown) if self.has_texts => {
                    let message = format!(
                        "the question {:?} is judged here, but is not in {}; add it there, or \
                         remove its judgments",
                        unknown.key(),
                        self.files[0].path
                    );
                    return Err(judgment.place.problem(message).into());
                }
                Entry::Vacant(new) => {
                    let place = judgment.place.clone();
                    self.questions.push(Question::new(new.key().clone(), String::new(), place));
                    *new.insert(self.questions.len() - 1)
                }
            };
            self.questions[at].judgments.push(judgment);
        }
        self.questions.iter().try_for_each(check_judgments)
    }

    fn positions(&self) -> Result<FxHashMap<String, usize>> {
        let mut positions = FxHashMap::default();
        for (at, Question { id, place, .. }) in self.questions.iter().enumerate() {
            if let Some(first) = positions.insert(id.clone(), at) {
                let line = self.questions[first].place.line;
                let message = format!("the id {id:?} is also on line {line}; make each id unique");
                return Err(place.problem(message).into());
            }
        }
        Ok(positions)
    }

    /// A file of judgments picks its questions. Without one, a reference answer is enough.
    fn drop_unjudged(&mut self, has_qrels: bool) -> Result<()> {
        let is_unjudged = |q: &mut Question| {
            let is_judged = !q.judgments.is_empty() || !q.forbidden.is_empty() || q.unanswerable;
            !is_judged && (has_qrels || q.answers.is_empty())
        };
        let dropped: Vec<_> = self.questions.extract_if(.., is_unjudged).collect();
        if self.questions.is_empty() {
            return Err(Error::Invalid(format!(
                "{} holds no judged question; give the questions `relevant` documents, or name \
                 their judgments with --qrels",
                self.name
            )));
        }
        self.unjudged = dropped.len();
        self.warnings.extend(dropped.first().map(|Question { id, place, .. }| {
            let count = dropped.len();
            format!("{place}: {id:?} has no judgments and is left out ({count} in all)")
        }));
        Ok(())
    }

    fn draw_sample(&mut self) -> Result<()> {
        let Selection { sample: Some(size), seed, .. } = self.selection else { return Ok(()) };
        if size == 0 {
            return Err(Error::Invalid("the sample is empty; give a size of 1 or more".into()));
        }
        let mut lots: Vec<_> = self.questions.iter().map(|question| question.lot(seed)).collect();
        lots.sort_unstable();
        if let Some(&first_out) = lots.get(size) {
            self.questions.retain(|question| question.lot(seed) < first_out);
        }
        Ok(())
    }
}

/// Refuses judgments that repeat or contradict each other.
fn check_judgments(question: &Question) -> Result<()> {
    let mut lines = FxHashMap::default();
    for judgment in &question.judgments {
        let document = &judgment.document;
        let conflict =
            if let Some(line) = lines.insert((document, &judgment.part), judgment.place.line) {
                format!("was already judged on line {line}; keep one judgment")
            } else if judgment.is_relevant() && question.unanswerable {
                "is relevant, but the question is marked unanswerable; remove one of the two".into()
            } else if judgment.is_relevant() && question.forbidden.contains(document) {
                "is both relevant and forbidden; remove one of the two".into()
            } else {
                continue;
            };
        let message = format!("for the question {:?}, {document:?} {conflict}", question.id);
        return Err(judgment.place.problem(message).into());
    }
    Ok(())
}
