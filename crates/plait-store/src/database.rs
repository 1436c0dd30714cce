//! The SQLite file: making it, recognising it, and lending connections and transactions.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use plait_core::store::IndexSettings;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use crate::error::{Result, StoreError};
use crate::vectors::Sketcher;
use crate::{checksum, log};

/// The version of the database's layout. Derived files have their own, and are simply rebuilt.
pub const FORMAT_VERSION: u32 = 1;

pub(crate) const FILE_NAME: &str = "plait.sqlite";
const DRAFT_FILES: [&str; 4] = ["draft", "draft-journal", "draft-wal", "draft-shm"];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"plai");
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_IDLE_CONNECTIONS: usize = 64;

pub(crate) struct Database {
    path: PathBuf,
    /// Of the file that was at `path` when it was opened.
    identity: Option<u64>,
    idle: Mutex<Vec<Connection>>,
    /// The thread that moves the log into the database, once there has been one.
    checkpoint: Mutex<Option<JoinHandle<()>>>,
}

impl Database {
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE_NAME).is_file()
    }

    pub fn create(folder: &Path, settings: &IndexSettings) -> Result<()> {
        Self::publish(folder, |draft| {
            let connection = Connection::open(draft)?;
            connection.execute_batch(&format!(
                "PRAGMA page_size = 16384; PRAGMA application_id = {APPLICATION_ID};
                 PRAGMA user_version = {FORMAT_VERSION}; BEGIN; {}",
                include_str!("schema.sql")
            ))?;
            let settings = serde_json::to_string(settings)?;
            connection.execute("INSERT INTO state VALUES (0, 0, 0, ?)", [settings])?;
            Ok(connection.execute_batch("COMMIT")?)
        })
    }

    /// Has `write` make a database aside, and puts it in place unless there is one by then. So a
    /// crash or a race never leaves half of one.
    pub fn publish(folder: &Path, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        fs::create_dir_all(folder).map_err(StoreError::io(folder))?;
        let lock_path = folder.join(format!("{FILE_NAME}-lock"));
        let lock = fs::File::create(&lock_path).map_err(StoreError::io(&lock_path))?;
        lock.lock().map_err(StoreError::io(&lock_path))?;
        let discard = |suffixes: &[&str]| {
            for suffix in suffixes {
                fs::remove_file(folder.join(format!("{FILE_NAME}-{suffix}"))).ok();
            }
        };
        let mut outcome = Ok(());
        if !Self::exists(folder) {
            // SQLite would replay a leftover log into the new database.
            discard(&["wal", "shm"]);
            discard(&DRAFT_FILES);
            let draft = folder.join(format!("{FILE_NAME}-draft"));
            outcome = write(&draft).and_then(|()| {
                Connection::open(&draft)?.pragma_update(None, "journal_mode", "wal")?;
                fs::rename(&draft, folder.join(FILE_NAME)).map_err(StoreError::io(&draft))
            });
            discard(&DRAFT_FILES);
            // The folder itself may be new too.
            folder
                .canonicalize()
                .iter()
                .flat_map(|it| it.ancestors().take(2))
                .for_each(sync_folder);
        }
        discard(&["lock"]);
        outcome
    }

    pub fn open(folder: &Path) -> Result<Self> {
        if !Self::exists(folder) {
            return Err(StoreError::Missing(folder.to_owned()));
        }
        let path = folder.join(FILE_NAME);
        let (idle, checkpoint) = Default::default();
        let database = Self { identity: identity(&path), path, idle, checkpoint };
        let connection = database.lease()?;
        let application: i32 = connection.pragma_query_value(None, "application_id", first)?;
        let found: u32 = connection.pragma_query_value(None, "user_version", first)?;
        drop(connection);
        if application != APPLICATION_ID {
            return Err(StoreError::Foreign(folder.join(FILE_NAME)));
        }
        if found > FORMAT_VERSION {
            return Err(StoreError::NewerFormat { folder: folder.to_owned(), found });
        }
        Ok(database)
    }

    /// A connection outside any transaction: each statement sees the newest state.
    pub fn lease(&self) -> Result<Lease<'_>> {
        // Old connections would go on reading a removed file, and new ones would mix in another.
        if identity(&self.path) != self.identity {
            return Err(StoreError::Dropped);
        }
        let idle = self.idle.lock().pop();
        let connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        Ok(Lease { database: self, connection: Some(connection) })
    }

    /// A connection that sees one state, fixed by its first read.
    pub fn begin_read(&self) -> Result<Lease<'_>> {
        let lease = self.lease()?;
        lease.run("BEGIN")?;
        Ok(lease)
    }

    /// The one connection that may write, after waiting for any other.
    pub fn begin_write(&self) -> Result<Lease<'_>> {
        self.await_checkpoint();
        let lease = self.lease()?;
        lease.run("BEGIN IMMEDIATE")?;
        Ok(lease)
    }

    /// Starts a checkpoint if the log is long. If that fails, the next write tries again.
    pub fn recycle_log(&self) {
        let log = self.path.with_file_name(format!("{FILE_NAME}-wal"));
        let bytes = fs::metadata(log).map_or(0, |log| log.len());
        let mut checkpoint = self.checkpoint.lock();
        if bytes > log::LIMIT_BYTES
            && checkpoint.is_none()
            && let Ok(connection) = connect(&self.path)
        {
            let restart = move || _ = log::restart(&connection, bytes);
            *checkpoint = thread::Builder::new().spawn(restart).ok();
        }
    }

    /// Moves the log into the database and empties it, after waiting for readers of older states.
    pub fn empty_log(&self) -> Result<()> {
        let (connection, started) = (self.lease()?, Instant::now());
        // SQLite waits for readers and writers, but not for another process that is doing this.
        while !log::try_empty(&connection)? {
            if started.elapsed() > PATIENCE {
                return Err(StoreError::Busy);
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(())
    }

    fn await_checkpoint(&self) {
        let checkpoint = self.checkpoint.lock().take();
        checkpoint.map(JoinHandle::join);
    }
}

/// A log that is left full would have to be read by the next process to start.
impl Drop for Database {
    fn drop(&mut self) {
        self.await_checkpoint();
        if let Some(connection) = self.idle.get_mut().last() {
            connection.busy_timeout(Duration::ZERO).ok();
            log::try_empty(connection).ok();
        }
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(PATIENCE)?;
    // The log's files then stay, and with them the index opens on a read-only or full disk.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_prepared_statement_cache_capacity(48);
    checksum::register(&connection)?;
    // On macOS, a plain fsync leaves the data in the drive's cache.
    connection.execute_batch(&format!(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA cache_size = -16384;
         PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = {};",
        log::LIMIT_BYTES
    ))?;
    Ok(connection)
}

/// Makes a rename in `folder` survive a power cut. Some systems cannot sync a folder, so like
/// SQLite this goes on without.
pub(crate) fn sync_folder(folder: &Path) {
    fs::File::open(folder).and_then(|folder| folder.sync_all()).ok();
}

/// Tells a file from one that later takes its path. Windows lets nobody replace an open database.
fn identity(path: &Path) -> Option<u64> {
    cfg_select! {
        unix => fs::metadata(path).ok().map(|file| std::os::unix::fs::MetadataExt::ino(&file)),
        _ => path.exists().then_some(0),
    }
}

/// A borrowed connection. Dropping it rolls back whatever was not committed.
pub(crate) struct Lease<'a> {
    database: &'a Database,
    connection: Option<Connection>,
}

impl Lease<'_> {
    pub fn commit(&self) -> Result<()> {
        self.run("COMMIT")
    }

    fn run(&self, sql: &str) -> Result<()> {
        self.prepare_cached(sql)?.execute([])?;
        Ok(())
    }
}

