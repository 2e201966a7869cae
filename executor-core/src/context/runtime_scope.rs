//! The tokio runtimes that belong to a test scope, because the scope was opened on them.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, ThreadId};

use crate::ids::ScopeId;
use crate::sys::lock;
use crate::sys::runtime::{self, RuntimeId};

struct Link {
    runtime: RuntimeId,
    scope: ScopeId,
    opened_on: ThreadId,
}

static LINKS: Mutex<Vec<Link>> = Mutex::new(Vec::new());
/// Outside tests this is never set, so it is all that a call reads.
static HAS_LINKS: AtomicBool = AtomicBool::new(false);

/// While this lives, the tasks and blocking threads of a runtime are in the scope.
pub(crate) struct RuntimeLink(ScopeId);

impl RuntimeLink {
    pub(crate) fn of_current_runtime(scope: ScopeId) -> Option<Self> {
        let link = Link { runtime: runtime::current_id()?, scope, opened_on: thread::current().id() };
        let mut links = lock(&LINKS);
        links.push(link);
        HAS_LINKS.store(true, Relaxed);
        Some(Self(scope))
    }
}

impl Drop for RuntimeLink {
    fn drop(&mut self) {
        let mut links = lock(&LINKS);
        links.retain(|link| link.scope != self.0);
        HAS_LINKS.store(!links.is_empty(), Relaxed);
    }
}

#[inline]
pub(super) fn current() -> Option<ScopeId> {
    HAS_LINKS.load(Relaxed).then(find)?
}

/// Of nested scopes the innermost counts. A runtime that several tests share belongs to none of them.
#[cold]
fn find() -> Option<ScopeId> {
    let (runtime, links) = (runtime::current_id()?, lock(&LINKS));
    let mut ours = links.iter().rev().filter(|link| link.runtime == runtime);
    let innermost = ours.next()?;
    ours.all(|link| link.opened_on == innermost.opened_on).then_some(innermost.scope)
}
