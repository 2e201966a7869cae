//! The settings as a program reads them.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::error::{Finding, SettingsError, quoted};
use crate::source::{Environment, SettingsFile, Sources, Unset};
use crate::spelling::{is_near, nearest};
use crate::{FromSetting, Origin};

/// Names the settings file, and wins over the name in code.
pub(crate) const FILE_VARIABLE: &str = "OFFHAND_CONFIG";

/// The settings file and the environment, as they were when they were read. Cheap to clone.
///
/// Keys are relaxed: `threadpool.core-pool-size`, `threadpool.corePoolSize` and the variable
/// `THREADPOOL_COREPOOLSIZE` are one key, and the variable wins.
#[derive(Clone)]
pub struct Settings(Arc<Loaded>);

struct Loaded {
    file: Option<Arc<SettingsFile>>,
    is_unreadable: bool,
    sources: Sources,
    /// The keys that the program asked for, so that a reload can say when one of them changes.
    asked: Mutex<BTreeSet<String>>,
}

impl Settings {
    /// Reads the file at `path` and the files of its active profiles. The process's environment wins over them.
    ///
    /// This only reads: it changes no executor and checks no key.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, SettingsError> {
        Ok(Self::read(Some(path.as_ref()), Environment::of_process())?)
    }

    /// The value of `key`, as Spring's `@Value` gives it. An absent key is an error.
    ///
    /// ```no_run
    /// # fn size(settings: &offhand_config::Settings) -> Result<(), offhand_config::SettingsError> {
    /// let threads = settings.get::<usize>("threadpool.corepoolsize")?;
    /// # Ok(()) }
    /// ```
    pub fn get<T: FromSetting>(&self, key: &str) -> Result<T, SettingsError> {
        self.get_optional(key)?.ok_or_else(|| self.absent(key).into())
    }

    /// The value of `key`, or `fallback` if it is absent. A value of the wrong type is still an error.
    pub fn get_or<T: FromSetting>(&self, key: &str, fallback: T) -> Result<T, SettingsError> {
        Ok(self.get_optional(key)?.unwrap_or(fallback))
    }

    /// The value of `key`, or `None` if it is absent.
    pub fn get_optional<T: FromSetting>(&self, key: &str) -> Result<Option<T>, SettingsError> {
        if self.0.is_unreadable {
            return Err(Finding::anywhere(format!("{} needs a readable settings file", quoted(key))).into());
        }
        self.asked().insert(key.to_owned());
        let Some((text, origin)) = self.text(key)? else { return Ok(None) };
        let value = T::from_setting(&text)
            .map_err(|expected| Finding::at(&origin, format!("{}: expected {expected}", quoted(key))))?;
        Ok(Some(value))
    }

    /// What `#[executor]` functions get when the file cannot be read. Every read is an error, so
    /// that no function uses its fallback in place of the file's value.
    pub(crate) fn unreadable() -> Self {
        let sources = Sources::of(Vec::new(), Environment::default());
        Self(Arc::new(Loaded { file: None, is_unreadable: true, sources, asked: Mutex::default() }))
    }

    /// Reads the files again, under the same environment.
    pub(crate) fn read_again(&self) -> Result<Self, Finding> {
        let Some(file) = &self.0.file else { return Err(no_file()) };
        let file = SettingsFile::read(file.path.clone(), file.location.clone())?;
        Self::of(Some(Arc::new(file)), self.sources().environment().clone())
    }

    /// The settings that the same content of the named file gives under another environment.
    pub(crate) fn under(&self, environment: Environment) -> Result<Self, Finding> {
        Self::of(self.0.file.clone(), environment)
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.0.sources
    }

    /// The file's path as it was given.
    pub(crate) fn path(&self) -> Option<&Path> {
        self.0.file.as_ref().map(|file| &*file.path)
    }

    pub(crate) fn location(&self) -> Result<&Path, Finding> {
        self.0.file.as_ref().map(|file| &*file.location).ok_or_else(no_file)
    }

    /// The keys that have been asked for since the last call of this function.
    pub(crate) fn take_asked(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.asked())
    }

    /// The value of `key` as text, for comparing two readings. This does not count as asking for the key.
    pub(crate) fn peek(&self, key: &str) -> Option<String> {
        self.text(key).ok().flatten().map(|(text, _)| text)
    }

    pub(crate) fn read(path: Option<&Path>, environment: Environment) -> Result<Self, Finding> {
        let file = path
            .map(|path| SettingsFile::read(path.into(), std::path::absolute(path).unwrap_or_else(|_| path.to_owned())));
        Self::of(file.transpose()?.map(Arc::new), environment)
    }

    fn of(file: Option<Arc<SettingsFile>>, environment: Environment) -> Result<Self, Finding> {
        let sources = Sources::new(file.as_deref(), environment)?;
        Ok(Self(Arc::new(Loaded { file, is_unreadable: false, sources, asked: Mutex::default() })))
    }

    pub(crate) fn text(&self, key: &str) -> Result<Option<(String, Origin)>, Finding> {
        let Some(entry) = self.sources().find_joined(key) else { return Ok(None) };
        Ok(Some((self.sources().expand(&entry, Unset::Refuse)?, entry.origin)))
    }

    fn absent(&self, key: &str) -> Finding {
        let variable = key.replace('-', "").replace('.', "_").to_uppercase();
        let mut message = format!("{} is not set; add it to the settings file, or set {variable}", quoted(key));
        let written = self.sources().file_entries().iter().map(|entry| entry.key.as_str());
        if let Some(near) = nearest(key, written).filter(|near| is_near(near, key)) {
            message += &format!(" (the file has {})", quoted(near));
        }
        match &self.0.file {
            Some(file) => Finding::at(&Origin::File { path: file.path.clone(), line: None }, message),
            None => Finding::anywhere(message),
        }
    }

    fn asked(&self) -> std::sync::MutexGuard<'_, BTreeSet<String>> {
        self.0.asked.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The file that the environment names now, or else the one that the code names.
pub(crate) fn named_file(in_code: Option<&Path>) -> Option<PathBuf> {
    let in_environment = std::env::var_os(FILE_VARIABLE).filter(|path| !path.is_empty());
    in_environment.map(PathBuf::from).or(in_code.map(Path::to_owned))
}

fn no_file() -> Finding {
    Finding::anywhere(format!(
        "there is no settings file; name one with `#[enable_async(config = \"…\")]` or {FILE_VARIABLE}"
    ))
}

/// Shows the file's name and no value.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.0.file.as_ref().map(|file| &file.path);
        f.debug_struct("Settings").field("file", &file).finish_non_exhaustive()
    }
}
