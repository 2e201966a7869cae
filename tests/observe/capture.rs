//! A subscriber that keeps what it is told.

use std::fmt::Debug;

use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::{LookupSpan, Registry};

use crate::support::Record;

#[derive(Clone, Debug)]
pub struct Logged {
    pub level: Level,
    /// The names of the spans around it, outermost first, joined by `/`.
    pub spans: String,
    /// Every field, as `name=value`.
    pub fields: String,
}

#[derive(Clone, Default)]
pub struct Capture {
    pub events: Record<Logged>,
    /// Each span's name and fields.
    pub new_spans: Record<String>,
    pub entered_spans: Record<&'static str>,
    /// Each span that follows from another, with that one.
    pub links: Record<[&'static str; 2]>,
    pub closed_spans: Record<&'static str>,
}

impl Capture {
    pub fn subscriber(&self) -> impl Subscriber + Send + Sync + for<'a> LookupSpan<'a> + use<> {
        Registry::default().with(self.clone())
    }

    pub fn global() -> Self {
        let capture = Self::default();
        tracing::subscriber::set_global_default(capture.subscriber()).unwrap();
        capture
    }

    pub fn spans_of_events(&self) -> Vec<String> {
        self.events.entries().into_iter().map(|event| event.spans).collect()
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Capture {
    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let spans: Vec<_> = context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()).collect();
        let spans: Vec<_> = spans.iter().map(|span| span.name()).collect();
        let mut fields = Vec::new();
        event.record(&mut |field: &Field, value: &dyn Debug| fields.push(format!("{field}={value:?}")));
        self.events.push(Logged { level: *event.metadata().level(), spans: spans.join("/"), fields: fields.join(" ") });
    }

    fn on_new_span(&self, span: &Attributes<'_>, _: &Id, _: Context<'_, S>) {
        let mut text = span.metadata().name().to_owned();
        span.record(&mut |field: &Field, value: &dyn Debug| text += &format!(" {field}={value:?}"));
        self.new_spans.push(text);
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        self.entered_spans.push(context.span(id).unwrap().name());
    }

    fn on_follows_from(&self, span: &Id, follows: &Id, context: Context<'_, S>) {
        self.links.push([span, follows].map(|id| context.span(id).unwrap().name()));
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        self.closed_spans.push(context.span(&id).unwrap().name());
    }
}
