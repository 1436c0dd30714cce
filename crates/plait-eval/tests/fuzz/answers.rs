//! The claims and citations in what a language model writes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Sender, channel};

use plait::{Caller, Document, Index, LlmOptions, Query};
use proptest::prelude::*;
use serde_json::json;

use crate::mutants::{config, text};

const REPLIES: &[&str] = &[
    "Leave lasts \"sixteen ... weeks.\" [1] It's 1,200.0 or two thousand and six [1, 2-3].\n\n\
     1. See `AUTH-417`[^1].\n- ‘Paid’ in 3.1.12 [Passage 1]",
    "[1] 育児休業は「十六週間」です。【1】\n```sh\nleave [2]\n```\n„Nein“ «non» [1][9]. Done",
];

/// A chat server's URL, and the way to give it its next reply.
fn server() -> (String, Sender<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    let (sender, replies) = channel::<String>();
    std::thread::spawn(move || {
        let mut connection = BufReader::new(listener.accept().unwrap().0);
        for content in replies {
            let headers = (&mut connection).lines().map(Result::unwrap);
            let headers: Vec<_> = headers.take_while(|line| !line.is_empty()).collect();
            let length = headers.iter().find_map(|line| line.strip_prefix("content-length: "));
            connection.read_exact(&mut vec![0; length.unwrap().parse().unwrap()]).unwrap();
            let choice = json!({"message": {"content": content}, "finish_reason": "stop"});
            let body = json!({"choices": [choice]}).to_string();
            let reply = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len());
            connection.get_mut().write_all(reply.as_bytes()).unwrap();
        }
    });
    (url, sender)
}

#[test]
fn only_a_delivered_passage_supports_a_claim() {
    let folder = tempfile::tempdir().unwrap();
    let index = Index::builder(&folder).model("none").create().unwrap();
    let added = index.add([Document::new("a", "Leave lasts sixteen weeks. AUTH-417 costs 1200.")]);
    assert!(added.unwrap().skipped.is_empty());
    let (url, next_reply) = server();
    let options = LlmOptions { url: Some(url), model: Some("m".into()), ..LlmOptions::default() };
    let llm = index.llm(&options).unwrap();
    proptest!(config(), |(reply in text(REPLIES))| {
        next_reply.send(reply).unwrap();
        let answer = index.ask(&Query::new("leave"), &Caller::anonymous(), llm.as_ref()).unwrap();
        for citation in &answer.citations {
            prop_assert_eq!(citation.source.is_some(), citation.number == 1);
            prop_assert!(citation.source.is_some() || !(citation.supported || answer.supported));
        }
    });
}
