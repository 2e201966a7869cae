//! The three steps of start-up: check the settings, ask the brokers, bind the executors.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use offhand_config::{Remote, Role};
use offhand_core::hooks::{self, Definition, Plan, Registry};
use offhand_core::{Kind, Problem, RejectionPolicy};

use crate::binding::{Binding, Blueprint};
use crate::broker::{Broker, Needs};
use crate::error::Cure;
use crate::task::{self, Catalogue};
use crate::{io, lock, warn};

/// How long start-up waits to hear whether a broker accepts its settings.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);
const DEFAULT_CAPACITY: usize = 65_536;

static PREPARED: Mutex<BTreeMap<String, Blueprint>> = Mutex::new(BTreeMap::new());
static BINDINGS: OnceLock<BTreeMap<String, Binding>> = OnceLock::new();

/// Adds what is wrong with the remote tasks and the brokers' settings to `plan`. It contacts nobody.
pub fn prepare(plan: &mut Plan, settings_of: impl Fn(&str) -> Option<Remote>) {
    let mut catalogues = task::catalogues(&mut plan.problems);
    let mut prepared = BTreeMap::new();
    for (executor, definition) in &mut plan.definitions {
        let (executor, Some(settings)) = (executor.as_str(), settings_of(executor)) else { continue };
        match blueprint(executor, definition, settings, catalogues.remove(executor).unwrap_or_default()) {
            Ok(blueprint) => prepared.extend(blueprint.map(|blueprint| (executor.to_owned(), blueprint))),
            Err(why) => plan.problems.push(hooks::problem_of(executor, format!("executor `{executor}`: {why}"))),
        }
    }
    *lock(&PREPARED) = prepared;
}

/// `None` if the executor has no broker, or faults that core reports.
fn blueprint(
    executor: &str,
    definition: &mut Definition,
    settings: Remote,
    tasks: Catalogue,
) -> Result<Option<Blueprint>, String> {
    let builder = hooks::options_of_mut(&mut definition.builder);
    let (Some(url), Ok(config)) = (&settings.broker, builder.resolve(executor)) else { return Ok(None) };
    if matches!(config.rejection_policy, RejectionPolicy::DiscardOldest | RejectionPolicy::Custom(_)) {
        return Err("neither discard-oldest nor a custom rejection policy works with a broker; use block, abort, \
                    caller-runs or discard"
            .into());
    }
    if settings.role != Role::Caller {
        match config.kind {
            Kind::Inline => return Err("an inline executor has no thread for a broker's calls; use a pool".into()),
            // The calls queue on the broker, so the local queue would never fill and grow the pool.
            Kind::Pool => _ = builder.grow_first.get_or_insert(true),
            _ => {}
        }
    }
    // Only a pool has a queue unless one is asked for, but the broker always has.
    let capacity = builder.queue_capacity.map_or(Some(DEFAULT_CAPACITY), |capacity| capacity.limit());
    let broker = Arc::new(Broker::new(executor, url, &settings, capacity)?);
    Ok(Some(Blueprint { broker, settings, tasks }))
}

/// What the brokers refuse for good, such as a password. One that is merely down is no problem.
pub fn check_brokers() -> Vec<Problem> {
    let ask = |(executor, blueprint): (&String, &Blueprint)| {
        let (executor, broker) = (executor.clone(), blueprint.broker.clone());
        async move {
            let opened = tokio::time::timeout(PROBE_TIMEOUT, broker.consuming_channel(Needs::SharedQueues)).await;
            let refusal = opened.ok()?.err().filter(|error| error.cure() == Cure::Reconfiguring)?;
            Some(hooks::problem_of(&executor, format!("executor `{executor}`: {refusal}")))
        }
    };
    let questions: Vec<_> = lock(&PREPARED).iter().map(ask).collect();
    if questions.is_empty() {
        return Vec::new();
    }
    io::wait_for(futures_util::future::join_all(questions)).into_iter().flatten().collect()
}

/// Starts the workers and callers, unless a first call already has.
pub fn start(registry: &Registry) {
    bindings(registry);
}

fn bindings(registry: &Registry) -> &'static BTreeMap<String, Binding> {
    BINDINGS.get_or_init(|| {
        hooks::on_drain(|event| BINDINGS.wait().values().for_each(|binding| binding.on_drain(event)));
        let bind = |(name, blueprint): (String, Blueprint)| {
            if blueprint.tasks.is_empty() {
                warn(&name, format_args!("it has a `broker`, but none of its tasks is marked `remote`"));
            }
            let binding = Binding::start(registry.get(&name).ok()?, blueprint);
            Some((name, binding))
        };
        std::mem::take(&mut *lock(&PREPARED)).into_iter().filter_map(bind).collect()
    })
}

/// `None` if this thread's calls to `executor` stay in the process, as all do in a test scope.
pub(crate) fn binding(executor: &str, first_user: impl FnOnce() -> String) -> Option<&'static Binding> {
    if hooks::in_test_scope() {
        return None;
    }
    let registry = hooks::registry(first_user)?;
    // If the executor is unavailable, the call takes the local path, which fails with the reason.
    bindings(registry).get(executor).filter(|_| registry.get_for_call(executor).is_ok())
}
