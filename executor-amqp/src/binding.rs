//! An executor that is bound to a broker, from start-up to exit.

use std::mem;
use std::sync::{Arc, Mutex};

use offhand_config::{Remote, Role};
use offhand_core::Executor;
use offhand_core::hooks::broker::DrainEvent;
use tokio::sync::watch;

use crate::broker::Broker;
use crate::caller::Caller;
use crate::task::Catalogue;
use crate::worker::RunningWorker;
use crate::{io, lock};

/// The checked settings and tasks from which a binding is made.
pub(crate) struct BindingSpec {
    pub broker: Arc<Broker>,
    pub settings: Remote,
    pub tasks: Catalogue,
}

pub(crate) struct Binding {
    pub broker: Arc<Broker>,
    pub settings: Remote,
    pub caller: Arc<Caller>,
    worker: Mutex<WorkerState>,
    listening_for_replies: Mutex<Option<watch::Sender<u16>>>,
}

enum WorkerState {
    /// The program has not called `start_background` yet.
    Waiting(Catalogue),
    Running(RunningWorker),
    /// The process only makes calls, or it is draining.
    Off,
}

impl Binding {
    pub fn start(executor: &Executor, BindingSpec { broker, settings, tasks }: BindingSpec) -> Self {
        let (caller, listening) = Caller::start(executor, &broker, &settings);
        let works = settings.role != Role::Caller && !tasks.is_empty();
        let worker = if works { WorkerState::Waiting(tasks) } else { WorkerState::Off };
        Self {
            broker,
            settings,
            caller,
            worker: Mutex::new(worker),
            listening_for_replies: Mutex::new(Some(listening)),
        }
    }

    pub fn has_waiting_worker(&self) -> bool {
        matches!(*lock(&self.worker), WorkerState::Waiting(_))
    }

    pub fn start_worker(&self) {
        let mut worker = lock(&self.worker);
        *worker = match mem::replace(&mut *worker, WorkerState::Off) {
            WorkerState::Waiting(tasks) => {
                WorkerState::Running(RunningWorker::start(self.caller.executor(), &self.broker, &self.settings, tasks))
            }
            unchanged => unchanged,
        };
    }

    /// Between the two events, the drain waits for running calls, acknowledgements and confirmations.
    /// Each step holds its lock to the end, so that a second drain cannot go on before the step is done.
    pub fn on_drain(&self, event: DrainEvent) {
        match event {
            DrainEvent::Began => {
                self.caller.shorten_waits();
                let mut worker = lock(&self.worker);
                if let WorkerState::Running(worker) = mem::replace(&mut *worker, WorkerState::Off) {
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
