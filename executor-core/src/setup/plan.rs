//! Collects the definitions of the executors, and finds all that is wrong with them.

use std::collections::BTreeMap;
use std::panic::Location;
use std::path::PathBuf;
use std::sync::Arc;

use super::configurer::{self, AsyncConfigurer};
use super::entries::{ConfigurerEntry, ExecutorEntry, ExternalSettings, SettingsLoader, SiteEntry, in_source_order};
use super::schedules::{PlannedSchedule, ScheduleEntry};
use super::{DEFAULT_EXECUTOR, Site};
use crate::config::Kind;
use crate::executor::{ExecutorBuilder, Problem, nearest, problem_of, problem_of_none};
use crate::origin::Origin;
use crate::retry::CallPolicy;
use crate::sys::unwind::{Panic, catch};
use crate::task::BodyKind;

/// An executor that has not been built.
#[derive(Clone)]
pub struct Definition {
    /// Its description.
    pub builder: ExecutorBuilder,
    /// Where the description comes from. Messages put it after the word "from".
    pub source: String,
}

/// What a program adds at run time to what its attributes declare.
#[derive(Default)]
pub(super) struct Additions {
    pub(super) loader: Option<SettingsLoader>,
    pub(super) settings_file: Option<PathBuf>,
    pub(super) executors: Vec<(String, Definition)>,
    /// Each configurer comes with a description of where it was given.
    pub(super) configurers: Vec<(String, Arc<dyn AsyncConfigurer>)>,
}

/// The definitions of the named executors, and the problems found in them, before any is built.
#[derive(Clone)]
pub struct Plan {
    /// The executors by name. This includes the default executor, and any whose function failed.
    pub definitions: BTreeMap<String, Definition>,
    /// What is wrong.
    pub problems: Vec<Problem>,
    /// Every `#[async_task]` function of the program.
    pub sites: Vec<&'static Site>,
    pub(super) schedules: Vec<PlannedSchedule>,
    pub(super) configurer: Arc<dyn AsyncConfigurer>,
    pub(super) external: Arc<dyn ExternalSettings>,
}

/// Formats an item and its place in the source, for a message.
pub(super) fn cite(what: impl std::fmt::Display, location: &Location<'_>) -> String {
    format!("`{what}` ({}:{})", location.file(), location.line())
}

fn panicked(panic: Panic) -> String {
    format!("it panicked: {}", panic.message())
}

impl Plan {
    pub(super) fn gather(additions: Additions) -> Self {
        configurer::setting_up(|| {
            let loader = additions.loader.or_else(|| inventory::iter::<SettingsLoader>.into_iter().next().copied());
            let mut plan = Self {
                definitions: BTreeMap::new(),
                problems: Vec::new(),
                sites: in_source_order::<SiteEntry>(|entry| entry.0.location())
                    .into_iter()
                    .map(|entry| entry.0)
                    .collect(),
                schedules: Vec::new(),
                configurer: Arc::new(()),
                external: loader
                    .map_or_else(|| Arc::new(()) as _, |loader| (loader.load)(additions.settings_file.as_deref())),
            };
            plan.define_declared();
            for (name, definition) in additions.executors {
                plan.define(&name, definition.source, Ok(definition.builder));
            }
            let configurer_source = plan.choose_configurer(additions.configurers);
            let default = || Definition { builder: ExecutorBuilder::default(), source: "the defaults".into() };
            plan.definitions.entry(DEFAULT_EXECUTOR.into()).or_insert_with(default);
            plan.external.clone().add_executors(&mut plan);
            if let Some(source) = configurer_source {
                plan.customize(&source);
            }
            plan.external.clone().apply(&mut plan);
            plan.check();
            plan.plan_schedules();
            plan
        })
    }

    fn define_declared(&mut self) {
        for entry in in_source_order::<ExecutorEntry>(|entry| entry.location) {
            let outcome = catch(|| self.external.define(entry).map_err(|error| error.to_string()));
            let source = Origin { nested_item: entry.function, location: entry.location }.to_string();
            self.define(entry.name, source, outcome.map_err(panicked).flatten());
        }
    }

    fn define(&mut self, name: &str, source: String, builder: Result<ExecutorBuilder, String>) {
        let mut report = |message| self.problems.push(problem_of(name, message));
        if name.trim().is_empty() {
            report(format!("the executor from {source} has an empty name; give it one"));
        }
        if let Err(error) = &builder {
            report(format!("executor `{name}`: {source} failed: {error}"));
        }
        if let Some(first) = self.definitions.get(name) {
            report(format!(
                "executor `{name}` is defined twice, by {} and by {source}; remove or rename one",
                first.source
            ));
        } else {
            self.definitions.insert(name.into(), Definition { builder: builder.unwrap_or_default(), source });
        }
    }

