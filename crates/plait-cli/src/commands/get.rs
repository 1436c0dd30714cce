//! `plait get`

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use clap::Args;
use plait::Timestamp;

use crate::arguments::{Global, Who};
use crate::output::{self, Status};

#[derive(Args)]
pub struct Arguments {
    /// A document's id, or a passage's
    id: String,
    /// Judge at this date or time whether it is in force [default: now]
    #[arg(long, value_name = "DATE", value_parser = plait::parse_time)]
    as_of: Option<Timestamp>,
    #[command(flatten)]
    who: Who,
}

impl Arguments {
    pub fn run(self, global: &Global) -> Result<Status> {
        let as_of = self.as_of.unwrap_or_else(Timestamp::now);
        let Some(fetched) = global.open()?.get_as_of(&self.id, &self.who.caller(), as_of)? else {
            // The id is left out, so that a forbidden one and an unknown one get the same bytes.
            output::error("no such document or passage; check the id, and who is asking");
            global.print(&(), String::new)?;
            return Ok(Status::NotFound);
        };
        if !fetched.in_force && !global.json {
            output::warning("this version is not in force: superseded, expired or yet to begin");
        }
        if global.json || io::stdout().is_terminal() {
            global.print(&fetched, || fetched.text.trim_end().to_owned())?;
        } else {
            // A pipe gets the exact text, which is what ranges count in.
            io::stdout().write_all(fetched.text.as_bytes())?;
        }
        Ok(Status::Done)
    }
}
