//! Lays the settings over what the code defines.

use std::collections::{BTreeMap, BTreeSet};

use offhand_core::Kind;
use offhand_core::hooks::settings::{DEFAULT_EXECUTOR, Options};

use super::aliases::{Alias, Meaning};
use super::findings::Findings;
use super::grouping::{ExecutorEntries, KeyOrAlias, group_by_executor};
use super::keys::{BROKER, KIND, Key, QUEUE_CAPACITY, Target, Values, key};
use super::remote::{BrokerKind, BrokerUrl, Remote};
use crate::Origin;
use crate::error::{Finding, quoted};
use crate::source::{Entry, Sources, Unset, has_placeholder};
use crate::spelling::{is_near, nearest};
use crate::value::Expected;

/// What the code says, before any setting.
pub(crate) struct Program {
    /// The names of the executors that the code defines. The default executor is always among them.
    pub defined: BTreeSet<String>,
    /// Whether the code left the default executor's options alone, apart from customizing it.
    pub is_default_untouched: bool,
    /// Each executor's options after the configurer has customized them, also if only the settings define it.
    pub options: BTreeMap<String, Options>,
    /// The names of executors that tasks use.
    pub called: Vec<&'static str>,
    /// For each executor, the program's own keys that its `#[executor]` function read.
    pub own_keys: BTreeMap<String, BTreeSet<String>>,
    /// The brokers that this build can reach.
    brokers: &'static [BrokerKind],
    /// The names of executors that `remote` tasks use.
    called_remotely: Vec<&'static str>,
}

/// One executor, with the settings applied.
#[derive(PartialEq)]
pub(crate) struct Resolved {
    pub name: String,
    pub values: Values,
    /// Where each key that the settings name comes from.
    pub given: BTreeMap<&'static str, Origin>,
    /// Where the file first names it.
    pub mention: Option<Origin>,
}

impl Program {
    pub fn new(brokers: &'static [BrokerKind], called_remotely: Vec<&'static str>) -> Self {
        Self {
            defined: BTreeSet::new(),
            is_default_untouched: true,
            options: BTreeMap::new(),
            called: Vec::new(),
            own_keys: BTreeMap::new(),
            brokers,
            called_remotely,
        }
    }

    pub fn resolve(&self, sources: &Sources, findings: &mut Findings) -> Vec<Resolved> {
        sources.warnings().iter().for_each(|warning| findings.warn(warning.clone()));
        let defined: Vec<_> = self.defined.iter().map(String::as_str).collect();
        let groups = group_by_executor(sources, &defined, &self.called, findings);
        groups.into_iter().map(|entries| self.resolve_one(entries, sources, findings)).collect()
    }

    fn resolve_one(&self, entries: ExecutorEntries, sources: &Sources, findings: &mut Findings) -> Resolved {
        let ExecutorEntries { name, mention, mut settings } = entries;
        let code = self.options.get(&name).cloned().unwrap_or_default();
        let mut resolved = Resolved {
            values: Values { options: code.clone(), remote: Remote::defaults(&name) },
            name,
            given: BTreeMap::new(),
            mention: mention.map(|entry| entry.origin.clone()),
        };

        // The kind decides what the other settings mean.
        settings.sort_by_key(|(setting, _)| setting.name() != KIND);
        for (setting, entry) in settings {
            match resolved.apply(setting, entry, sources) {
                Ok(None) => {}
                Ok(Some(warning)) => findings.warn(warning),
                Err(error) => findings.error(Some(&resolved.name), error),
            }
        }
        if self.has_growth_order_from_code(&resolved.name) {
            resolved.keep_growth_order(&code);
        }
        self.check_broker(&resolved, findings);
        self.check_retries(&resolved, findings);
        self.check_name(&resolved, findings);
        resolved
    }

    /// Customizing does not count. Otherwise adding a time-out to all executors would change how some of them grow.
    fn has_growth_order_from_code(&self, name: &str) -> bool {
        self.defined.contains(name) && !(name == DEFAULT_EXECUTOR && self.is_default_untouched)
    }

    fn check_broker(&self, resolved: &Resolved, findings: &mut Findings) {
        let Some(kind) = resolved.values.remote.broker.as_ref().map(BrokerUrl::kind) else { return };
        let mut refuse = |origin, message| findings.error(Some(&resolved.name), Finding::at(origin, message));
        if let Some(origin) = resolved.given.get(BROKER).filter(|_| !self.brokers.contains(&kind)) {
            let message = format!(
                "executor {} has a `broker`, but offhand was built without its `{}` feature; \
                 turn that on in Cargo.toml, or remove `broker`",
                quoted(&resolved.name),
                kind.feature(),
            );
            refuse(origin, message);
        }
        let (keys, place) = kind.foreign_keys();
        for (key, origin) in keys.iter().filter_map(|key| resolved.given.get_key_value(key)) {
            refuse(
                origin,
                format!("`{key}` has no effect {place}; remove it from executor {}", quoted(&resolved.name)),
            );
        }
    }

