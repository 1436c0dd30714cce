//! What holds for a whole index. It lies among the documents, and is read and written like them.

use plait_core::store::{Folder, IndexSettings};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ClusterStore;
use crate::bulk::{Action, Shown};
use crate::document::json_text;
use crate::error::{ClusterError, Result};
use crate::request::{field, hits};

// No document has an `_id` this short.
const STATE: &str = "state";
const FOLDERS: &str = "folders";

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct State {
    pub settings: IndexSettings,
    /// The text of `plait.toml`.
    pub config: Option<String>,
    /// The index is half open and half restricted, so it serves nobody.
    pub is_restricting: bool,
}

impl State {
    /// A search that runs `aggregations` over the documents that match `query`, and brings the
    /// state along for [`ClusterStore::state_in`].
    pub fn along_with(query: &Value, aggregations: &Value) -> Value {
        let state = json!({"ids": {"values": [STATE]}});
        json!({
            "query": {"bool": {"should": [state, query]}},
            "aggs": aggregations,
            "post_filter": state,
            "stored_fields": ["content"],
        })
    }

    pub fn in_service(self) -> Result<Self> {
        if self.is_restricting { Err(ClusterError::Restricting) } else { Ok(self) }
    }
}

impl ClusterStore {
    pub(crate) fn state(&self) -> Result<State> {
        self.parse_state(self.get_note(STATE)?.as_ref())
    }

    pub(crate) fn state_in(&self, reply: &Value) -> Result<State> {
        self.parse_state(hits(reply)?.first())
    }

    /// Changes the state in one step, and gives the new one.
    pub(crate) fn edit_state(&self, edit: impl Fn(&mut State)) -> Result<State> {
        self.edit_note(STATE, |stored| self.parse_state(stored), edit)
    }

    pub(crate) fn load_folders(&self) -> Result<Vec<Folder>> {
        parse_folders(self.get_note(FOLDERS)?.as_ref())
    }

    pub(crate) fn edit_folders(&self, edit: impl Fn(&mut Vec<Folder>)) -> Result<Vec<Folder>> {
        self.edit_note(FOLDERS, parse_folders, edit)
    }

    fn parse_state(&self, stored: Option<&Value>) -> Result<State> {
        let first = || {
            let settings = serde_json::from_str(&self.schema.meta.first_settings)?;
            Ok(State { settings, ..State::default() })
        };
        stored.map_or_else(first, parse)
    }

    fn get_note(&self, id: &str) -> Result<Option<Value>> {
        Ok(self.get_all(&[id.to_owned()], "content")?.remove(0))
    }

    fn edit_note<T: Serialize>(
        &self,
        id: &str,
        parse: impl Fn(Option<&Value>) -> Result<T>,
        edit: impl Fn(&mut T),
    ) -> Result<T> {
        self.persist(self.client.address.timeout, || {
            let stored = self.get_note(id)?;
            let mut note = parse(stored.as_ref())?;
            edit(&mut note);
            let fields = json!({"content": json_text(&note)});
            let action = Action::replace(id, stored.as_ref(), Some(&fields));
            self.bulk(&[action], Shown::AtOnce)?.remove(0)?;
            Ok(note)
        })
    }
}

fn parse_folders(stored: Option<&Value>) -> Result<Vec<Folder>> {
    stored.map_or(Ok(Vec::new()), parse)
}

fn parse<T: DeserializeOwned>(stored: &Value) -> Result<T> {
    Ok(serde_json::from_str(field(stored, "content")?)?)
}
