//! Chooses the documents of a file that apply, by Spring Boot's rules, except that case is ignored.

use std::collections::{BTreeSet, HashSet};

use super::profile_expression::{self, OPERATORS};
use super::{Entry, Environment, Sources, Unset};
use crate::error::Finding;
use crate::spelling::{is_near, relaxed};
use crate::value::bare;

/// The second is the spelling before Boot 2.4.
const ON_PROFILE: [&str; 2] = ["spring.config.activate.on-profile", "spring.profiles"];
const ON_PLATFORM: &str = "spring.config.activate.on-cloud-platform";
const MAX_PROFILES: usize = 100;

/// The entries that apply, and warnings.
pub(super) fn active_entries(
    documents: Vec<Vec<Entry>>,
    environment: &Environment,
) -> Result<(Vec<Entry>, Vec<Finding>), Finding> {
    // A document's conditions are its own: no variable overrides them.
    let documents: Vec<_> = documents.into_iter().map(|entries| Sources::of(entries, Environment::default())).collect();
    let unconditional = documents
        .iter()
        .filter(|document| condition(document).is_none() && document.find(ON_PLATFORM).is_none())
        .flat_map(|document| document.entries.iter().cloned());
    let base = Sources::of(unconditional.collect(), environment.clone());
    let profiles = active_profiles(&base)?;
    let platform = platform(&base);
    let conditions: Vec<_> = documents.iter().filter_map(condition).collect();

    let mut entries = Vec::new();
    for document in documents {
        let on_platform = document.find(ON_PLATFORM).is_none_or(|wanted| relaxed(&wanted.value) == platform);
        if on_platform && is_on_profile(&document, &base, &profiles)? {
            entries.extend(document.entries);
        }
    }
    Ok((entries, near_misses(&conditions, &profiles)))
}

fn condition(document: &Sources) -> Option<Entry> {
    ON_PROFILE.iter().filter_map(|key| document.find_joined(key)).find(|entry| !entry.value.trim().is_empty())
}

fn is_on_profile(document: &Sources, base: &Sources, profiles: &BTreeSet<String>) -> Result<bool, Finding> {
    let Some(entry) = condition(document) else { return Ok(true) };
    items(base, &entry)?.iter().try_fold(false, |matched, expression| {
        let matches = profile_expression::matches(expression, profiles);
        Ok(matched
            | matches.ok_or_else(|| entry.finding("expected profiles such as `prod`, `!dev` or `prod & (eu | us)`"))?)
    })
}

fn active_profiles(base: &Sources) -> Result<BTreeSet<String>, Finding> {
    let names = |key: &str| match base.find_joined(&format!("spring.profiles.{key}")) {
        Some(entry) => items(base, &entry),
        None => Ok(Vec::new()),
    };
    let mut pending = [names("active")?, names("include")?].concat();
    if pending.is_empty() {
        pending = names("default")?;
    }
    if pending.is_empty() {
        pending.push("default".to_owned());
    }
    let mut profiles = BTreeSet::new();
    while let Some(profile) = pending.pop() {
        if profiles.insert(profile.clone()) {
            pending.extend(names(&format!("group.{profile}"))?);
        }
        if profiles.len() > MAX_PROFILES {
            return Err(Finding::anywhere(format!("more profiles are active than the limit of {MAX_PROFILES}")));
        }
    }
    Ok(profiles)
}

/// A misspelt profile would silently leave its document out.
fn near_misses(conditions: &[Entry], profiles: &BTreeSet<String>) -> Vec<Finding> {
    let names = |entry: &Entry| -> Vec<String> {
        entry.value.split(|c| c == ',' || OPERATORS.contains(&c)).map(|name| name.trim().to_lowercase()).collect()
    };
    let named: Vec<_> =
        conditions.iter().flat_map(|entry| names(entry).into_iter().map(move |name| (name, entry))).collect();
    let known: HashSet<_> = named.iter().map(|(name, _)| name).collect();
    let near_miss = |active: &String| {
        let mut inactive = named.iter().filter(|(name, _)| !profiles.contains(name)).take(MAX_PROFILES);
        let (_, entry) = inactive.find(|(name, _)| is_near(active, name))?;
        Some(entry.finding("this document's profile is not active, but one with nearly its name is"))
    };
    profiles.iter().filter(|active| !known.contains(active)).filter_map(near_miss).collect()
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
