//! Executors of a test's own.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::configurer;
use super::plan::{Additions, Plan};
use super::registry::Registry;
use super::startup::{STARTED, process_handler};
use crate::config::{Kind, Options};
use crate::context::{Inherited, RuntimeLink};
use crate::engine::{self, Condition, Engine, Waiter};
use crate::failure::{Cause, Handler, TaskFailure};
use crate::ids::ScopeId;
use crate::process::{self, Drain, ShutdownReport, StallPolicy};
use crate::sys::lock;
use crate::sys::park::{Deadline, Parker};
use crate::time::Clock;
use crate::{refusal, virtual_time};

/// How long the end of a scope waits for the executors from `build()`.
const BUILT_TIMEOUT: Duration = Duration::from_secs(30);

/// The scopes that have not ended.
static SCOPES: Mutex<BTreeMap<ScopeId, Arc<Registry>>> = Mutex::new(BTreeMap::new());

/// The failures that nobody has read; `None` once the scope has ended.
type Unread = Arc<Mutex<Option<Vec<TaskFailure>>>>;

/// The guard of a [`test_scope`].
#[must_use = "the scope ends when this is dropped; bind it with `let _scope = ...`"]
pub struct TestScope {
    id: ScopeId,
    registry: Arc<Registry>,
    unread: Unread,
    outer: Inherited,
    runtime: Option<RuntimeLink>,
    /// It has to end on the thread that it began on.
    thread_bound: PhantomData<*const ()>,
}

/// Gives this thread's calls, and their follow-ups, fresh executors made from the program's
/// definitions, so that parallel tests never meet.
///
/// If the scope is opened on a tokio runtime, that runtime's tasks and blocking threads are in the
/// scope too. Other threads that the test starts are not.
///
/// Dropping the guard drains the executors. It panics if a failure went unread, or a task is stuck.
pub fn test_scope() -> TestScope {
    TestScope::begin(program_plan())
}

fn program_plan() -> Plan {
    STARTED.get().map_or_else(|| Plan::gather(Additions::default()), |started| started.registry.plan.clone())
}

impl TestScope {
    /// Makes every executor of the scope run bodies on their caller, so that a call has ended when
    /// it returns. Write it as `test_scope().inline()`.
    pub fn inline(self) -> Self {
        let mut plan = self.registry.plan.clone();
        drop(self);
        for definition in plan.definitions.values_mut() {
            let options = &mut definition.builder.options;
            *options = Options { kind: Some(Kind::Inline), timing: options.timing, ..Options::default() };
        }
        Self::begin(plan)
    }

    /// Moves the scope's clock forward, and returns when the calls that are due by then have been released.
    ///
    /// The clock is real time plus what has been skipped. It decides when delayed calls and retries
    /// are due, and what the rate limit allows. A `timeout` always takes real time.
    pub fn advance(&self, duration: Duration) {
        virtual_time::skip_to(self.id, Clock::of(Some(self.id)).now() + duration);
        self.registry.advance_schedules(duration);
    }

    /// Drains, and hands over the failures that nobody has read, which then count as read.
    pub fn take_failures(&self) -> Vec<TaskFailure> {
        process::drain();
        lock(&self.unread).replace(Vec::new()).unwrap_or_default()
    }

