//! The paths that a command names: which files they stand for, and what those are called.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use plait_core::{Error, Result};
use plait_store::{Digest, DocumentKey, EmbeddedStore, FolderId, Synced};

use super::{AddOptions, prepare};

/// A file this fresh may change again without its time changing, so it gets no stamp.
const SETTLING_TIME: Duration = Duration::from_secs(2);

/// One path from the command.
pub(super) struct Root {
    /// The folder, or the one that holds the file.
    folder: PathBuf,
    pub prefix: String,
    pub files: Vec<File>,
    /// What could not be listed.
    pub problems: Vec<String>,
    pub is_folder: bool,
}

pub(super) struct File {
    /// As the user would write it.
    pub path: PathBuf,
    /// Within the folder, with forward slashes.
    pub name: String,
}

/// The real place of `path`.
pub(crate) fn locate(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| {
        Error::Input(format!("cannot read {}: {error}; check the path", path.display()).into())
    })
}

impl Root {
    pub fn list(path: &Path, options: &AddOptions) -> Result<Self> {
        let is_folder = locate(path)?.is_dir();
        let folder = match path.parent() {
            Some(parent) if !is_folder => locate(&Path::new(".").join(parent))?,
            _ => locate(path)?,
        };
        // A link keeps its own name, so that its ids last when it is pointed elsewhere.
        let named = if is_folder { path } else { path.parent().unwrap_or(path) };
        let name = named.file_name().or(folder.file_name()).unwrap_or_default().to_string_lossy();
        let prefix =
            options.prefix.as_deref().map_or(&*name, |p| p.trim_end_matches('/')).to_owned();
        let mut root = Self { folder, prefix, files: Vec::new(), problems: Vec::new(), is_folder };
        if is_folder {
            root.walk(path);
        } else {
            root.add(path, path.file_name().unwrap_or_default().as_ref());
        }
        Ok(root)
    }

    fn walk(&mut self, path: &Path) {
        // Only the folder's own ignore files count, so its contents do not depend on where it lies.
        let mut walk = ignore::WalkBuilder::new(path);
        walk.parents(false).git_global(false).git_exclude(false).require_git(false);
        for entry in walk.sort_by_file_name(Ord::cmp).build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    if plait_text::is_readable(entry.path()) {
                        self.add(entry.path(), entry.path().strip_prefix(path).unwrap_or(path));
                    }
                }
                Ok(_) => {}
                Err(error) => self.problems.push(format!("{error}; check its permissions")),
            }
        }
    }

    fn add(&mut self, path: &Path, within: &Path) {
        match within.iter().map(|part| part.to_str()).collect::<Option<Vec<_>>>() {
            Some(parts) => self.files.push(File { path: path.to_owned(), name: parts.join("/") }),
            None => self
                .problems
                .push(format!("{}: the name is not Unicode; rename it", path.display())),
        }
    }

    pub fn id(&self, file: &File) -> String {
        if self.prefix.is_empty() {
            file.name.clone()
        } else {
            format!("{}/{}", self.prefix, file.name)
        }
    }

    /// Reserves the prefix for this folder, and gives the documents that came from it before.
    /// Otherwise two folders of one name would overwrite and remove each other's documents.
    pub fn claim(
        &self,
        store: &EmbeddedStore,
        options: &AddOptions,
    ) -> Result<(Option<FolderId>, Vec<Synced>)> {
        let tenant = options.tenant.as_deref();
        let (key, path) = (DocumentKey { tenant, id: &self.prefix }, self.folder.to_string_lossy());
        let lookup = store.lookup()?;
        let mut synced = Vec::new();
        if let Some((id, owner)) = lookup.folder(key)? {
            synced = lookup.synced(id)?;
            if owner == path {
                return Ok((Some(id), synced));
            }
            let here =
                synced.iter().filter(|it| self.folder.join(&it.origin.path).exists()).count();
            let has_moved = !Path::new(&owner).exists() && 2 * here >= synced.len();
            if !has_moved && !synced.is_empty() {
                return Err(self.clash(&owner));
            }
        }
        drop(lookup);
        let reserve = || store.write(|writer| writer.set_folder(key, &path));
        Ok(((!options.dry_run).then(reserve).transpose()?, synced))
    }

    /// Refuses two different folders that would give the same ids.
    pub fn check_distinct(roots: &[&Self]) -> Result<()> {
        let mut owners = rustc_hash::FxHashMap::default();
        roots.iter().try_for_each(|root| match owners.insert(&root.prefix, &root.folder) {
            Some(owner) if *owner != root.folder => Err(root.clash(&owner.to_string_lossy())),
            _ => Ok(()),
        })
    }

    fn clash(&self, owner: &str) -> Error {
        let (prefix, folder) = (&self.prefix, self.folder.display());
        Error::Input(
            format!(
                "ids that start with {prefix}/ belong to {owner}; index {folder} by itself, with \
                 --prefix and another name"
            )
            .into(),
        )
    }
}

impl File {
    /// Equal only if reading the file again would give the same document.
    pub fn stamp(&self, options: &AddOptions) -> Option<Digest> {
        let metadata =
            self.path.metadata().ok().filter(|_| !plait_text::holds_records(&self.path))?;
        let modified = metadata.modified().ok()?;
        if SystemTime::now().duration_since(modified).ok()? < SETTLING_TIME {
            return None;
        }
        // Tools that copy files keep their times, but cannot keep the time of the last change.
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = metadata.created().ok();
        let modified = modified.duration_since(SystemTime::UNIX_EPOCH).ok()?;
        let AddOptions { allow, chunking, encoding, .. } = options;
        Some(prepare::digest(&(metadata.len(), modified, identity, allow, chunking, encoding), &[]))
    }
}
