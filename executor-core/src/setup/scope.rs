//! Executors of a test's own.

use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::configurer;
use super::plan::{Additions, Plan};
use super::registry::Registry;
use super::startup::{STARTED, process_handler};
use crate::config::Options;
use crate::context::Inherited;
use crate::engine::{Engine, Goal, Kind, live};
use crate::exit::{Farewell, Patience};
use crate::failure::{Handler, TaskFailure};
use crate::ids::ScopeId;
use crate::sys::lock;
use crate::sys::park::{Deadline, Parker};

const PATIENCE_WITH_BUILT: Duration = Duration::from_secs(30);

static SCOPES: Mutex<std::collections::BTreeMap<ScopeId, Arc<Registry>>> =
    Mutex::new(std::collections::BTreeMap::new());

/// The failures that nobody has read; `None` once the scope has ended.
type Unread = Arc<Mutex<Option<Vec<TaskFailure>>>>;

/// The guard of a [`test_scope`].
#[must_use = "the scope ends when this is dropped; bind it with `let _scope = ...`"]
pub struct TestScope {
    id: ScopeId,
    registry: Arc<Registry>,
    unread: Unread,
    outer: Inherited,
    /// It has to end on the thread that it began on.
    thread_bound: PhantomData<*const ()>,
}

/// Gives this thread's calls, and their follow-ups, fresh executors made from the program's
/// definitions, so that parallel tests never meet.
///
/// Dropping the guard drains them, and panics if a failure went unread. Threads that the test
/// starts itself, and tasks of a multi-thread tokio runtime, are outside the scope.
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

    /// Drains, and hands over the failures that nobody has read, which then count as read.
    pub fn take_failures(&self) -> Vec<TaskFailure> {
        crate::exit::drain();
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
        Self { id, registry, unread, outer, thread_bound: PhantomData }
    }

    /// Waits for the executors from `build()`, which are not ours to close: a static may hold one.
    /// Gives the number of calls that each has admitted, unless the deadline came first.
    fn await_built_executors(&self, deadline: Deadline) -> Option<Vec<u64>> {
        let is_named = |engine: &Engine| self.registry.executors().any(|named| named.engine().id == engine.id);
        let built = live::all().into_iter().filter(|engine| engine.scope == Some(self.id) && !is_named(engine));
        let await_idle = |engine: Arc<Engine>| {
            let mut admitted = None;
            Parker::new().wait(deadline, |waker| {
                admitted = engine.poll_goal(Goal::Idle, waker);
                admitted.is_some()
            });
            admitted
        };
        built.map(await_idle).collect()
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
        let engines = self.registry.executors().map(|executor| executor.engine().clone()).collect();
        // A test that has failed may never open the gates at which its tasks wait.
        let mut deadline = Deadline::after(PATIENCE_WITH_BUILT);
        if std::thread::panicking() {
            self.registry.executors().for_each(crate::Executor::shutdown_now);
            deadline = Deadline::after(Duration::ZERO);
        }
        let mut farewell = Farewell::of(engines, Patience::Limited);
        // Each side may make follow-up calls to the other.
        let mut admitted = None;
        loop {
            farewell.wait();
            let before = std::mem::replace(&mut admitted, self.await_built_executors(deadline));
            if admitted.is_none() || admitted == before {
                break;
            }
        }
        farewell.close();
        std::mem::take(&mut self.outer).install();
        let registry = lock(&SCOPES).remove(&self.id);
        drop(registry);
        let unread = lock(&self.unread).take().unwrap_or_default();
        if !unread.is_empty() && !std::thread::panicking() {
            let lines: Vec<_> = unread.iter().map(TaskFailure::to_string).collect();
            panic!(
                "failures went unread in this test scope; join their handles, or call `take_failures`:\n{}",
                lines.join("\n")
            );
        }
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
