//! Beside `#[tracing::instrument]`, in either order, the span covers the body.

use std::sync::{Arc, Mutex};

use offhand::async_task;
use tracing::instrument;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::fixtures::pool;

/// Each span's pool and fields.
static SPANS: Mutex<Vec<(String, String)>> = Mutex::new(Vec::new());

struct Recorder;

impl<S: tracing::Subscriber> Layer<S> for Recorder {
    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        SPANS.lock().unwrap().push((pool(), span.values().to_string()));
    }
}

#[derive(Debug)]
struct Service(u8);

fn current_span() -> &'static str {
    tracing::Span::current().metadata().unwrap().name()
}

impl Service {
    #[instrument]
    #[async_task("first")]
    fn instrument_above(self: &Arc<Self>, text: &str) -> &'static str {
        current_span()
    }

    #[async_task("first")]
    #[instrument(skip(self), fields(self.number = self.0))]
    async fn instrument_below(self: &Arc<Self>, text: &str) -> &'static str {
        current_span()
    }
}

#[async_task("second")]
impl Service {
    #[instrument(skip_all, fields(number = self.0))]
    pub fn in_block(self: &Arc<Self>) -> &'static str {
        current_span()
    }
}

#[test]
fn the_span_opens_on_the_worker_with_its_usual_fields() {
    tracing::subscriber::set_global_default(tracing_subscriber::registry().with(Recorder)).unwrap();
    let service = Arc::new(Service(7));
    assert_eq!(service.instrument_above("a").join().unwrap(), "instrument_above");
    assert_eq!(service.instrument_below("b").join().unwrap(), "instrument_below");
    assert_eq!(service.in_block().join().unwrap(), "in_block");

    let expected = [
        ("first", r#"{self: Service(7), text: "a"}"#),
        ("first", r#"{text: "b", self.number: 7}"#),
        ("second", "{number: 7}"),
    ];
    assert_eq!(*SPANS.lock().unwrap(), expected.map(|(pool, fields)| (pool.into(), fields.into())));
}
