//! Random documents, callers and queries, drawn from so few values that they often collide.

use plait::{Document, Format, Fusion, Metadata, Options, Query, Timestamp, parse_time};
use serde_json::json;

use super::model::{CONDITIONS, Viewpoint};

const WORDS: [&str; 20] = [
    "the", "of", "refund", "refunds", "invoice", "travel", "laptop", "password", "merger", "kelp",
    "manager", "approves", "within", "days", "contract", "holiday", "café", "Straße", "密码",
    "2024",
];
const IDENTIFIERS: [&str; 6] =
    ["AUTH-417", "auth417", "AUTH-471", "max_retry_count", "3.1.12", "C++"];
const TITLES: [&str; 3] = ["Travel Policy", "Refund Schedule", "Laptop Handbook"];
const PRINCIPALS: [&str; 3] = ["user:ana", "group:hr", "group:ops"];
/// Long enough to count as a copy where it stands in two documents.
const BOILERPLATE: &str = "Notwithstanding supplementary arrangements, the manager approves \
    international travel reimbursement within fourteen days, whereupon administrative \
    representatives acknowledge the corresponding invoice documentation electronically.";

pub struct Generator {
    random: fastrand::Rng,
    /// How many different document ids there are.
    ids: usize,
}

impl Generator {
    pub fn new(seed: u64, ids: usize) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), ids }
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.random.usize(..limit)
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.random.shuffle(items);
    }

    pub fn tenant(&mut self) -> Option<String> {
        self.sometimes(4, |_| "acme".to_owned())
    }

    /// A few, all different.
    pub fn some_ids(&mut self) -> Vec<String> {
        let mut ids = self.several(1, 4, Self::id);
        ids.sort();
        ids.dedup();
        ids
    }

    pub fn readers(&mut self) -> Vec<String> {
        let everyone = self.sometimes(3, |_| "*".to_owned());
        self.principals().into_iter().chain(everyone).collect()
    }

    pub fn document(&mut self) -> Document {
        let mut document = match self.below(16) {
            0 => Document { metadata: self.metadata(), ..Document::new("", " \n") },
            1..4 => Document { metadata: Self::same_metadata(), ..Document::new("", BOILERPLATE) },
            4..7 => {
                let text = "Refunds take 5 days.";
                Document { metadata: self.metadata(), ..Document::new("", text) }
            }
            _ => Document {
                title: self.sometimes(3, |it| it.pick(&TITLES).into()),
                context: self.sometimes(6, Self::sentence),
                format: self.pick(&[Format::Plain, Format::Markdown]),
                metadata: self.metadata(),
                requires: self.sometimes(3, Self::some_ids).unwrap_or_default(),
                ..Document::new("", self.several(1, 3, Self::section).join("\n\n"))
            },
        };
        (document.id, document.tenant) = (self.id(), self.tenant());
        document.allow = Some(self.readers());
        document.series = self.sometimes(3, |it| format!("series {}", it.below(it.ids / 6)));
        document.effective_from = self.sometimes(3, Self::date);
        document.effective_until = self.sometimes(8, Self::date);
        document
    }

    pub fn viewpoint(&mut self) -> Viewpoint {
        Viewpoint {
            tenant: self.tenant(),
            principals: (self.below(5) > 0).then(|| self.principals()),
            as_of: self.date(),
            conditions: self.several(0, 2, |it| it.pick(&CONDITIONS)),
        }
    }

    /// Sees much, but not all.
    pub fn wide_viewpoint(&mut self) -> Viewpoint {
        let principals = Some(PRINCIPALS.map(String::from).into());
        Viewpoint { tenant: None, principals, as_of: self.date(), conditions: Vec::new() }
    }

    pub fn query(&mut self) -> Query {
        let text = match self.below(8) {
            0 => self.pick(&IDENTIFIERS).into(),
            1 | 2 => format!("{} {}", self.pick(&WORDS), self.pick(&IDENTIFIERS)),
            _ => self.several(1, 3, |it| it.pick(&WORDS)).join(" "),
        };
        let options = Options {
            k: self.sometimes(2, |it| 1 + it.below(12)),
            offset: self.sometimes(5, |it| it.below(4)),
            depth: self.sometimes(3, |it| 1 + it.below(30)),
            window: self.sometimes(5, |it| 1 + it.below(30)),
            fusion: self.sometimes(3, |_| Fusion::Rrf),
            rerank: self.sometimes(4, |_| true),
            max_tokens: self.sometimes(4, |it| 1 + it.below(80)),
            ..Options::default()
        };
        let prefer = self.sometimes(3, |it| it.pick(&CONDITIONS).0.parse().unwrap());
        Query { options, prefer: prefer.into_iter().collect(), explain: true, ..Query::new(text) }
    }

    fn id(&mut self) -> String {
        format!("notes/doc #{}.md", self.below(self.ids))
    }

    fn principals(&mut self) -> Vec<String> {
        self.several(0, 2, |it| it.pick(&PRINCIPALS).into())
    }

    fn date(&mut self) -> Timestamp {
        parse_time(&format!("{}-01-01", 2020 + self.below(5))).unwrap()
    }

    fn same_metadata() -> Metadata {
        serde_json::from_value(json!({"tags": ["red"], "year": 2023, "reviewed": "2022-06-01"}))
            .unwrap()
    }

    fn metadata(&mut self) -> Metadata {
        let mut metadata = json!({
            "tags": self.several(1, 2, |it| it.pick(&["red", "green", "blue"])),
            "year": 2020 + self.below(4),
            "reviewed": format!("{}-06-01", 2020 + self.below(3)),
        });
        if self.below(4) > 0 {
            metadata["Region"] = self.pick(&["eu", "us"]).into();
        }
        serde_json::from_value(metadata).unwrap()
    }

    fn section(&mut self) -> String {
        let heading = self.sometimes(3, |it| format!("## {}\n\n", it.pick(&WORDS)));
        heading.unwrap_or_default() + &self.several(1, 7, Self::sentence).join(" ")
    }

    fn sentence(&mut self) -> String {
        let mut words = self.several(2, 8, |it| it.pick(&WORDS));
        words.extend(self.sometimes(10, |it| it.pick(&IDENTIFIERS)));
        let reference = self.sometimes(10, |it| format!(", see the {}", it.pick(&TITLES)));
        format!("Then {}{}.", words.join(" "), reference.unwrap_or_default())
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// Once in `times`.
    fn sometimes<T>(&mut self, times: usize, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.below(times) == 0).then(|| make(self))
    }

    fn several<T>(&mut self, least: usize, most: usize, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(least..=most)).map(|_| make(self)).collect()
    }
}
