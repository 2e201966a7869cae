//! Chooses the files and documents that apply, by Spring Boot's rules, except that case is ignored.

use super::file::SettingsFile;
use super::profile_expression::{self, OPERATORS};
use super::profile_files::profile_files_beside;
use super::{Entry, Environment, Sources, Unset};
use crate::Origin;
use crate::error::Finding;
use crate::spelling::{canonical, is_near, relaxed};
use crate::value::bare;

/// The second is the spelling before Boot 2.4.
const ON_PROFILE: [&str; 2] = ["spring.config.activate.on-profile", "spring.profiles"];
const ON_PLATFORM: &str = "spring.config.activate.on-cloud-platform";
const IMPORT: &str = "spring.config.import";
/// The keys below `spring.profiles` that choose the active profiles.
const CHOOSING_KEYS: [&str; 4] = ["active", "include", "default", "group"];
const MAX_PROFILES: usize = 100;

/// The entries that apply, and warnings. The files of the active profiles are read here, and their entries follow
/// those of the `named` file.
pub(super) fn active_entries(
    named: &SettingsFile,
    environment: &Environment,
) -> Result<(Vec<Entry>, Vec<Finding>), Finding> {
    let mut selection = Selection::new(named, environment)?;
    selection.add_documents(named, Level::NamedFile)?;
    selection.add_profile_files(named)?;
    selection.warn_of_near_misses();
    Ok((selection.entries, selection.warnings))
}

#[derive(Clone, Copy, PartialEq)]
enum Level {
    NamedFile,
    ProfileFile,
}

struct Selection {
    /// The environment and the named file's unconditional documents. Only these choose the profiles.
    base: Sources,
    /// The active profiles. A later profile's file wins over an earlier one's.
    profiles: Vec<String>,
    platform: String,
    /// Each profile that has a document or a file, active or not, with the place that names it.
    known_profiles: Vec<(String, Origin)>,
    entries: Vec<Entry>,
    warnings: Vec<Finding>,
}

impl Selection {
    fn new(named: &SettingsFile, environment: &Environment) -> Result<Self, Finding> {
        let unconditional = documents(named).filter(is_unconditional).flat_map(|document| document.entries);
        let base = Sources::of(unconditional.collect(), environment.clone());
        let (profiles, platform) = (active_profiles(&base)?, platform(&base));
        Ok(Self { base, profiles, platform, known_profiles: Vec::new(), entries: Vec::new(), warnings: Vec::new() })
    }

    fn add_documents(&mut self, file: &SettingsFile, level: Level) -> Result<(), Finding> {
        for document in documents(file) {
            if let Some(entry) = condition(&document) {
                let names = entry.value.split(|c| c == ',' || OPERATORS.contains(&c));
                self.known_profiles.extend(names.map(|name| (name.trim().to_lowercase(), entry.origin.clone())));
            }
            self.warn_of_no_break_space(&document);
            if self.applies(&document)? {
                self.warn_of_keys_without_effect(&document, level);
                self.entries.extend(document.entries);
            }
        }
        Ok(())
    }

    fn add_profile_files(&mut self, named: &SettingsFile) -> Result<(), Finding> {
        let whole_file = |path: &std::path::Path| Origin::File { path: path.into(), line: None };
        let files = profile_files_beside(&named.location).unwrap_or_else(|error| {
            let message = format!("cannot list its folder, so no profile's file is read: {error}");
            self.warnings.push(Finding::at(&whole_file(&named.path), message));
            Vec::new()
        });
        for file in &files {
            self.known_profiles.push((file.profile.clone(), whole_file(&named.path.with_file_name(&file.name))));
        }
        for profile in self.profiles.clone() {
            for file in files.iter().filter(|file| file.profile == profile) {
                let (path, location) =
                    (named.path.with_file_name(&file.name), named.location.with_file_name(&file.name));
                self.add_documents(&SettingsFile::read(path.into(), location)?, Level::ProfileFile)?;
            }
        }
        Ok(())
    }

    fn applies(&self, document: &Sources) -> Result<bool, Finding> {
        if document.find(ON_PLATFORM).is_some_and(|wanted| relaxed(&wanted.value) != self.platform) {
            return Ok(false);
        }
        let Some(entry) = condition(document) else { return Ok(true) };
        let malformed = || entry.finding("expected profiles such as `prod`, `!dev` or `prod & (eu | us)`");
        items(&self.base, &entry)?.iter().try_fold(false, |matched, expression| {
            Ok(matched | profile_expression::matches(expression, &self.profiles).ok_or_else(malformed)?)
        })
    }

