//! Filters, queries and identifiers.

use plait::{Filter, Metadata, TextAnalyzer};
use plait_core::analysis::{Analyzer, PassageTerms};
use plait_core::document::PassageText;
use proptest::prelude::*;
use serde_json::json;

use crate::mutants::{config, text};

const FILTERS: &[&str] = &["region=eu|us\\|ca", "year >= 2024.5", "day<2025-03-31T14:00:00+02:00"];
const QUERIES: &[&str] = &[
    "Why does AUTH-417 (or auth 417) hit getUserById in v3.1.12, C++ and std::io::Error?",
    "max_retry_count=0x80070005 at https://example.com/a/b.md, KX-TG6512B; well-known iPhone's",
    "Wie lange gilt der Zugangsschlüssel für das Café? İstanbul'da ﬁle ＡＵＴＨ－４１７",
    "请重置您的密码 パスワードを再設定する ฉันลืมรหัสผ่าน الكِتاب हिन्दी 비밀번호",
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_filter_is_read_or_quoted_in_its_error(text in text(FILTERS)) {
        let metadata: Metadata =
            serde_json::from_value(json!({"region": ["eu", 7], "year": 2025, "day": "2025-01-01"})).unwrap();
        match text.parse::<Filter>() {
            Ok(filter) => {
                let opposite = Filter { negated: !filter.negated, ..filter.clone() };
                prop_assert!(!filter.key.is_empty());
                prop_assert_ne!(filter.accepts(&metadata), opposite.accepts(&metadata));
            }
            Err(error) => assert!(error.to_string().contains(&format!("{text:?}"))),
        }
    }

    #[test]
    fn a_text_finds_itself(text in text(QUERIES)) {
        let mut passage = PassageTerms::default();
        TextAnalyzer.passage(PassageText { body: &text, ..PassageText::default() }, &mut passage);
        let holds = |term| passage.occurrences.iter().any(|&(own, _)| own == term);
        let query = TextAnalyzer.query(&text);
        for word in query.terms.iter().filter(|term| term.is_word) {
            prop_assert!(word.forms.iter().any(|&form| holds(form)), "{word:?}");
        }
        for code in query.identifiers.iter().filter(|it| it.certain) {
            prop_assert!(holds(code.verbatim) && holds(code.loose), "{}", code.text);
        }
        let mentions = TextAnalyzer.mentions(&text).into_iter().map(|mention| mention.bytes);
        for bytes in mentions.chain(TextAnalyzer.highlights(&text, &text)) {
            prop_assert!(text.get(bytes).is_some_and(|part| !part.is_empty()));
        }
    }
}