    fn begin(plan: Plan) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = ScopeId(NEXT.fetch_add(1, Relaxed));
        let unread: Unread = Arc::new(Mutex::new(Some(Vec::new())));
        let registry =
            Arc::new_cyclic(|registry| Registry::new(plan, recorder(id, registry.clone(), unread.clone()), Some(id)));
        lock(&SCOPES).insert(id, registry.clone());
        let outer = Inherited::in_scope(id).install();
        Self { id, registry, unread, outer, runtime: RuntimeLink::of_current_runtime(id), thread_bound: PhantomData }
    }

    /// The executors from `build()`. They are not ours to close, since a static may hold one.
    fn built_engines(&self) -> Vec<Arc<Engine>> {
        let is_named = |engine: &Engine| self.registry.executors().any(|named| named.engine().id() == engine.id());
        engine::all().into_iter().filter(|engine| engine.scope() == Some(self.id) && !is_named(engine)).collect()
    }

    /// Gives the number of calls that each built executor has admitted, unless the deadline comes first.
    fn await_built_engines(&self, deadline: Deadline) -> Option<Vec<u64>> {
        let await_idle = |engine: &Arc<Engine>| {
            let (mut waiter, mut admitted) = (Waiter::new(engine, Condition::Idle), None);
            Parker::new().wait(deadline, |waker| {
                admitted = waiter.poll(waker);
                admitted.is_some()
            });
            admitted
        };
        self.built_engines().iter().map(await_idle).collect()
    }

    fn drain(&mut self) -> ShutdownReport {
        let named: Vec<_> = self.registry.executors().map(|executor| executor.engine().clone()).collect();
        // A test that has failed may never open the gates at which its tasks wait.
        let mut deadline = Deadline::after(BUILT_TIMEOUT);
        if std::thread::panicking() {
            self.registry.executors().for_each(crate::Executor::shutdown_now);
            deadline = Deadline::after(Duration::ZERO);
        }
        let mut drain = Drain::new(move || named.clone(), StallPolicy::GiveUp);
        drain.wait_for_early_work();
        // The runtime's tasks could otherwise keep the executors busy for ever.
        self.runtime = None;
        // Each side may make follow-up calls to the other.
        let mut admitted = None;
        loop {
            drain.wait_until_idle();
            let before = std::mem::replace(&mut admitted, self.await_built_engines(deadline));
            if admitted.is_none() || admitted == before {
                break;
            }
        }
        drain.close();
        let mut report = drain.into_report();
        if admitted.is_none() {
            self.built_engines().iter().for_each(|engine| report.add_unless_idle(engine));
        }
        report
    }
}

/// Shows each failure to the program's configurer, within the scope, and keeps it.
fn recorder(id: ScopeId, registry: Weak<Registry>, unread: Unread) -> Handler {
    Arc::new(move |failure| {
        let Some(registry) = registry.upgrade() else { return process_handler()(failure) };
        let inherited = Inherited::in_scope(id).in_handler();
        inherited.within(|| configurer::notify(&*registry.plan.configurer, &failure));
        if let Some(unread) = &mut *lock(&unread) {
            unread.push(failure);
        }
    })
}

impl Drop for TestScope {
    fn drop(&mut self) {
        let report = self.drain();
        self.outer.install();
        let registry = lock(&SCOPES).remove(&self.id);
        drop(registry);
        // A test need not wait for every reminder that the code under test has set.
        let is_not_due =
            |failure: &TaskFailure| matches!(failure.cause(), Cause::Task(error) if error.reason() == refusal::NOT_DUE);
        let unread = lock(&self.unread).take().unwrap_or_default();
        let unread: Vec<_> = unread.iter().filter(|failure| !is_not_due(failure)).map(TaskFailure::to_string).collect();
        let mut complaints = Vec::new();
        if report.has_given_up() {
            complaints.push(format!("calls had not ended when this test scope gave up on them:\n{report}"));
        }
        if !unread.is_empty() {
            let advice = "failures went unread in this test scope; join their handles, or call `take_failures`";
            complaints.push(format!("{advice}:\n{}", unread.join("\n")));
        }
        assert!(complaints.is_empty() || std::thread::panicking(), "{}", complaints.join("\n"));
    }
}

impl fmt::Debug for TestScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestScope").finish_non_exhaustive()
    }
}

pub(super) fn current() -> Option<Arc<Registry>> {
    let id = Inherited::current().scope?;
    lock(&SCOPES).get(&id).cloned()
}

/// Whether this thread's calls go to a test scope's executors.
pub fn in_test_scope() -> bool {
    Inherited::current().scope.is_some()
}

/// Where this thread's unread failures go.
pub(super) fn handler() -> Handler {
    current().map_or_else(process_handler, |registry| registry.handler.clone())
}
