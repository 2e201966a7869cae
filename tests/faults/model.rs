//! Random calls, cancels, resizes, pauses and shutdowns, checked against a sequential model.
//!
//! Each body waits at a gate of its own, so after each step the pool comes to rest, in a state
//! that the model predicts exactly. `MODEL_SEEDS` sets how many runs there are.

use std::collections::{BTreeSet, VecDeque};

use fastrand::Rng;
use offhand::{Executor, RejectionPolicy, TaskErrorKind, TaskHandle};

use crate::fixtures::outcome;
use crate::support::{GIVE_UP, Gate, eventually_eq};

const STEPS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    Queued,
    Running,
    Ended(Result<(), TaskErrorKind>),
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Call,
    Finish(usize),
    Cancel(usize),
    Resize { core: usize, max: usize },
    Pause,
    Resume,
    Shutdown,
    ShutdownNow,
}

#[derive(Debug, Default, PartialEq)]
struct Counts {
    completed: u64,
    rejected: u64,
    discarded: u64,
    cancelled: u64,
}

#[derive(Debug, Default)]
struct Model {
    core: usize,
    max: usize,
    capacity: usize,
    grows_first: bool,
    policy: RejectionPolicy,
    is_paused: bool,
    is_closed: bool,
    workers: usize,
    running: BTreeSet<usize>,
    queue: VecDeque<usize>,
    fates: Vec<Fate>,
    counts: Counts,
}

impl Model {
    fn random(random: &mut Rng) -> Self {
        let (core, capacity) = (random.usize(0..=2), random.usize(0..=3));
        let policies = [RejectionPolicy::Abort, RejectionPolicy::Discard, RejectionPolicy::DiscardOldest];
        let policy = policies[random.usize(..if capacity == 0 { 2 } else { 3 })].clone();
        Self {
            core,
            max: random.usize(core.max(1)..=4),
            capacity,
            grows_first: random.bool(),
            policy,
            ..Self::default()
        }
    }

    fn random_step(&self, random: &mut Rng) -> Step {
        match random.u8(..100) {
            ..45 => Step::Call,
            45..68 => random.choice(&self.running).map_or(Step::Call, |call| Step::Finish(*call)),
            68..73 => random.choice(&self.queue).map_or(Step::Call, |call| Step::Cancel(*call)),
            73..78 => random.choice(0..self.fates.len()).map_or(Step::Call, Step::Cancel),
            78..86 => Step::Resize { core: random.usize(0..=3), max: random.usize(0..=4) },
            86..90 => Step::Pause,
            90..98 => Step::Resume,
            98 => Step::Shutdown,
            _ => Step::ShutdownNow,
        }
    }

    /// Returns what `cancel` or `resize` should answer.
    fn apply(&mut self, step: Step) -> bool {
        match step {
            Step::Call => self.call(),
            Step::Finish(call) => {
                self.running.remove(&call);
                self.fates[call] = Fate::Ended(Ok(()));
                self.counts.completed += 1;
                self.settle();
            }
            Step::Cancel(call) => {
                if self.fates[call] == Fate::Queued {
                    self.queue.retain(|queued| *queued != call);
                    self.counts.cancelled += 1;
                    self.fates[call] = Fate::Ended(Err(TaskErrorKind::Cancelled));
                }
                return self.fates[call] == Fate::Ended(Err(TaskErrorKind::Cancelled));
            }
            Step::Resize { core, max } if max == 0 || core > max => return false,
            Step::Resize { core, max } => {
                (self.core, self.max) = (core, max);
                self.staff();
            }
            Step::Pause => self.is_paused = !self.is_closed,
            Step::Resume | Step::Shutdown => {
                self.is_paused = false;
                self.is_closed |= matches!(step, Step::Shutdown);
                self.staff();
            }
            Step::ShutdownNow => {
                (self.is_paused, self.is_closed) = (false, true);
                while let Some(call) = self.queue.pop_front() {
                    self.discard(call, TaskErrorKind::ShutDown);
                }
                self.settle();
            }
        }
        true
    }

    fn call(&mut self) {
        let call = self.fates.len();
        self.fates.push(Fate::Queued);
        if self.is_closed {
            return self.reject(call, TaskErrorKind::ShutDown);
        }
        let has_free_worker = !self.is_paused && self.running.len() < self.workers;
        let has_room = has_free_worker || self.queue.len() < self.capacity;
        let wants_worker = self.workers < self.core.max(1) || !has_room || self.grows_first && !has_free_worker;
        if self.may_grow() && wants_worker {
            self.workers += 1;
            self.begin(call);
        } else if has_room {
            self.queue.push_back(call);
            self.settle();
        } else if self.policy == RejectionPolicy::Abort {
            self.reject(call, TaskErrorKind::Rejected);
        } else {
            self.queue.push_back(call);
            let oldest = self.policy == RejectionPolicy::DiscardOldest;
            let victim = if oldest { self.queue.pop_front() } else { self.queue.pop_back() };
            self.discard(victim.unwrap(), TaskErrorKind::Discarded);
        }
    }