    /// YAML reads `active: prod` as one value if its blank is a no-break space, as in text pasted from a web page.
    /// That changes which documents apply.
    fn warn_of_no_break_space(&mut self, document: &Sources) {
        let hides_a_key =
            |entry: &&Entry| canonical(&entry.key).starts_with("spring.") && entry.value.contains(":\u{a0}");
        if let Some(entry) = document.entries.iter().find(hides_a_key) {
            self.warnings.push(entry.finding("its value has a no-break space after a colon; type that blank again"));
        }
    }

    fn warn_of_keys_without_effect(&mut self, document: &Sources, level: Level) {
        if let Some(entry) = document.find_joined(IMPORT) {
            let advice = "has no effect on offhand, which reads only the named file and the files of its profiles";
            self.warnings.push(entry.finding(advice));
        }
        let chooses_profiles = |entry: &&Entry| {
            let key = canonical(&entry.key);
            let level = key.strip_prefix("spring.profiles.").and_then(|rest| rest.split('.').next());
            level.is_some_and(|level| CHOOSING_KEYS.contains(&level))
        };
        if (level == Level::ProfileFile || !is_unconditional(document))
            && let Some(entry) = document.entries.iter().find(chooses_profiles)
        {
            let advice = "has no effect here; move it to a document of the named file that has no condition";
            self.warnings.push(entry.finding(advice));
        }
    }

    /// A misspelt profile would otherwise leave out its document or its file silently.
    fn warn_of_near_misses(&mut self) {
        let is_known = |active: &String| self.known_profiles.iter().any(|(name, _)| name == active);
        for active in self.profiles.iter().filter(|active| !is_known(active)) {
            let inactive = self.known_profiles.iter().filter(|(name, _)| !self.profiles.contains(name));
            if let Some((_, origin)) = inactive.take(MAX_PROFILES).find(|(name, _)| is_near(active, name)) {
                self.warnings.push(Finding::at(origin, "this profile is not active, but one with nearly its name is"));
            }
        }
    }
}

/// Each document gets an empty environment, so that no variable overrides its conditions.
fn documents(file: &SettingsFile) -> impl Iterator<Item = Sources> {
    file.documents.iter().map(|entries| Sources::of(entries.clone(), Environment::default()))
}

fn condition(document: &Sources) -> Option<Entry> {
    ON_PROFILE.iter().filter_map(|key| document.find_joined(key)).find(|entry| !entry.value.trim().is_empty())
}

fn is_unconditional(document: &Sources) -> bool {
    condition(document).is_none() && document.find(ON_PLATFORM).is_none()
}

/// As in Boot, included profiles come before active ones, and a group's members follow the group's name.
fn active_profiles(base: &Sources) -> Result<Vec<String>, Finding> {
    let names = |key: &str| match base.find_joined(&format!("spring.profiles.{key}")) {
        Some(entry) => items(base, &entry),
        None => Ok(Vec::new()),
    };
    let mut stack = [names("include")?, names("active")?].concat();
    if stack.is_empty() {
        stack = names("default")?;
    }
    if stack.is_empty() {
        stack.push("default".to_owned());
    }
    stack.reverse();
    let mut profiles = Vec::new();
    while let Some(profile) = stack.pop() {
        if !profiles.contains(&profile) {
            stack.extend(names(&format!("group.{profile}"))?.into_iter().rev());
            profiles.push(profile);
        }
        if profiles.len() > MAX_PROFILES {
            return Err(Finding::anywhere(format!("more profiles are active than the limit of {MAX_PROFILES}")));
        }
    }
    Ok(profiles)
}

fn items(base: &Sources, entry: &Entry) -> Result<Vec<String>, Finding> {
    let list = base.expand(entry, Unset::Keep)?;
    Ok(list.split(',').map(bare).filter(|item| !item.is_empty()).map(str::to_lowercase).collect())
}

fn platform(base: &Sources) -> String {
    let is_set = |name| base.environment.find(name).is_some();
    match base.find("spring.main.cloud-platform") {
        Some(named) => relaxed(&named.value),
        None if is_set("KUBERNETES_SERVICE_HOST") && is_set("KUBERNETES_SERVICE_PORT") => "kubernetes".to_owned(),
        None => "none".to_owned(),
    }
}