    /// Returns where the configurer comes from, if the program has one.
    fn choose_configurer(&mut self, given: Vec<(String, Arc<dyn AsyncConfigurer>)>) -> Option<String> {
        let declared = in_source_order::<ConfigurerEntry>(|entry| entry.location);
        let mut sources: Vec<_> = declared.iter().map(|entry| cite((entry.type_name)(), entry.location)).collect();
        sources.extend(given.iter().map(|(source, _)| source.clone()));
        let source = sources.first()?.clone();
        if sources.len() > 1 {
            let message = format!("there are {} configurers, {}; keep one", sources.len(), sources.join(" and "));
            self.problems.push(problem_of(DEFAULT_EXECUTOR, message));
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
        Some(source)
    }

    fn customize(&mut self, configurer_source: &str) {
        for (name, definition) in &mut self.definitions {
            match catch(|| self.configurer.customize(name, definition.builder.clone())) {
                Ok(customized) => {
                    if customized.options != definition.builder.options {
                        definition.source += &format!(", customized by {configurer_source}");
                    }
                    definition.builder = customized;
                }
                Err(panic) => {
                    let message =
                        format!("executor `{name}`: `customize` of {configurer_source} failed: {}", panicked(panic));
                    self.problems.push(problem_of(name, message));
                }
            }
        }
    }

    fn check(&mut self) {
        for (name, Definition { builder, source }) in &self.definitions {
            let faults = builder.options.resolve(name).err().into_iter().flatten();
            self.problems
                .extend(faults.map(|fault| problem_of(name, format!("executor `{name}`, from {source}: {fault}"))));
        }
        for site in &self.sites {
            let (task, name) = (site.origin(), site.executor());
            let faults = site.read_policy(&*self.external).err().into_iter().flatten();
            self.problems.extend(faults.map(|fault| problem_of(name, format!("{task} has {fault}"))));
            let message = match self.definitions.get(name).map(|definition| definition.builder.options.kind) {
                None => format!("{task} names an unknown executor: {}", self.explain_unknown(name)),
                Some(Some(Kind::Lightweight)) if site.body() == BodyKind::Plain => format!(
                    "{task} is a plain function, and would stall the lightweight executor `{name}`; make it an `async fn`, \
                     or put it on a pool"
                ),
                Some(_) => continue,
            };
            self.problems.push(problem_of(name, message));
        }
    }

    /// A wrong schedule is no reason to refuse its executor's other calls.
    fn plan_schedules(&mut self) {
        for entry in in_source_order::<ScheduleEntry>(|entry| entry.site.location()) {
            let (function, executor) = (entry.site.origin(), entry.site.executor());
            let is_inline = self.definitions.get(executor).is_some_and(|it| it.builder.options.kind() == Kind::Inline);
            match entry.plan(&*self.external) {
                Ok(Some(_)) if is_inline => self.problems.push(problem_of_none(format!(
                    "{function} is scheduled on `{executor}`, which is inline and so has no thread for it; use a pool"
                ))),
                Ok(schedule) => self.schedules.extend(schedule),
                Err(faults) => {
                    self.problems.extend(faults.iter().map(|fault| problem_of_none(format!("{function} has {fault}"))))
                }
            }
        }
    }

    /// What `site`'s options come to. It is `None` if they have a fault, which the plan's own check reports.
    pub fn policy_of(&self, site: &Site) -> Option<&'static CallPolicy> {
        site.read_policy(&*self.external).ok()
    }

    pub(super) fn schedule_of(&self, site: &Site) -> Option<&PlannedSchedule> {
        self.schedules.iter().find(|planned| std::ptr::eq(planned.site(), site))
    }

    /// Whether `site` has a schedule that is turned on.
    pub fn has_schedule(&self, site: &Site) -> bool {
        self.schedule_of(site).is_some()
    }

    /// Why the executor called `name` cannot be built, or `None` if it can.
    pub(super) fn why_unavailable(&self, name: &str) -> Option<String> {
        let problems = self.problems.iter().filter(|problem| problem.affects(name));
        let messages: Vec<_> = problems.map(Problem::to_string).collect();
        if messages.is_empty() {
            return (!self.definitions.contains_key(name)).then(|| self.explain_unknown(name));
        }
        Some(messages.join("; "))
    }

    fn explain_unknown(&self, name: &str) -> String {
        let known = || self.definitions.keys().map(String::as_str);
        let guess = nearest(name, known()).map_or_else(String::new, |guess| format!(" Did you mean `{guess}`?"));
        let advice = if inventory::iter::<SettingsLoader>.into_iter().next().is_some() {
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
