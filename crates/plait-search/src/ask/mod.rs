//! From a question to a cited answer.
//!
//! ```text
//! search ─► no evidence ─► "I do not know."
//!        └► hits ─► prompt ─► language model ─► claims ─► check each against its passage
//!                └► without a model: the best sentences, verbatim
//! ```

mod answer;
mod check;
mod claims;
mod extract;
mod numbers;
mod prompt;

use std::ops::ControlFlow;

use plait_core::Result;
use plait_core::access::Caller;
use plait_core::query::Query;
use plait_core::response::{Outcome, Response};
use plait_models::remote::{Completion, Llm, LlmOptions, OnText, Prompt};

pub use self::answer::{Answer, AnswerOutcome, Citation, Cited, Problem, Uncited};
pub use self::check::holds_phrase;
use crate::Index;
use crate::config::Config;

impl Index {
    /// The language model that `options` name, or else the environment, or else `[llm]` in
    /// `plait.toml`. `None` if none of them names a server. Nothing is sent yet.
    pub fn llm(&self, options: &LlmOptions) -> Result<Option<Llm>> {
        let Config { llm, remote, .. } = Config::load(&*self.store)?;
        Llm::choose(options, &llm.unwrap_or_default(), remote.unwrap_or_default())
    }

    /// Answers `query` from the evidence that `caller` may see, and checks the citations.
    ///
    /// `llm` gets the question and the delivered hits, nothing else, and is not called when there is
    /// no evidence. Without one, the answer is the best sentences of the hits.
    pub fn ask(&self, query: &Query, caller: &Caller, llm: Option<&Llm>) -> Result<Answer> {
        self.answer(query, self.search(query, caller)?, llm, None)
    }

    /// Like [`ask`](Self::ask), but `on_text` hears the answer's text as it is written, before it
    /// is checked. If it breaks off, the answer is what had come until then.
    pub fn ask_streaming(
        &self,
        query: &Query,
        caller: &Caller,
        llm: Option<&Llm>,
        mut on_text: impl FnMut(&str) -> ControlFlow<()>,
    ) -> Result<Answer> {
        self.answer(query, self.search(query, caller)?, llm, Some(&mut on_text))
    }

    /// The search is over by now, so nothing of the index is held while a model writes.
    fn answer(
        &self,
        query: &Query,
        search: Response,
        llm: Option<&Llm>,
        on_text: Option<OnText<'_>>,
    ) -> Result<Answer> {
        let answer = match llm {
            _ if search.outcome == Outcome::EmptyQuery => {
                Answer::refusal(AnswerOutcome::EmptyQuery, search)
            }
            // An offset may leave no hit, even where there is evidence.
            _ if search.hits.is_empty() => Answer::refusal(AnswerOutcome::NoEvidence, search),
            Some(llm) => return write(llm, &query.text, search, on_text),
            None => extract::best_sentences(self, query, search)?,
        };
        // The text is whole, so there is nothing left to break off.
        let _ = on_text.map(|on_text| on_text(&answer.text));
        Ok(answer)
    }
}

fn write(
    llm: &Llm,
    question: &str,
    search: Response,
    on_text: Option<OnText<'_>>,
) -> Result<Answer> {
    let user = prompt::request(question, &search.hits);
    let prompt = Prompt { system: prompt::ORDERS, user: &user, enough: None };
    let Completion { mut text, is_finished, usage } = match on_text {
        Some(on_text) => llm.stream(prompt, on_text)?,
        None => llm.complete(prompt)?,
    };
    text.truncate(text.trim_end().len());

    let (citations, uncited) = check::citations(&text, &search.hits);
    let is_refusal = citations.is_empty() && prompt::declines(&text);
    let mut warnings = search.warnings.clone();
    if !is_finished {
        let advice = "the answer was cut off before its end; raise max_tokens under [llm]";
        warnings.push(format!("{advice} in plait.toml"));
    }
    Ok(Answer {
        outcome: if is_refusal { AnswerOutcome::Declined } else { AnswerOutcome::Answered },
        supported: !citations.is_empty()
            && citations.iter().all(|citation| citation.supported)
            && uncited.iter().all(|claim| claim.problems.is_empty()),
        text,
        citations,
        uncited: uncited.into_iter().filter(|it| !is_refusal || !it.problems.is_empty()).collect(),
        model: Some(llm.name().to_owned()),
        usage: Some(usage),
        warnings,
        search,
    })
}
