//! What the check of citations catches, and what it lets pass.

use plait::{Answer, Caller, Document, Index, LlmOptions, Problem, Query};

use super::server::{Server, chat};
use crate::support::Folder;

const PASSAGES: [&str; 2] = [
    "Leave policy: it lasts 16 weeks, at 1,200.50 euros. Use form HR-204 or `max_retry_count` in \
     version 3.1.12, and \"apply in writing\" before 2025-03-31. It's the staff's right. 请提前申请假期。",
    "The leave bonus is paid after thirty-five days.",
];

/// Checks each reply against [`PASSAGES`], which are hits 1 and 2.
fn check<const N: usize>(replies: [&'static str; N]) -> [Answer; N] {
    let folder = Folder::new();
    let index = Index::builder(folder.path("index")).model("none").create().unwrap();
    let documents = ["a", "b"].into_iter().zip(PASSAGES).map(|(id, text)| Document::new(id, text));
    assert_eq!(index.add(documents).unwrap().added, 2);
    let server = Server::start(move |request| chat(replies[request.number]));
    let llm = index.llm(&LlmOptions { url: Some(server.url), ..LlmOptions::default() }).unwrap();
    let query = Query::new("leave policy");
    replies.map(|_| index.ask(&query, &Caller::anonymous(), llm.as_ref()).unwrap())
}

fn problems(answer: &Answer) -> Vec<Problem> {
    let cited = answer.citations.iter().flat_map(|citation| &citation.problems);
    cited.chain(answer.uncited.iter().flat_map(|claim| &claim.problems)).cloned().collect()
}

#[test]
fn what_the_passage_holds_is_supported_in_any_spelling() {
    for answer in check([
        "It lasts sixteen weeks [1].",
        "It is a 16-week leave. [1] The bonus takes 35 days. [2]",
        "It pays 1200.50 euros, or 1.200,50 [1].",
        "Use hr-204 and `max_retry_count` in 3.1.12 [Passage 1].",
        "You must “Apply in writing.” [1]",
        "It says \"it lasts ... euros\" [^1].",
        "It's the staff's right, and it isn't optional [1].",
        "Apply by 31 March 2025 [1].",
        "It is 16 weeks, with a bonus after 35 days [1, 2].",
        "It is 16 weeks [1], and the bonus takes 35 days [2].",
        "1. It is 16 weeks [1]\n2. The bonus takes 35 days [2]",
        "According to [1], it is 16 weeks.",
        "要「提前申请」【1】。",
    ]) {
        assert!(answer.supported, "{:?}: {:?}", answer.text, problems(&answer));
    }
}

#[test]
fn what_it_does_not_hold_is_unsupported() {
    let number = |text: &str| Problem::Number(text.into());
    let identifier = |text: &str| Problem::Identifier(text.into());
    let quotation = |text: &str| Problem::Quotation(text.into());
    let cases = [
        ("It lasts 6 weeks [1].", number("6")),
        ("It lasts 160 weeks [1].", number("160")),
        ("It lasts 1.6 weeks [1].", number("1.6")),
        ("It lasts twelve weeks [1].", number("twelve")),
        ("It lasts 16 weeks [2].", number("16")),
        ("It lasts 16 weeks [1][2].", number("16")),
        ("It lasts 17 weeks. [1] The bonus takes 35 days. [2]", number("17")),
        ("It lasts 16 weeks [1]. It pays 900 euros.", number("900")),
        ("According to [1], it is 18 weeks.", number("18")),
        ("Use form HR-240 [1].", identifier("HR-240")),
        ("Use form HR-20 [1].", identifier("HR-20")),
        ("Set max_retry_limit [1].", identifier("max_retry_limit")),
        ("It needs version 3.11.2 [1].", number("3.11.2")),
        ("You must \"apply in person\" [1].", quotation("apply in person")),
        ("You must 'apply in writ' [1].", quotation("apply in writ")),
        ("It says \"euros ... it lasts\" [1].", quotation("euros ... it lasts")),
        ("要「推迟申请」[1]。", quotation("推迟申请")),
        ("It is paid [3].", Problem::NoSuchPassage),
        ("It is paid [0].", Problem::NoSuchPassage),
        ("It is paid [1-3].", Problem::NoSuchPassage),
        ("It is paid [99999999999999999999999].", Problem::NoSuchPassage),
    ];
    let answers = check(cases.each_ref().map(|(reply, _)| *reply));
    for (answer, (reply, problem)) in answers.iter().zip(cases) {
        assert_eq!((answer.supported, problems(answer)), (false, vec![problem]), "{reply}");
    }
}

#[test]
fn an_answer_that_cites_nothing_is_not_supported() {
    for answer in check(["It lasts 16 weeks.", "Write `leave[1]` there."]) {
        assert!(!answer.supported && answer.citations.is_empty(), "{answer:?}");
        assert_eq!(answer.uncited[0].claim, answer.text);
    }
}

/// docs/reference/answers.md lists these.
#[test]
fn meaning_is_not_checked() {
    for answer in
        check(["It does not last 16 weeks [1].", "It lasts 16 days [1].", "It is unpaid [1]."])
    {
        assert!(answer.supported, "{}", answer.text);
    }
}
