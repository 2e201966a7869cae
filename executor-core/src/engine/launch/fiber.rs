//! Lightweight tasks: futures that a private pool polls whenever they are woken.

use std::panic::Location;
use std::sync::Arc;
use std::task::Poll;

use async_task::Runnable;

use super::guest::Visit;
use crate::engine::seat::Host;
use crate::engine::{Blueprint, Config, Engine, Kind, QueueCapacity};
use crate::error_view::no_error;
use crate::failure::Reporter;
use crate::ids::ExecutorId;
use crate::origin::Origin;
use crate::task::{self, Claim, Stage};

/// The pool behind a lightweight executor. It shares that one's id, and is in no list.
pub(super) fn carriers(id: ExecutorId, owner: &Blueprint) -> Arc<Engine> {
    let config = Config {
        kind: Kind::Pool,
        max_size: owner.config.core_size,
        // At most one poll of each admitted call waits here.
        queue_capacity: QueueCapacity::Unbounded,
        timing: false,
        warn_after: None,
        ..owner.config.clone()
    };
    // A poll that is refused drops its visit, which reports for itself.
    let reporter = Arc::new(Reporter { executor: owner.reporter.executor.clone(), handler: Arc::new(drop) });
    let thread_factory = owner.thread_factory.clone();
    Engine::new(id, Blueprint { config, reporter, thread_factory, decorators: Vec::new(), adapter: None, scope: None })
}

pub(super) fn spawn(carriers: &Arc<Engine>, begin: impl FnOnce() -> Option<Visit> + Send + 'static) {
    let fiber = async move {
        if let Some(visit) = begin() {
            poll_to_end(visit).await;
        }
    };
    let carriers = carriers.clone();
    let schedule = move |runnable: Runnable| {
        let origin = Origin { nested_item: || "", location: Location::caller() };
        let (poll, _) = task::new_plain(origin, carriers.id, move || Ok(runnable.run()), no_error);
        // Wake-ups come from any thread, at any stage of the process's end.
        crate::engine::as_drainer(|| carriers.admit(poll));
    };
    let (runnable, task) = async_task::spawn(fiber, schedule);
    task.detach();
    runnable.schedule();
}

fn poll_to_end(mut visit: Visit) -> impl Future<Output = ()> {
    // Under its carrier, and not under a lender, which may end first.
    let seat = visit.seat(Host::current());
    let mut context = visit.parts().1.take_context().map(Box::new);
    let mut listing = None;
    std::future::poll_fn(move |cx| {
        drop(listing.take());
        seat.within(|| {
            let (engine, claim) = visit.parts();
            let step = |claim: &mut Claim| engine.step(claim, cx.waker());
            match &mut context {
                Some(context) => engine.in_context(claim, context, step),
                None => step(claim),
            }
            if claim.stage() == Stage::Body {
                listing = seat.suspend(cx.waker());
                return Poll::Pending;
            }
            engine.note_outcome(claim);
            if let Some(context) = context.take() {
                claim.close_context(*context);
            }
            // A carrier cannot wait for a lent place to come back.
            seat.close_place();
            visit.end(None);
            Poll::Ready(())
        })
    })
}
