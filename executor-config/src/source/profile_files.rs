//! Finds the files of profiles: `application-prod.yml` beside `application.yml`.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use crate::format::precedence;

/// A file whose name is the named file's stem, a dash, a profile and an extension that we read.
pub(crate) struct ProfileFile {
    /// In lower case, like every profile name.
    pub profile: String,
    pub name: OsString,
}

/// Lists the files of all profiles, active or not. Of two files of one profile, the later one wins.
pub(crate) fn profile_files_beside(named: &Path) -> io::Result<Vec<ProfileFile>> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let prefix = stem(named) + "-";
    let mut files = Vec::new();
    for entry in named.with_file_name("").read_dir()? {
        let path = entry?.path();
        if let Some(profile) = stem(&path).strip_prefix(&prefix)
            && let Some(name) = path.file_name()
            && precedence(&path).is_some()
            && path.is_file()
        {
            files.push(ProfileFile { profile: profile.to_owned(), name: name.to_owned() });
        }
    }
    files.sort_by_cached_key(|file| (precedence(file.name.as_ref()), file.name.clone()));
    Ok(files)
}
