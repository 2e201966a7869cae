//! An executor that is bound to a broker, from start-up to exit.

use std::sync::{Arc, Mutex};

use offhand_config::{Remote, Role};
use offhand_core::Executor;
use offhand_core::hooks::DrainEvent;
use tokio::sync::watch;

use crate::broker::Broker;
use crate::caller::Caller;
use crate::task::Catalogue;
use crate::worker::RunningWorker;
use crate::{io, lock};

/// All that a binding is made from. It has been checked.
pub(crate) struct Blueprint {
    pub broker: Arc<Broker>,
    pub settings: Remote,
    pub tasks: Catalogue,
}

pub(crate) struct Binding {
    pub broker: Arc<Broker>,
    pub settings: Remote,
    pub caller: Arc<Caller>,
    worker: Mutex<Option<RunningWorker>>,
    listening_for_replies: Mutex<Option<watch::Sender<u16>>>,
}

impl Binding {
    pub fn start(executor: &Executor, Blueprint { broker, settings, tasks }: Blueprint) -> Self {
        let (caller, listening) = Caller::start(executor, &broker, &settings);
        let works = settings.role != Role::Caller && !tasks.is_empty();
        let worker = works.then(|| RunningWorker::start(executor, &broker, &settings, tasks));
        Self {
            broker,
            settings,
            caller,
            worker: Mutex::new(worker),
            listening_for_replies: Mutex::new(Some(listening)),
        }
    }

    /// Between the two events the drain waits for running calls, acknowledgements and confirmations.
    /// Each step keeps its lock, so that a second drain waits for it.
    pub fn on_drain(&self, event: DrainEvent) {
        match event {
            DrainEvent::Began => {
                self.caller.shorten_waits();
                let mut worker = lock(&self.worker);
                if let Some(worker) = worker.take() {
                    io::wait_for(worker.end());
                }
            }
            DrainEvent::Ended => {
                self.caller.abandon_calls();
                let mut listening = lock(&self.listening_for_replies);
                if listening.take().is_some() {
                    let broker = self.broker.clone();
                    io::wait_for(async move { broker.close().await });
                }
            }
        }
    }
}
