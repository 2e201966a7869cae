//! The steps of start-up: check the settings, ask the brokers, bind the executors, and start the workers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use offhand_config::{Remote, Role};
use offhand_core::hooks::broker::{CallPolicy, RetryPolicy, on_drain};
use offhand_core::hooks::lock;
use offhand_core::hooks::macros::Site;
use offhand_core::hooks::settings::{Definition, Plan, Registry, in_test_scope, options_of_mut, problem_of, registry};
use offhand_core::{Kind, Problem, RejectionPolicy};

use crate::binding::{Binding, BindingSpec};
use crate::broker::{Broker, BrokerSpec};
use crate::error::Severity;
use crate::io;
use crate::task::{self, PlannedTask, RemoteTask};
use crate::warnings::warn;

/// How long start-up waits to hear whether a broker accepts its settings.
const PROBE_TIMEOUT: Duration = Duration::from_secs(20);

/// Makes the broker that a URL names, or says what is wrong with the settings. It gives `None` if this build lacks that broker.
type NewBroker = fn(&BrokerSpec<'_>) -> Option<Result<Arc<dyn Broker>, String>>;

static PREPARED: Mutex<BTreeMap<String, BindingSpec>> = Mutex::new(BTreeMap::new());
/// The policies of the executors that have `retries`, for the calls that stay in the process.
static POLICIES: Mutex<BTreeMap<String, RetryPolicy>> = Mutex::new(BTreeMap::new());
static BINDINGS: OnceLock<BTreeMap<String, Binding>> = OnceLock::new();

/// Adds the mistakes in the remote tasks and the brokers' settings to `plan`, without connecting to a broker.
pub fn prepare(plan: &mut Plan, settings_of: impl Fn(&str) -> Option<Remote>, new_broker: NewBroker) {
    let mut tasks = task::by_executor(&mut plan.problems);
    let mut prepared = BTreeMap::new();
    for executor in plan.definitions.keys().cloned().collect::<Vec<_>>() {
        let Some(settings) = settings_of(&executor) else { continue };
        let tasks = plan_tasks(plan, &executor, &settings, &tasks.remove(&*executor).unwrap_or_default());
        let definition = plan.definitions.get_mut(&executor).expect("the name is one of its keys");
        match tasks.and_then(|tasks| spec(&executor, definition, settings, tasks, new_broker)) {
            Ok(spec) => prepared.extend(spec.map(|spec| (executor, spec))),
            Err(why) => plan.problems.push(problem_of(&executor, format!("executor `{executor}`: {why}"))),
        }
    }
    *lock(&PREPARED) = prepared;
}

fn plan_tasks(
    plan: &Plan,
    executor: &str,
    settings: &Remote,
    tasks: &[&'static RemoteTask],
) -> Result<Vec<PlannedTask>, String> {
    if settings.broker.is_some() {
        check_keys(plan, executor, tasks)?;
    }
    let own_policy = |task: &RemoteTask| plan.policy_of(task.site).unwrap_or(CallPolicy::NONE);
    if settings.retries > 0 {
        if !tasks.is_empty() && tasks.iter().all(|task| own_policy(task).retry.is_some()) {
            return Err("`retries` has no effect, since each `remote` task has a `retry` of its own; remove it".into());
        }
        lock(&POLICIES).insert(executor.to_owned(), settings.retry_policy());
    }
    Ok(tasks
        .iter()
        .map(|&task| PlannedTask { task, policy: with_executors_retry(executor, own_policy(task)) })
        .collect())
}

/// The broker keeps the lines of the remote calls, and this process those of the others.
fn check_keys(plan: &Plan, executor: &str, tasks: &[&'static RemoteTask]) -> Result<(), String> {
    let is_local = |site: &Site| !tasks.iter().any(|task| std::ptr::eq(task.site, site));
    let local = plan.sites.iter().find(|site| site.executor() == executor && site.has_key() && is_local(site));
    let Some((local, remote)) = local.zip(tasks.iter().find(|task| task.site.has_key())) else { return Ok(()) };
    Err(format!(
        "{} is `remote` and `{}` is not, so their calls with one `key` would not keep their order; make both \
         `remote`, or move one to another executor",
        remote.place(),
        local.function()
    ))
}

fn with_executors_retry(executor: &str, own: &'static CallPolicy) -> &'static CallPolicy {
    let retry = own.retry.is_none().then(|| lock(&POLICIES).get(executor).cloned()).flatten();
    retry.map_or(own, |retry| CallPolicy { retry: Some(retry), timeout: own.timeout }.intern())
}

/// Returns `None` if the executor has no broker, or if its settings have a mistake that core reports already.
fn spec(
    executor: &str,
    definition: &mut Definition,
    settings: Remote,
    tasks: Vec<PlannedTask>,
    new_broker: NewBroker,
) -> Result<Option<BindingSpec>, String> {
    let builder = options_of_mut(&mut definition.builder);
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
    settings.check_durations()?;
    let capacity = builder.queue_capacity;
    let broker = new_broker(&BrokerSpec { executor, url, settings: &settings, capacity, tasks: &tasks }).transpose()?;
    Ok(broker.map(|broker| BindingSpec { broker, settings, tasks }))
}

/// Returns the brokers' permanent errors, such as a wrong password. A broker that is down does not stop start-up.
pub fn check_brokers() -> Vec<Problem> {
    let ask = |(executor, spec): (&String, &BindingSpec)| {
        let (executor, broker) = (executor.clone(), spec.broker.clone());
        async move {
            let opened = tokio::time::timeout(PROBE_TIMEOUT, broker.check()).await;
            let refusal = opened.ok()?.err().filter(|error| Severity::of(error) == Severity::Permanent)?;
            Some(problem_of(&executor, format!("executor `{executor}`: {refusal}")))
        }
    };
    let questions: Vec<_> = lock(&PREPARED).iter().map(ask).collect();
    if questions.is_empty() {
        return Vec::new();
    }
    io::wait_for(futures_util::future::join_all(questions)).into_iter().flatten().collect()
}

/// Connects the executors to their brokers, unless a first call already has. No worker takes calls yet.
pub fn bind(registry: &Registry) {
    bindings(registry);
}

/// Describes the workers that wait for [`start_workers`], if there are any.
pub fn waiting_workers() -> Option<String> {
    let waiting = BINDINGS.get()?.iter().filter(|(_, binding)| binding.has_waiting_worker());
    let names: Vec<_> = waiting.map(|(executor, _)| format!("`{executor}`")).collect();
    (!names.is_empty()).then(|| format!("the remote worker of {}", names.join(" and ")))
}

/// Whether `site`'s calls go through a broker.
pub fn is_remote(registry: &Registry, site: &Site) -> bool {
    bindings(registry).get(site.executor()).is_some_and(|binding| binding.carries(site))
}

/// What keeps the workers from starting.
pub fn worker_problems(registry: &Registry) -> Vec<Problem> {
    bindings(registry).values().flat_map(|binding| binding.worker_problems(registry)).collect()
}

/// Lets the workers take calls from their brokers.
pub fn start_workers(registry: &Registry) {
    bindings(registry).values().for_each(|binding| binding.start_worker(registry));
}

fn bindings(registry: &Registry) -> &'static BTreeMap<String, Binding> {
    BINDINGS.get_or_init(|| {
        on_drain(|event| BINDINGS.wait().values().for_each(|binding| binding.on_drain(event)));
        let bind = |(name, spec): (String, BindingSpec)| {
            if spec.tasks.is_empty() {
                warn(&name, format_args!("it has a `broker`, but none of its tasks is marked `remote`"));
            }
            let binding = Binding::start(registry.get(&name).ok()?, spec);
            Some((name, binding))
        };
        std::mem::take(&mut *lock(&PREPARED)).into_iter().filter_map(bind).collect()
    })
}

/// `None` if this thread's calls to `executor` stay in the process, as all do in a test scope.
pub(crate) fn binding(executor: &str, first_user: impl FnOnce() -> String) -> Option<&'static Binding> {
    if in_test_scope() {
        return None;
    }
    let registry = registry(first_user)?;
    // If the executor is unavailable, the call takes the local path, which fails with the reason.
    bindings(registry).get(executor).filter(|_| registry.get_for_call(executor).is_ok())
}

/// The policy of a call that stays in the process.
pub(crate) fn local_policy(site: &Site) -> &'static CallPolicy {
    with_executors_retry(site.executor(), site.policy().unwrap_or(CallPolicy::NONE))
}
