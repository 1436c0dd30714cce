//! The store's searches against exhaustive ones.

use std::collections::HashMap;

use plait::{Access, Caller, Document, Mode, Options, Query, TextAnalyzer};
use plait_core::analysis::{Analyzer, OCCURRENCE, PassageTerms, Term};

use crate::support::{Scratch, readable_by, unit};

#[test]
fn bm25_equals_the_formula_over_the_visible_passages() {
    let mut random = fastrand::Rng::with_seed(1);
    // The nth word is about n times rarer than the first.
    let mut words = |most: usize| {
        let count = random.usize(1..=most);
        let word = |_| 400f64.powf(random.f64()) as u8;
        let spell = |n: u8| format!("k{}{}p", (b'a' + n / 16) as char, (b'a' + n % 16) as char);
        (0..count).map(word).map(spell).collect::<Vec<_>>().join(" ")
    };
    let groups = [("all", 1), ("half", 2), ("few", 97)];
    let documents: Vec<Document> = (0..6_000)
        .map(|n| {
            let readers: Vec<_> = groups.iter().filter(|it| n % it.1 == 0).map(|it| it.0).collect();
            readable_by(&readers, Document::new(format!("{n:04}"), words(40)))
        })
        .collect();
    let index = Scratch::without_model();
    for part in [0..4_500, 4_500..5_700, 5_700..6_000] {
        index.put(documents[part].to_vec());
    }

    for (group, step) in groups {
        let visible: Vec<_> = documents.iter().step_by(step).map(Counted::new).collect();
        for _ in 0..15 {
            let query = Query::new(words(8)).mode(Mode::Lexical);
            let expected = exhaustive_bm25(&visible, &query.text);
            let found = index.search(&query, &Caller::new([group])).unwrap().ranking;
            let mut best: Vec<f64> = expected.values().copied().collect();
            best.sort_by(|a, b| b.total_cmp(a));
            assert_eq!(found.len(), best.len().min(100), "{query:?}");
            for (found, best) in found.iter().zip(best) {
                let own = expected[found.item.document.as_str()];
                assert!((found.score - own).abs() < 1e-5 * own, "{found:?} should score {own}");
                assert!((own - best).abs() < 1e-5 * own, "{found:?} stands where {best} should");
            }
            assert!(found.is_sorted_by(|a, b| a.cmp_best_first(b).is_le()));

            // The shallower a search, the more postings it skips. At the greatest depth, none.
            let to_depth = |depth| {
                let options = Options { depth: Some(depth), ..query.options };
                let query = Query { options, ..query.clone() }.k(1);
                index.search(&query, &Caller::new([group])).unwrap().ranking
            };
            let whole = to_depth(10_000);
            for depth in [1, 3, 20, 100] {
                assert_eq!(to_depth(depth), whole[..depth.min(whole.len())], "{query:?}");
            }
        }
    }
}

struct Counted<'a> {
    id: &'a str,
    frequencies: HashMap<Term, f64>,
    length: f64,
}

impl<'a> Counted<'a> {
    fn new(document: &'a Document) -> Self {
        let (mut terms, mut frequencies) = (PassageTerms::default(), HashMap::new());
        TextAnalyzer.passage(document.searched("", &document.text), &mut terms);
        for (term, strength) in terms.occurrences {
            *frequencies.entry(term).or_default() += f64::from(strength) / f64::from(OCCURRENCE);
        }
        Self { id: &document.id, frequencies, length: terms.length.into() }
    }
}

fn exhaustive_bm25<'a>(passages: &[Counted<'a>], query: &str) -> HashMap<&'a str, f64> {
    let (k1, b, count) = (1.2, 0.75, passages.len() as f64);
    let average = passages.iter().map(|passage| passage.length).sum::<f64>() / count;
    let mut scores = HashMap::new();
    for term in TextAnalyzer.query(query).terms {
        let frequency =
            |it: &Counted| term.forms.iter().find_map(|f| it.frequencies.get(f)).copied();
        let holders: Vec<_> = passages.iter().filter_map(|it| Some((it, frequency(it)?))).collect();
        let held = holders.len() as f64;
        let idf = (1.0 + (count - held + 0.5) / (held + 0.5)).ln();
        for (passage, tf) in holders {
            let norm = k1 * (1.0 - b + b * passage.length / average);
            *scores.entry(passage.id).or_default() +=
                f64::from(term.weight) * idf * tf * (k1 + 1.0) / (tf + norm);
        }
    }
    scores
}