    /// With a broker they still shape its queues, which a process without tasks may look into.
    fn check_retries(&self, resolved: &Resolved, findings: &mut Findings) {
        let has_effect = resolved.values.remote.broker.is_some() || self.called_remotely.contains(&&*resolved.name);
        let given = ["retries", "retry-delays"].into_iter().find_map(|key| resolved.given.get_key_value(key));
        if let Some((key, origin)) = given.filter(|_| !has_effect) {
            let message = format!(
                "`{key}` concerns the `remote` tasks of executor {0}, and it has none; remove it, and write \
                 `#[async_task({1:?}, retry(max_retries = 3, delay = \"1s\"))]` on the functions to retry",
                quoted(&resolved.name),
                resolved.name,
            );
            findings.error(Some(&resolved.name), Finding::at(origin, message));
        }
    }

    /// A misspelt name creates a new executor, and the executor that was meant would keep its defaults.
    fn check_name(&self, resolved: &Resolved, findings: &mut Findings) {
        let name = resolved.name.as_str();
        let known = || self.defined.iter().map(String::as_str).chain(self.called.iter().copied());
        let Some(mention) = resolved.mention.as_ref().filter(|_| known().all(|known| known != name)) else { return };
        let unused = format!("executor {} exists only in the settings, and no task names it", quoted(name));
        match nearest(name, known().filter(|known| is_near(name, known))) {
            Some(meant) => {
                let advice = "Correct the name, or define the executor in the code if it is a separate one";
                let message = format!("{unused}; did you mean {}? {advice}", quoted(meant));
                findings.error(Some(meant), Finding::at(mention, message));
            }
            None => findings.warn(Finding::at(mention, unused)),
        }
    }
}

impl Resolved {
    /// The keys that the settings name, with their places, for a message about impossible ones.
    pub fn places(&self) -> String {
        let places: Vec<_> = self.given.iter().map(|(key, origin)| format!("{key} at {origin}")).collect();
        places.join(", ")
    }

    /// Applies one entry. Returns a warning if the entry does not have the effect that its author expects.
    fn apply(&mut self, setting: KeyOrAlias, entry: &Entry, sources: &Sources) -> Result<Option<Finding>, Finding> {
        let is_secret = matches!(setting, KeyOrAlias::Own(Key { target: Target::Broker, .. }));
        let refuse = |expected: Expected| {
            let found = if is_secret { String::new() } else { found(&entry.value) };
            entry.finding(format_args!("expected {expected}{found}"))
        };
        let meaning = match setting {
            KeyOrAlias::Own(key) => {
                let unset = if is_secret { Unset::Refuse } else { Unset::RefuseByName };
                Meaning::Sets(vec![(key.name.as_str(), sources.expand(entry, unset)?)])
            }
            KeyOrAlias::Alias(alias) => {
                (alias.translate)(&sources.expand(entry, alias.unset)?, &self.values).map_err(refuse)?
            }
        };
        match meaning {
            Meaning::Ignored(reason) => Ok(Some(entry.finding(format_args!("has no effect, as {reason}")))),
            Meaning::Sets(values) => {
                for (name, text) in values {
                    self.set(key(name), &text, &entry.origin).map_err(refuse)?;
                }
                let is_kept = matches!(setting, KeyOrAlias::Alias(Alias { unset: Unset::Keep, .. }))
                    && sources.expand(entry, Unset::Refuse).is_err();
                Ok(is_kept.then(|| entry.finding("nothing sets its placeholder, which stays as text")))
            }
        }
    }

    fn set(&mut self, key: &'static Key, text: &str, origin: &Origin) -> Result<(), Expected> {
        let kind = self.values.options.kind();
        key.read(&mut self.values, text)?;
        self.given.insert(&key.name, origin.clone());
        // An operator who changes the kind has no way to remove the code's settings for the old kind.
        if self.values.options.kind() != kind {
            self.values.options.drop_what_the_kind_lacks();
        }
        Ok(())
    }

    /// Setting a capacity turns `grow_first` off by default. A capacity from the settings must not change the
    /// growth order that the code chose.
    fn keep_growth_order(&mut self, code: &Options) {
        let is_overridden = self.values.options.kind() == Kind::Pool && self.given.contains_key(QUEUE_CAPACITY);
        let options = &mut self.values.options;
        if is_overridden && options.grows_first() != code.grows_first() {
            options.grow_first.get_or_insert(code.grows_first());
        }
    }
}

/// Quotes a wrong value only if it is a plain word or number. A broker's URL under the wrong key stays hidden.
fn found(written: &str) -> String {
    let is_plain = written.len() <= 32 && written.chars().all(|c| c.is_alphanumeric() || " .,-_+#\"'".contains(c));
    match written.trim() {
        "" => ", found nothing".to_owned(),
        _ if has_placeholder(written) => ", which its placeholder does not give".to_owned(),
        value if is_plain => format!(", found `{value}`"),
        _ => String::new(),
    }
}
