//! Collects the definitions of the executors, and finds all that is wrong with them.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::Arc;

use super::configurer::{self, AsyncConfigurer};
use super::entries::{ConfigurerEntry, ExecutorEntry, Overlay, SiteEntry, Wiring, in_source_order};
use super::{DEFAULT_EXECUTOR, Site, Startup};
use crate::engine::Kind;
use crate::executor::{Affects, ExecutorBuilder, Problem, nearest};
use crate::origin::Origin;
use crate::sys::unwind::{Panic, catch};
use crate::task::BodyKind;

/// An executor that has not been built.
#[derive(Clone)]
pub struct Definition {
    /// Its description.
    pub builder: ExecutorBuilder,
    /// Where that comes from, in words that can follow "from".
    pub source: String,
}

/// All that a set-up consists of.
#[derive(Clone)]
pub struct Plan {
    /// By name. The default executor is always there, and so is one whose function failed.
    pub definitions: BTreeMap<String, Definition>,
    /// What is wrong.
    pub problems: Vec<Problem>,
    /// Every `#[async_task]` function of the program.
    pub sites: Vec<&'static Site>,
    pub(super) configurer: Arc<dyn AsyncConfigurer>,
    pub(super) overlay: Arc<dyn Overlay>,
}

pub(super) fn at(what: impl std::fmt::Display, location: &Location<'_>) -> String {
    format!("`{what}` ({}:{})", location.file(), location.line())
}

fn panicked(panic: Panic) -> String {
    format!("it panicked: {}", panic.message())
}

impl Plan {
    pub(super) fn gather(startup: Startup) -> Self {
        configurer::setting_up(|| {
            let wiring = startup.wiring.or_else(|| inventory::iter::<Wiring>.into_iter().next().copied());
            let mut plan = Self {
                definitions: BTreeMap::new(),
                problems: Vec::new(),
                sites: in_source_order::<SiteEntry>(|entry| entry.0.location())
                    .into_iter()
                    .map(|entry| entry.0)
                    .collect(),
                configurer: Arc::new(()),
                overlay: wiring.map_or_else(|| Arc::new(()) as _, |wiring| (wiring.load)(startup.config.as_deref())),
            };
            plan.define_declared();
            for (name, definition) in startup.executors {
                plan.define(&name, definition.source, Ok(definition.builder));
            }
            plan.choose_configurer(startup.configurers);
            let default = || Definition { builder: ExecutorBuilder::default(), source: "the defaults".into() };
            plan.definitions.entry(DEFAULT_EXECUTOR.into()).or_insert_with(default);
            plan.overlay.clone().apply(&mut plan);
            plan.check();
            plan
        })
    }

    fn define_declared(&mut self) {
        for entry in in_source_order::<ExecutorEntry>(|entry| entry.location) {
            let outcome = catch(|| (entry.define)(self.overlay.settings()).map_err(|error| error.to_string()));
            let source = Origin { nested_item: entry.function, location: entry.location }.to_string();
            self.define(entry.name, source, outcome.map_err(panicked).flatten());
        }
    }

    fn define(&mut self, name: &str, source: String, builder: Result<ExecutorBuilder, String>) {
        let mut complain = |message| self.problems.push(Problem::of(name, message));
        if name.trim().is_empty() {
            complain(format!("the executor from {source} has an empty name; give it one"));
        }
        if let Err(error) = &builder {
            complain(format!("executor `{name}`: {source} failed: {error}"));
        }
        if let Some(first) = self.definitions.get(name) {
            complain(format!(
                "executor `{name}` is defined twice, by {} and by {source}; remove or rename one",
                first.source
            ));
        } else {
            self.definitions.insert(name.into(), Definition { builder: builder.unwrap_or_default(), source });
        }
    }

    fn choose_configurer(&mut self, given: Vec<(String, Arc<dyn AsyncConfigurer>)>) {
        let declared = in_source_order::<ConfigurerEntry>(|entry| entry.location);
        let mut sources: Vec<_> = declared.iter().map(|entry| at((entry.type_name)(), entry.location)).collect();
        sources.extend(given.iter().map(|(source, _)| source.clone()));
        let Some(source) = sources.first().cloned() else { return };
        if sources.len() > 1 {
            let message = format!("there are {} configurers, {}; keep one", sources.len(), sources.join(" and "));
            self.problems.push(Problem::of(DEFAULT_EXECUTOR, message));
        }
        let chosen = given.into_iter().next().filter(|_| declared.is_empty());
        let builder =
            chosen.map_or_else(configurer::declared, |(_, configurer)| Ok(configurer)).and_then(|configurer| {
                self.configurer = configurer;
                catch(|| self.configurer.default_executor()).map_err(panicked)
            });
        if !builder.as_ref().is_ok_and(ExecutorBuilder::is_untouched) {
            self.define(DEFAULT_EXECUTOR, format!("the configurer {source}"), builder);
        }
    }

    fn check(&mut self) {
        for (name, Definition { builder, source }) in &self.definitions {
            let faults = builder.options.resolve(name).err().into_iter().flatten();
            self.problems
                .extend(faults.map(|fault| Problem::of(name, format!("executor `{name}`, from {source}: {fault}"))));
        }
        for site in &self.sites {
            let (task, name) = (site.origin(), site.executor());
            let message = match self.definitions.get(name).map(|definition| definition.builder.options.kind) {
                None => format!("{task} names an unknown executor: {}", self.explain_unknown(name)),
                Some(Some(Kind::Lightweight)) if site.body() == BodyKind::Plain => format!(
                    "{task} is a plain function, and would stall the lightweight executor `{name}`; make it an `async fn`, \
                     or put it on a pool"
                ),
                Some(_) => continue,
            };
            self.problems.push(Problem::of(name, message));
        }
    }

    /// Why calls cannot go to `name`, if there is a reason.
    pub(super) fn obstacle_to(&self, name: &str) -> Option<String> {
        let applies = |problem: &&Problem| match &problem.affects {
            Affects::All => true,
            Affects::Executor(affected) => affected == name,
        };
        let messages: Vec<_> = self.problems.iter().filter(applies).map(Problem::to_string).collect();
        if messages.is_empty() {
            return (!self.definitions.contains_key(name)).then(|| self.explain_unknown(name));
        }
        Some(messages.join("; "))
    }

    fn explain_unknown(&self, name: &str) -> String {
        let known = || self.definitions.keys().map(String::as_str);
        let guess = nearest(name, known()).map_or_else(String::new, |guess| format!(" Did you mean `{guess}`?"));
        let advice = if inventory::iter::<Wiring>.into_iter().next().is_some() {
            format!("Define it with `#[executor({name:?})]`; if another crate does, add `use that_crate as _;`")
        } else {
            "Registration is unavailable in this program, as no constructors ran: define it with `offhand::builder()`"
                .into()
        };
        format!(
            "there is no `{name}`.{guess} The known ones are `{}`. {advice}",
            known().collect::<Vec<_>>().join("`, `")
        )
    }
}