#[test]
fn dense_search_of_unstructured_vectors_matches_an_exact_scan() {
    let mut space = Space { random: fastrand::Rng::with_seed(2), dimension: 100 };
    let vectors: Vec<_> = (0..3_000).map(|_| space.direction()).collect();
    let queries: Vec<_> = (0..50).map(|_| space.direction()).collect();
    let groups = [("all".to_owned(), (0..vectors.len()).collect())];
    assert_recall(&vectors, &groups, &queries);
}

/// Like a real model's, these vectors share one direction, and crowd around topics.
#[test]
fn dense_recall_holds_however_little_is_visible() {
    const PASSAGES: usize = 70_000;
    let mut space = Space { random: fastrand::Rng::with_seed(3), dimension: 64 };
    let common = space.direction();
    let topics: Vec<_> = (0..40).map(|_| space.near(&common, 0.5)).collect();
    let vectors: Vec<_> = (0..PASSAGES).map(|n| space.near(&topics[n % 40], 0.3)).collect();
    let queries: Vec<_> = (0..20).map(|_| space.near(&topics[0], 0.3)).collect();

    let mut scattered: Vec<usize> = (0..PASSAGES).collect();
    space.random.shuffle(&mut scattered);
    let mut farthest = by_similarity(&vectors, &scattered, &topics[0]);
    farthest.reverse();
    let mut groups = Vec::new();
    for count in
        [PASSAGES / 2, PASSAGES / 20, PASSAGES / 100, PASSAGES / 1_000, 12, PASSAGES / 10_000]
    {
        groups.push((format!("{count} scattered"), scattered[..count].to_vec()));
        groups.push((format!("{count} farthest"), farthest[..count].to_vec()));
    }
    assert_recall(&vectors, &groups, &queries);
}

/// Each group is a principal and the vectors that it may see.
fn assert_recall(vectors: &[Vec<f32>], groups: &[(String, Vec<usize>)], queries: &[Vec<f32>]) {
    let mut readers = vec![Vec::new(); vectors.len()];
    for (group, members) in groups {
        members.iter().for_each(|&member| readers[member].push(group.as_str()));
    }
    let documents =
        vectors.iter().zip(readers).enumerate().map(|(n, (vector, readers))| Document {
            vector: Some(vector.clone()),
            ..readable_by(&readers, Document::new(n.to_string(), "x"))
        });
    let index = Scratch::new(|it| it.model("none").access(Access::Restricted)).holding(documents);

    for (group, members) in groups {
        let (wanted, mut recalled) = (members.len().min(10), 0);
        for vector in queries {
            let options = Options { depth: Some(10), ..Options::default() };
            let query = Query { vector: Some(vector.clone()), options, ..Query::default() };
            let query = query.mode(Mode::Dense).k(10);
            let hits = index.search(&query, &Caller::new([group])).unwrap().hits;
            assert_eq!(hits.len(), wanted, "{group}");
            let exact = &by_similarity(vectors, members, vector)[..wanted];
            for hit in hits {
                let number: usize = hit.document.parse().unwrap();
                assert!(members.contains(&number), "{group} must not see {number}");
                assert!((hit.score - f64::from(dot(vector, &vectors[number]))).abs() < 1e-4);
                recalled += usize::from(exact.contains(&number));
            }
        }
        let recall = recalled as f64 / (wanted * queries.len()) as f64;
        println!("{group}: recall {recall}");
        assert!(recall >= 0.99, "{group}: recall {recall}");
    }
}

/// `members`, the nearest to `query` first.
fn by_similarity(vectors: &[Vec<f32>], members: &[usize], query: &[f32]) -> Vec<usize> {
    let mut scored: Vec<_> = members.iter().map(|&n| (dot(query, &vectors[n]), n)).collect();
    scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, n)| n).collect()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

struct Space {
    random: fastrand::Rng,
    dimension: usize,
}

impl Space {
    fn direction(&mut self) -> Vec<f32> {
        unit((0..self.dimension).map(|_| self.random.f32() - 0.5).collect())
    }

    fn near(&mut self, centre: &[f32], distance: f32) -> Vec<f32> {
        unit(centre.iter().zip(self.direction()).map(|(c, step)| c + distance * step).collect())
    }
}
