//! The paths that a command names: which files they stand for, and what those are called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use plait_core::store::{DocumentKey, Folder, FolderId, Synced, WritableStore};
use plait_core::{Error, Result};
use plait_text::Interest;

use super::AddOptions;
use super::selection::Selection;

/// A folder from the command, or some files that it names in one folder.
#[derive(Default)]
pub(super) struct Root {
    /// As the user wrote it.
    pub path: PathBuf,
    /// The folder, or the one that holds the file.
    folder: PathBuf,
    pub prefix: String,
    pub files: Vec<File>,
    /// What could not be listed, and why.
    pub problems: Vec<String>,
    /// The folders within it that could not be listed.
    unlisted: Vec<PathBuf>,
    /// The extensions of the documents in it that cannot be read.
    pub unsupported: BTreeSet<&'static str>,
    is_folder: bool,
    /// Whether the index remembers which documents came from it.
    pub is_tracked: bool,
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

/// The path that a failure of the walk concerns.
fn path_of(error: &ignore::Error) -> Option<&Path> {
    match error {
        ignore::Error::WithPath { path, .. } => Some(path),
        ignore::Error::WithDepth { err, .. } => path_of(err),
        _ => None,
    }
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
        // Records bring their own ids, so a file of them that is named directly is just a batch.
        let is_tracked =
            is_folder || options.mirror || !plait_text::holds_records(path, &options.reading);
        let mut root = Self {
            path: path.to_owned(),
            folder,
            prefix,
            is_folder,
            is_tracked,
            ..Self::default()
        };
        if is_folder {
            root.walk(path, Selection::new(options)?);
        } else if path.is_file() {
            root.add(path, path.file_name().unwrap_or_default().as_ref());
        } else {
            let advice = "is not a file or a folder; pipe it into `plait index -`";
            return Err(Error::Input(format!("{} {advice}", path.display()).into()));
        }
        Ok(root)
    }

    /// Takes over the files of `other`, if both name files of one folder. A shell's `*` makes
    /// thousands of those, and each root reads all that the index has from its folder.
    pub fn absorb(&mut self, other: &mut Self) -> bool {
        let is_files = |root: &Self| root.is_tracked && !root.is_folder;
        let is_same_place = (&self.folder, &self.prefix) == (&other.folder, &other.prefix);
        let fits = is_files(self) && is_files(other) && is_same_place;
        if fits {
            self.files.append(&mut other.files);
            self.problems.append(&mut other.problems);
        }
        fits
    }

    fn walk(&mut self, path: &Path, selection: Selection) {
        let selection = Arc::new(selection);
        // Only the folder's own ignore files count, so its contents do not depend on where it lies.
        let mut walk = ignore::WalkBuilder::new(path);
        walk.parents(false).git_global(false).git_exclude(false).require_git(false);
        let (top, filter) = (path.to_owned(), Arc::clone(&selection));
        walk.filter_entry(move |entry| {
            let within = || entry.path().strip_prefix(&top).unwrap_or(&top);
            !entry.file_type().is_some_and(|kind| kind.is_dir())
                || filter.enters(entry.path(), within())
        });
        for entry in walk.build() {
            match entry {
                Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                    let within = entry.path().strip_prefix(path).unwrap_or(path);
                    match selection.interest(entry.path(), within) {
                        Interest::Readable => self.add(entry.path(), within),
                        Interest::Unsupported(extension) => self.unsupported.extend([extension]),
                        Interest::None => {}
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let within = path_of(&error).and_then(|it| it.strip_prefix(path).ok());
                    self.unlisted.push(within.map(Path::to_owned).unwrap_or_default());
                    self.problems.push(format!("{error}; check its permissions"));
                }
            }
        }
        self.files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    }

    /// Whether a file that is no longer listed has really left, or is really passed over now.
    pub fn has_lost(&self, name: &str, options: &AddOptions) -> bool {
        // An unmounted drive looks like an empty folder.
        let is_there = !self.files.is_empty() || options.mirror || self.folder.join(name).exists();
        let is_unlisted = self.unlisted.iter().any(|folder| Path::new(name).starts_with(folder));
        self.is_folder && is_there && !is_unlisted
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
        store: &dyn WritableStore,
        folders: &[Folder],
        options: &AddOptions,
    ) -> Result<(Option<FolderId>, Vec<Synced>)> {
        if !self.is_tracked {
            return Ok((None, Vec::new()));
        }
        let tenant = options.tenant.as_deref();
        let (key, path) = (DocumentKey::new(tenant, &self.prefix), self.folder.to_string_lossy());
        let mut synced = Vec::new();
        let known = folders.iter().find(|folder| folder.prefix == key);
        if let Some(Folder { id, .. }) = known {
            synced = store.synced(*id)?;
        }
        if tenant.is_none() && synced.is_empty() {
            self.check_no_tenant_has_it(store, folders)?;
        }
        if let Some(Folder { id, path: owner, .. }) = known {
            if *owner == path {
                return Ok((Some(*id), synced));
            }
            let here =
                synced.iter().filter(|it| self.folder.join(&it.origin.path).exists()).count();
            let has_moved = !Path::new(owner).exists() && 2 * here >= synced.len();
            if !has_moved && !synced.is_empty() {
                return Err(self.clash(owner));
            }
        }
        let reserve = || store.set_folder(&key, &path);
        Ok(((!options.dry_run).then(reserve).transpose()?, synced))
    }

    /// A forgotten `--tenant` would show a tenant's documents to the callers who have none.
    fn check_no_tenant_has_it(&self, store: &dyn WritableStore, folders: &[Folder]) -> Result<()> {
        for Folder { id, prefix, path } in folders {
            if let Some(tenant) = &prefix.tenant
                && (prefix.id == self.prefix && Path::new(path) == self.folder)
                && !store.synced(*id)?.is_empty()
            {
                let advice = format!(
                    "{path} is indexed for the tenant {tenant:?}; name that with --tenant, or give \
                     the folder another --prefix to index it without a tenant too"
                );
                return Err(Error::Input(advice.into()));
            }
        }
        Ok(())
    }

    /// Refuses two different folders that would give the same ids.
    pub fn check_distinct(roots: &[Self]) -> Result<()> {
        let mut owners = rustc_hash::FxHashMap::default();
        let mut tracked = roots.iter().filter(|root| root.is_tracked);
        tracked.try_for_each(|root| match owners.insert(&root.prefix, &root.folder) {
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