impl Deref for Lease<'_> {
    type Target = Connection;

    fn deref(&self) -> &Connection {
        self.connection.as_ref().expect("the connection is only taken on drop")
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let clean = self.is_autocommit() || self.run("ROLLBACK").is_ok();
        let mut idle = self.database.idle.lock();
        if clean && idle.len() < MAX_IDLE_CONNECTIONS {
            idle.extend(self.connection.take());
        }
    }
}

/// The `state` table's one row.
#[derive(Clone)]
pub(crate) struct State {
    pub generation: u64,
    pub next_row: u64,
    pub settings: IndexSettings,
}

impl State {
    /// Cheap enough to ask before every search.
    pub fn generation(connection: &Connection) -> Result<u64> {
        let mut select = connection.prepare_cached("SELECT generation, dropped FROM state")?;
        match select.query_row([], |row| row.try_into())? {
            (generation, false) => Ok(generation),
            (_, true) => Err(StoreError::Dropped),
        }
    }

    pub fn load(connection: &Connection) -> Result<Self> {
        let generation = Self::generation(connection)?;
        let mut select = connection.prepare_cached("SELECT next_row, settings FROM state")?;
        let (next_row, settings): (u64, String) = select.query_row([], |row| row.try_into())?;
        Ok(Self { generation, next_row, settings: serde_json::from_str(&settings)? })
    }

    /// `None` while the index has had no vector.
    pub fn sketcher(&self) -> Option<Sketcher> {
        let centre = self.settings.model.as_ref().map_or(&[][..], |model| &model.centre);
        self.settings.dimension.map(|dimension| Sketcher::new(dimension, centre))
    }

    /// The length that new vectors must have. Without a model, it is free once no vector is left.
    pub fn settled_dimension(&self, connection: &Connection) -> Result<Option<usize>> {
        let IndexSettings { model, dimension, .. } = &self.settings;
        let mut any = connection.prepare_cached("SELECT 1 FROM passages WHERE vector NOT NULL")?;
        let is_settled = dimension.is_some() && (model.is_some() || any.exists([])?);
        Ok(dimension.filter(|_| is_settled))
    }

    pub fn save(&self, connection: &Connection) -> Result<()> {
        connection
            .prepare_cached("UPDATE state SET generation = ?, next_row = ?, settings = ?")?
            .execute((self.generation, self.next_row, serde_json::to_string(&self.settings)?))?;
        Ok(())
    }
}

/// A row's first column.
pub(crate) fn first<T: rusqlite::types::FromSql>(row: &rusqlite::Row<'_>) -> rusqlite::Result<T> {
    row.get(0)
}
