//! The calls of a test scope that stand for stored ones, and are made only when the scope drains.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::context::{Inherited, current_delay, with_delay};
use crate::engine::Engine;
use crate::ids::ScopeId;
use crate::sys::lock;
use crate::time::Due;

static POSTPONED: Mutex<BTreeMap<ScopeId, Vec<PostponedCall>>> = Mutex::new(BTreeMap::new());

/// A call that is to be made later, in the test scope and with the delay that it has now.
pub struct PostponedCall {
    scope: ScopeId,
    due: Option<Due>,
    make: Box<dyn FnOnce() + Send>,
}

impl PostponedCall {
    /// `None` outside a test scope.
    pub fn new(make: impl FnOnce() + Send + 'static) -> Option<Self> {
        Some(Self { scope: Inherited::current().scope?, due: current_delay(), make: Box::new(make) })
    }

    /// Has the scope's next drain make the call.
    pub fn submit(self) {
        lock(&POSTPONED).entry(self.scope).or_default().push(self);
    }

    fn make(self) {
        Inherited::in_scope(self.scope).within(|| match self.due {
            Some(due) => with_delay(|_| due, self.make),
            None => (self.make)(),
        });
    }
}

/// Makes the calls of these executors' scopes. Returns whether there were any.
pub(super) fn make_calls(engines: &[Arc<Engine>]) -> bool {
    let scopes = engines.iter().filter_map(|engine| engine.scope());
    let calls: Vec<_> = scopes.filter_map(|scope| lock(&POSTPONED).remove(&scope)).flatten().collect();
    calls.into_iter().map(PostponedCall::make).count() > 0
}
