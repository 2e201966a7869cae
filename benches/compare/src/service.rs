//! The call that a service makes: a method with borrowed text, from a tokio task.

use std::hint::black_box;
use std::sync::Arc;

use offhand::async_task;
use tracing::{Instrument, Span, info_span};

use crate::meters::{count, time_calls};
use crate::pools::{Offhand, Pool, tokio_runtime};
use crate::workloads::{CALLS, WORKERS, warm};

const TO: &str = "somebody@example.com";
const SUBJECT: &str = "Your order has shipped";

struct Mailer;

impl Mailer {
    #[async_task]
    fn send(self: &Arc<Self>, to: &str, subject: &str) {
        count((self, to, subject));
    }
}

/// Where the calls are made.
#[derive(Clone, Copy)]
pub enum Context {
    Bare,
    /// In a request's span, with a registry subscriber.
    Request,
}

fn time_from_task(context: Context, call: impl Fn(&Arc<Mailer>, &str, &str) + Send + Sync + 'static) -> f64 {
    let span = match context {
        Context::Bare => Span::none(),
        Context::Request => {
            tracing::subscriber::set_global_default(tracing_subscriber::registry()).unwrap();
            info_span!("request")
        }
    };
    let (runtime, mailer) = (tokio_runtime(1), Arc::new(Mailer));
    let task = async move { time_calls(CALLS, 1, |_| call(&mailer, black_box(TO), black_box(SUBJECT))) };
    runtime.block_on(runtime.spawn(task.instrument(span))).unwrap()
}

pub fn annotated(context: Context) -> f64 {
    warm::<Offhand>(WORKERS);
    time_from_task(context, |mailer, to, subject| drop(mailer.send(to, subject)))
}

/// Clones the `Arc`, copies the texts and, in a request, runs in a child span.
pub fn by_hand<P: Pool>(context: Context) -> f64 {
    let pool = warm::<P>(WORKERS);
    time_from_task(context, move |mailer, to, subject| {
        let owned = (mailer.clone(), to.to_owned(), subject.to_owned());
        match context {
            Context::Bare => pool.fire(move || count(owned)),
            Context::Request => {
                let span = info_span!("task", function = "send", executor = "bench");
                pool.fire(move || span.in_scope(|| count(owned)));
            }
        }
    })
}