    fn may_grow(&self) -> bool {
        !self.is_paused && self.workers < self.max
    }

    /// Starts the workers that the queued calls would have started, had they come now.
    fn staff(&mut self) {
        self.settle();
        while !self.queue.is_empty()
            && self.may_grow()
            && (self.workers < self.core.max(1) || self.grows_first || self.queue.len() > self.capacity)
        {
            self.workers += 1;
            self.settle();
        }
    }

    /// Idle workers leave if they are too many, take queued calls, and leave after a shutdown.
    fn settle(&mut self) {
        self.workers = self.workers.min(self.max.max(self.running.len()));
        while !self.is_paused
            && self.running.len() < self.workers
            && let Some(call) = self.queue.pop_front()
        {
            self.begin(call);
        }
        if self.is_closed {
            self.workers = self.running.len();
        }
    }

    fn begin(&mut self, call: usize) {
        self.running.insert(call);
        self.fates[call] = Fate::Running;
    }

    fn reject(&mut self, call: usize, kind: TaskErrorKind) {
        self.counts.rejected += 1;
        self.fates[call] = Fate::Ended(Err(kind));
    }

    fn discard(&mut self, call: usize, kind: TaskErrorKind) {
        self.counts.discarded += 1;
        self.fates[call] = Fate::Ended(Err(kind));
    }
}

/// The real pool. Dropping it lets every body go, and after a failure says how to repeat it.
struct Subject {
    pool: Executor,
    calls: Vec<(Gate, TaskHandle<()>)>,
    history: Vec<String>,
}

impl Subject {
    fn like(model: &Model, seed: u64) -> Self {
        let pool = Executor::builder().core_size(model.core).max_size(model.max).queue_capacity(model.capacity);
        let pool = pool.grow_first(model.grows_first).rejection_policy(model.policy.clone()).keep_alive(10 * GIVE_UP);
        Self { pool: pool.build().unwrap(), calls: Vec::new(), history: vec![format!("seed {seed}: {model:?}")] }
    }

    fn apply(&mut self, step: Step) -> bool {
        self.history.push(format!("{step:?}"));
        match step {
            Step::Call => {
                let gate = Gate::new();
                self.calls.push((gate.clone(), self.pool.execute(gate.task())));
            }
            Step::Finish(call) => self.calls[call].0.open(),
            Step::Cancel(call) => return self.calls[call].1.cancel(),
            Step::Resize { core, max } => return self.pool.resize(core, max).is_ok(),
            Step::Pause => self.pool.pause(),
            Step::Resume => self.pool.resume(),
            Step::Shutdown => self.pool.shutdown(),
            Step::ShutdownNow => self.pool.shutdown_now(),
        }
        true
    }

    fn comes_to_rest_as(&self, model: &Model) {
        let runs_and_end = |fate: &Fate| {
            (usize::from(matches!(fate, Fate::Running | Fate::Ended(Ok(())))), matches!(fate, Fate::Ended(_)))
        };
        let seen = || self.calls.iter().map(|(gate, handle)| (gate.arrivals(), handle.is_finished())).collect();
        eventually_eq(seen, model.fates.iter().map(runs_and_end).collect::<Vec<_>>());
        eventually_eq(|| self.pool.stats().pool_size, model.workers);
        let offhand::Stats { active, queued, completed, rejected, discarded, cancelled, .. } = self.pool.stats();
        assert_eq!((active, queued), (model.running.len(), model.queue.len()));
        assert_eq!(Counts { completed, rejected, discarded, cancelled }, model.counts);
    }
}

impl Drop for Subject {
    fn drop(&mut self) {
        self.calls.iter().for_each(|(gate, _)| gate.open());
        if std::thread::panicking() {
            eprintln!("{}", self.history.join("\n"));
        }
    }
}

fn run(seed: u64) {
    let mut random = Rng::with_seed(seed);
    let mut model = Model::random(&mut random);
    let mut subject = Subject::like(&model, seed);
    for number in 0.. {
        let step = match (number < STEPS, model.is_closed, model.running.first()) {
            (true, ..) => model.random_step(&mut random),
            (false, false, _) => Step::Shutdown,
            (false, true, Some(call)) => Step::Finish(*call),
            (false, true, None) => break,
        };
        assert_eq!(subject.apply(step), model.apply(step));
        subject.comes_to_rest_as(&model);
    }
    assert!(subject.pool.await_termination(GIVE_UP));
    let fates: Vec<_> = subject.calls.drain(..).map(|(_, handle)| Fate::Ended(outcome(handle))).collect();
    assert_eq!(fates, model.fates);
}

#[test]
fn a_pool_behaves_as_its_model() {
    (0..std::env::var("MODEL_SEEDS").map_or(150, |seeds| seeds.parse().unwrap())).for_each(run);
}
