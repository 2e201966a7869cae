//! Chooses the documents of a file that apply, by Spring Boot's rules.

use std::collections::HashSet;

use super::{Entry, Environment, Sources, Unset, profile_expression};
use crate::error::Finding;
use crate::spelling::relaxed;

/// The second is the spelling before Boot 2.4.
const ON_PROFILE: [&str; 2] = ["spring.config.activate.on-profile", "spring.profiles"];
const ON_PLATFORM: &str = "spring.config.activate.on-cloud-platform";

pub(super) fn active_entries(documents: Vec<Vec<Entry>>, environment: &Environment) -> Result<Vec<Entry>, Finding> {
    // A document's conditions are its own: no variable overrides them.
    let documents: Vec<_> = documents.into_iter().map(|entries| Sources::of(entries, Environment::default())).collect();
    let unconditional = documents
        .iter()
        .filter(|document| conditions(document).is_empty() && document.find(ON_PLATFORM).is_none())
        .flat_map(|document| document.entries.iter().cloned());
    let base = Sources::of(unconditional.collect(), environment.clone());
    let profiles = active_profiles(&base)?;
    let platform = platform(&base);

    let mut entries = Vec::new();
    for document in documents {
        let on_platform = document.find(ON_PLATFORM).is_none_or(|wanted| relaxed(&wanted.value) == platform);
        if on_platform && is_on_profile(&document, &base, &profiles)? {
            entries.extend(document.entries);
        }
    }
    Ok(entries)
}

fn conditions(document: &Sources) -> Vec<&Entry> {
    let entries = ON_PROFILE.iter().flat_map(|key| document.find_list(key));
    entries.filter(|entry| !entry.value.trim().is_empty()).collect()
}

fn is_on_profile(document: &Sources, base: &Sources, profiles: &HashSet<String>) -> Result<bool, Finding> {
    let conditions = conditions(document);
    let mut matched = conditions.is_empty();
    for entry in conditions {
        for expression in items(base, entry)? {
            matched |= profile_expression::matches(&expression, profiles).ok_or_else(|| {
                let expected = "expected profiles such as `prod`, `!dev` or `prod & (eu | us)`";
                entry.finding(expected)
            })?;
        }
    }
    Ok(matched)
}

fn active_profiles(base: &Sources) -> Result<HashSet<String>, Finding> {
    let names = |key: &str| -> Result<Vec<String>, Finding> {
        let entries = base.find_list(&format!("spring.profiles.{key}"));
        let lists: Result<Vec<_>, _> = entries.into_iter().map(|entry| items(base, entry)).collect();
        Ok(lists?.concat())
    };
    let mut pending = [names("active")?, names("include")?].concat();
    if pending.is_empty() {
        pending = names("default")?;
    }
    if pending.is_empty() {
        pending.push("default".to_owned());
    }
    let mut profiles = HashSet::new();
    while let Some(profile) = pending.pop() {
        if profiles.insert(profile.clone()) {
            pending.extend(names(&format!("group.{profile}"))?);
        }
    }
    Ok(profiles)
}

fn items(base: &Sources, entry: &Entry) -> Result<Vec<String>, Finding> {
    let list = base.expand(entry, Unset::Keep)?;
    Ok(list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect())
}

fn platform(base: &Sources) -> String {
    let is_set = |name| base.environment.find(name).is_some();
    match base.find("spring.main.cloud-platform") {
        Some(named) => relaxed(&named.value),
        None if is_set("KUBERNETES_SERVICE_HOST") && is_set("KUBERNETES_SERVICE_PORT") => "kubernetes".to_owned(),
        None => "none".to_owned(),
    }
}
