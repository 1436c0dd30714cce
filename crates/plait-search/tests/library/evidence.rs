//! The rules that make evidence complete, fit a budget, or call it absent.

use plait::{
    AddOptions, Because, Caller, ChunkOptions, Document, Index, LeftOut, LocalReranker, Loss, Mode,
    Options, Outcome, Query, Stage, parse_time,
};
use serde_json::json;

use crate::support::{
    Scratch, documents, explained, hit_documents, locations, minilm, observable, passed_on,
    readable_by,
};

fn requiring(required: &[&str], document: Document) -> Document {
    Document { requires: required.iter().map(|&id| id.into()).collect(), ..document }
}

fn titled(id: &str, title: &str, text: &str) -> Document {
    Document { title: Some(title.into()), ..Document::new(id, text) }
}

fn tagged(key: &str, value: &str, document: Document) -> Document {
    Document { metadata: [(key.to_owned(), json!(value))].into(), ..document }
}

fn within(tokens: usize, query: Query) -> Query {
    Query { options: Options { max_tokens: Some(tokens), ..query.options }, ..query }
}

fn returns() -> [Document; 4] {
    [
        requiring(&["sale"], Document::new("rule", "return return goods within thirty days")),
        requiring(&["gifts", "rule"], Document::new("sale", "discounted items are final")),
        Document::new("gifts", "vouchers never expire"),
        Document::new("label", "print a return label at home today please"),
    ]
}

#[test]
fn required_documents_follow_their_hit_even_in_a_cycle() {
    let response = Scratch::without_model().holding(returns()).ask(&Query::new("return"));
    assert_eq!(hit_documents(&response), ["rule", "sale", "gifts", "label"]);
    assert_eq!(
        response.hits[1].because,
        Some(Because::Required { by: response.hits[0].id.clone() })
    );
    assert_eq!(response.left_out, []);
}

#[test]
fn a_companion_that_k_cuts_off_is_reported() {
    let response = Scratch::without_model().holding(returns()).ask(&Query::new("return").k(1));
    let required_by = response.hits[0].id.clone();
    assert_eq!(
        response.left_out,
        [LeftOut { document: "sale".into(), required_by, why: Loss::BelowK }]
    );
}

#[test]
fn a_companion_that_is_hidden_expired_or_filtered_is_like_an_unknown_one() {
    let open = |document| readable_by(&["*"], document);
    let rule = || open(requiring(&["sale"], Document::new("rule", "return goods")));
    let sale = || open(Document::new("sale", "discounted items are final"));
    let query =
        Query { filters: vec!["region!=us".parse().unwrap()], ..explained("return", Mode::Auto) };
    let ask = |index: Scratch| observable(&index.search(&query, &Caller::new(["user:a"])).unwrap());

    let without = ask(Scratch::without_model().holding([rule()]));
    assert_ne!(ask(Scratch::without_model().holding([rule(), sale()])), without);
    let expired = Document { effective_until: parse_time("2001-01-01").ok(), ..sale() };
    for sale in [readable_by(&["user:b"], sale()), expired, tagged("region", "us", sale())] {
        assert_eq!(ask(Scratch::without_model().holding([rule(), sale])), without);
    }
}

#[test]
fn a_budget_keeps_a_hit_and_its_companion_together() {
    let index = Scratch::bag_of_words().holding([
        Document::new("first", "return return return"),
        requiring(&["sale"], Document::new("rule", "return return goods")),
        Document::new("sale", "discounted items are final"),
        Document::new("label", "print return labels"),
    ]);
    let ask = |tokens| index.ask(&within(tokens, explained("return", Mode::Lexical)));
    assert_eq!(hit_documents(&ask(13)), ["first", "rule", "sale", "label"]);
    assert_eq!(hit_documents(&ask(12)), ["first", "rule", "sale"]);
    assert_eq!(hit_documents(&ask(9)), ["first", "label"]);
}

#[test]
fn a_first_hit_whose_companion_cannot_fit_says_so() {
    let index = Scratch::bag_of_words().holding(returns());
    let response = index.ask(&within(7, Query::new("return").mode(Mode::Lexical)));
    assert_eq!(hit_documents(&response), ["rule"]);
    assert_eq!(
        (&*response.left_out[0].document, response.left_out[0].why),
        ("sale", Loss::OverBudget)
    );
}

#[test]
fn a_budget_below_the_best_hit_shortens_it_and_keeps_its_range_true() {
    let index =
        Scratch::bag_of_words().holding(documents([("a", "café one\ntwo three\nfour five")]));
    let response = index.ask(&within(3, Query::new("café")));
    let hit = &response.hits[0];
    assert_eq!((&*hit.text, hit.start, hit.end, hit.lines), ("café one\ntwo", 0, 12, [1, 2]));
    assert!(response.warnings[0].contains("shortened"));
}

