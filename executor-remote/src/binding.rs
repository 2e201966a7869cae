//! An executor that is bound to a broker, from start-up to exit.

use std::mem;
use std::sync::{Arc, Mutex, Once};

use offhand_config::{Remote, Role};
use offhand_core::hooks::broker::DrainEvent;
use offhand_core::hooks::lock;
use offhand_core::hooks::macros::Site;
use offhand_core::hooks::settings::Registry;
use offhand_core::{Executor, Problem};
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use crate::broker::Broker;
use crate::caller::Caller;
use crate::io;
use crate::outbox::outbox;
use crate::task::PlannedTask;
use crate::worker::Worker;

/// The checked settings and tasks from which a binding is made.
pub(crate) struct BindingSpec {
    pub broker: Arc<dyn Broker>,
    pub settings: Remote,
    pub tasks: Vec<PlannedTask>,
}

pub(crate) struct Binding {
    spec: BindingSpec,
    caller: Arc<Caller>,
    worker: Mutex<WorkerState>,
    closed: Once,
}

enum WorkerState {
    /// The program has not called `start_background` yet.
    Waiting,
    Running {
        stop: oneshot::Sender<()>,
        taking_calls: JoinHandle<()>,
    },
    /// The process only makes calls, or it is draining.
    Off,
}

impl Binding {
    pub fn start(executor: &Executor, spec: BindingSpec) -> Self {
        let (sender, calls) = outbox(spec.settings.confirm_timeout);
        let caller = Caller::start(executor, &spec.settings, sender, spec.broker.can_delay());
        spec.broker.clone().start_caller(calls, caller.replies().clone());
        let works = spec.settings.role != Role::Caller && !spec.tasks.is_empty();
        let worker = if works { WorkerState::Waiting } else { WorkerState::Off };
        Self { spec, caller, worker: Mutex::new(worker), closed: Once::new() }
    }

    pub fn broker(&self) -> Arc<dyn Broker> {
        self.spec.broker.clone()
    }

    pub fn caller(&self) -> &Arc<Caller> {
        &self.caller
    }

    pub fn carries(&self, site: &Site) -> bool {
        self.spec.tasks.iter().any(|planned| std::ptr::eq(planned.task.site, site))
    }

    pub fn has_waiting_worker(&self) -> bool {
        matches!(*lock(&self.worker), WorkerState::Waiting)
    }

    /// Names each receiver that the worker needs and the program has not provided.
    pub fn worker_problems(&self, registry: &Registry) -> Vec<Problem> {
        let tasks = self.spec.tasks.iter().filter(|_| self.has_waiting_worker());
        let runs = |planned: &&PlannedTask| !Worker::is_turned_off(planned, registry);
        tasks.filter(runs).filter_map(|it| registry.receiver(it.task.site, it.task.receiver).err()).collect()
    }

    pub fn start_worker(&self, registry: &Registry) {
        let mut state = lock(&self.worker);
        if matches!(*state, WorkerState::Waiting) {
            let BindingSpec { broker, settings, tasks } = &self.spec;
            let worker = Worker::new(self.caller.executor(), settings, tasks, registry);
            let (stop, stopped) = oneshot::channel();
            let taking_calls = io::runtime().spawn(broker.clone().work(worker.into(), stopped));
            *state = WorkerState::Running { stop, taking_calls };
        }
    }

    /// Between the two events, the drain waits for running calls, acknowledgements and confirmations.
    /// A second drain cannot go on before the first one's step is done.
    pub fn on_drain(&self, event: DrainEvent) {
        match event {
            DrainEvent::Began => {
                self.caller.replies().begin_drain(self.spec.settings.confirm_timeout);
                let mut worker = lock(&self.worker);
                if let WorkerState::Running { stop, taking_calls } = mem::replace(&mut *worker, WorkerState::Off) {
                    drop(stop);
                    let _ = io::wait_for(taking_calls);
                }
            }
            DrainEvent::Ended => {
                self.caller.replies().abandon();
                self.closed.call_once(|| io::wait_for(self.broker().close()));
            }
        }
    }
}