#[test]
fn overlapping_passages_become_one_hit_with_an_exact_range() {
    let sentence = |n| format!("Sätze number {n} {}.", if n / 6 == 2 { "kelp" } else { "sand" });
    let text = (0..30).map(sentence).collect::<Vec<_>>().join(" ");
    let index = Scratch::bag_of_words();
    let chunking = Some(ChunkOptions { tokens: 24, overlap: 8 });
    let options = AddOptions { chunking, ..AddOptions::default() };
    assert!(index.add_with([Document::new("a", &*text)], &options).unwrap().passages > 4);

    let response = index.ask(&Query::new("kelp").mode(Mode::Lexical));
    let [hit] = &response.hits[..] else { panic!("{:#?}", response.hits) };
    assert!(!hit.merged.is_empty());
    let cut: String = text.chars().take(hit.end as usize).skip(hit.start as usize).collect();
    assert_eq!((&hit.text, hit.text.matches("kelp").count()), (&cut, 6));
}

#[test]
fn copies_are_folded_with_their_sources_unless_their_metadata_differs() {
    let text = "Refunds reach the original card after inspection. ".repeat(5);
    let index = Scratch::without_model().holding([
        Document::new("a", &*text),
        Document::new("b", &*text),
        tagged("region", "us", Document::new("c", &*text)),
    ]);
    let response = index.ask(&Query::new("refunds"));
    assert_eq!(hit_documents(&response), ["a", "c"]);
    assert_eq!(response.hits[0].duplicates[0].document, "b");
    let ranked: Vec<_> = response.documents().map(|best| best.item.document.as_str()).collect();
    assert_eq!(ranked, ["a", "b", "c"]);
}

#[test]
fn a_passage_brings_in_the_document_that_it_names() {
    let named = [
        ("Lanternfall is directed by Northwind Studio.", "Northwind Studio"),
        ("Lanternfall is directed [here](../makers/north-wind.md).", "north-wind.md"),
        ("Lanternfall is directed under permit QX-4410.", "QX-4410"),
    ];
    for (text, name) in named {
        let index = Scratch::without_model().holding([
            Document::new("film", text),
            titled("makers/north-wind.md", "Northwind Studio (company)", "Founded 1987, QX-4410."),
            titled("other", "Southwind Studio", "Founded 1990."),
        ]);
        let response = index.ask(&Query::new("who directed Lanternfall"));
        assert_eq!(hit_documents(&response), ["film", "makers/north-wind.md"], "{name}");
        let by = response.hits[0].id.clone();
        assert_eq!(response.hits[1].because, Some(Because::Named { by, name: name.into() }));
        let plain = index.ask(&Query::new("who directed Lanternfall").mode(Mode::Lexical));
        assert_eq!(hit_documents(&plain), ["film"]);
    }
}

#[test]
fn a_preference_reorders_only_passages_that_say_nearly_the_same() {
    let index = Scratch::without_model().holding([
        tagged("os", "linux", Document::new("linux", "To install the agent, run the setup file.")),
        tagged(
            "os",
            "mac",
            Document::new("mac", "To install the agent, run the setup file twice."),
        ),
        tagged(
            "os",
            "mac",
            Document::new("fonts", "Fonts are copied when you install or upgrade."),
        ),
        Document::new("steps", "Agent install."),
    ]);
    let query = Query::new("install agent");
    assert_eq!(hit_documents(&index.ask(&query)), ["steps", "linux", "mac", "fonts"]);
    let response = index.ask(&Query { prefer: vec!["os=mac".parse().unwrap()], ..query });
    assert_eq!(hit_documents(&response), ["steps", "mac", "linux", "fonts"]);
    assert_eq!(
        response.hits[1].because,
        Some(Because::Preferred { over: response.hits[2].id.clone() })
    );
}

fn routers() -> Scratch {
    Scratch::embedded_by(minilm()).holding(documents([
        ("reset", "Hold the button on the back for ten seconds to restore factory settings."),
        ("wifi", "Change the wireless password on the router's admin page."),
        ("lights", "A blinking amber light means that the router cannot reach the internet."),
        ("warranty", "The warranty covers the device for two years, but not a lasagne spill."),
    ]))
}

#[test]
fn an_unrelated_question_gets_near_misses_and_no_hits() {
    let index = routers();
    let response = index.ask(&Query::new("which grapes grow best in a cold climate"));
    assert_eq!((response.outcome, response.hits.len()), (Outcome::NoEvidence, 0));
    assert_eq!(response.near_misses.len(), 4);

    let options = Options { min_confidence: Some(0.0), ..Options::default() };
    let lenient =
        index.ask(&Query { options, ..Query::new("which grapes grow best in a cold climate") });
    assert_eq!(lenient.hits, response.near_misses);
}

#[test]
fn a_paraphrase_needs_no_shared_word_with_or_without_the_reranker() {
    let reranker = LocalReranker::load_from(plait::DEFAULT_RERANKER, &locations()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let index = Index::builder(&folder).embedder(minilm()).reranker(std::sync::Arc::new(reranker));
    let index = index.create().unwrap();
    let leave = ("leave", "Parental leave lasts sixteen weeks.");
    let added = index.add(documents([leave, ("pay", "Salaries arrive on the last working day.")]));
    assert!(added.unwrap().skipped.is_empty());
    for rerank in [false, true] {
        let options = Options { rerank: Some(rerank), ..Options::default() };
        let ask = |text| index.search(&Query { options, ..Query::new(text) }, &Caller::anonymous());
        assert_eq!(hit_documents(&ask("time off for a new baby").unwrap()).first(), Some(&"leave"));
        assert_eq!(ask("how do volcanoes form").unwrap().outcome, Outcome::NoEvidence);
    }
}

#[test]
fn a_passage_with_every_word_is_evidence_at_any_threshold() {
    let options = Options { min_confidence: Some(1.0), ..Options::default() };
    let index = routers();
    assert_eq!(index.ask(&Query { options, ..Query::new("lasagne") }).outcome, Outcome::Evidence);
    assert_eq!(
        index.ask(&Query { options, ..Query::new("lasagne recipe") }).outcome,
        Outcome::NoEvidence
    );
}

#[test]
fn bm25_loses_weight_when_no_passage_holds_much_of_the_query() {
    let index = routers();
    let weight = |text| index.ask(&Query::new(text)).settings.fusion.weights.lexical;
    let paraphrase = "my modem keeps flashing orange and websites stopped loading, two days now";
    assert!(weight(paraphrase) < 0.3 && weight("blinking amber light") > 0.4);
    assert_eq!(hit_documents(&index.ask(&Query::new(paraphrase).mode(Mode::Dense)))[0], "lights");
    assert_eq!(index.ask(&Query::new(paraphrase)).ranking[0].item.document, "lights");
}

#[test]
fn a_word_shared_by_chance_does_not_outrank_a_paraphrase() {
    let index = Scratch::embedded_by(minilm()).holding(documents([
        ("leave", "Parental leave lasts sixteen weeks."),
        ("laptop", "A new laptop takes some time to arrive."),
        ("lunch", "The canteen serves hot meals."),
    ]));
    assert_eq!(index.ask(&Query::new("time off for a new baby")).ranking[0].item.document, "leave");
}

#[test]
fn the_reranker_reorders_its_window_and_reports_what_it_could_not_read() {
    let folder = tempfile::tempdir().unwrap();
    let reranker = LocalReranker::load_from(plait::DEFAULT_RERANKER, &locations()).unwrap();
    let index = Index::builder(folder.path()).model("none").reranker(std::sync::Arc::new(reranker));
    let index = index.create().unwrap();
    let long = format!("Mars {}", "sand and rock, ".repeat(400));
    let added = index.add_with(
        documents([
            ("quiz", "Quiz: chocolate, Mars, moons."),
            ("answer", "Mars has two small moons, Phobos and Deimos."),
            ("long", &long),
        ]),
        &AddOptions { chunking: None, ..AddOptions::default() },
    );
    assert_eq!(added.unwrap().added, 3);

    let ask = |window| {
        let query = explained("how many moons does Mars have", Mode::Lexical);
        let options = Options { rerank: Some(true), rerank_window: Some(window), ..query.options };
        index.search(&Query { options, ..query }, &Caller::anonymous()).unwrap()
    };
    let response = ask(3);
    assert_eq!(passed_on(&response, Stage::Lexical)[0].passage.document, "quiz");
    assert_eq!(hit_documents(&response)[0], "answer");
    assert!(response.warnings[0].contains("only the start"));
    assert_eq!(hit_documents(&ask(1))[0], "quiz");
}

#[test]
fn k_documents_are_ranked_though_one_fills_the_depth() {
    let long: String = (0..150).map(|n| format!("kelp kelp {n}\n\n")).collect();
    let index = Scratch::bag_of_words();
    let chunking = Some(ChunkOptions { tokens: 4, overlap: 0 });
    let options = AddOptions { chunking, ..AddOptions::default() };
    let added = index.add_with(documents([("long", &long), ("short", "kelp and sand")]), &options);
    assert!(added.unwrap().passages > 101);

    let query = Query::new("kelp").mode(Mode::Lexical);
    assert_eq!(index.ask(&query).documents().count(), 1);
    let ranked = index.rank_documents(&query, &Caller::anonymous()).unwrap();
    assert_eq!(ranked.iter().map(|best| &best.item).collect::<Vec<_>>(), ["long", "short"]);
}

#[test]
fn a_question_about_nothing_but_an_unknown_code_has_no_evidence() {
    let index = Scratch::embedded_by(minilm())
        .holding(documents([("clock", "AUTH-417 means that the device clock is wrong.")]));
    let response = index.ask(&Query::new("what is AUTH-999"));
    assert_eq!((response.outcome, response.near_misses.len()), (Outcome::NoEvidence, 1));
    let response = index.ask(&Query::new("AUTH-999 says my device clock is wrong"));
    assert_eq!(
        (response.outcome, &*response.missing_identifiers[0]),
        (Outcome::Evidence, "AUTH-999")
    );
}
