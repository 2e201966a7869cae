//! Ends a handle, without knowing the type of its result.

use std::any::type_name;
use std::panic::catch_unwind;

use offhand_core::hooks::broker::{Resolver, Unreported, task_error};
use offhand_core::{Executor, TaskError};

use crate::message::{Fault, Reply};

pub(super) trait ErasedResolver: Send {
    fn reply(self: Box<Self>, executor: &Executor, reply: Reply);
    /// Ends a call that reached the broker.
    fn give_up(self: Box<Self>, error: TaskError);
    /// Ends a call that may not have reached the broker. If its handle is gone, the caller must make the report.
    fn fail(self: Box<Self>, error: TaskError) -> Option<Unreported>;
}

pub(super) struct TypedResolver<R> {
    pub resolver: Resolver<R>,
    pub read: fn(&[u8]) -> Option<R>,
}

impl<R: Send> ErasedResolver for TypedResolver<R> {
    fn reply(self: Box<Self>, executor: &Executor, reply: Reply) {
        let Self { resolver, read } = *self;
        let outcome = match reply {
            Reply::Returned(json) => catch_unwind(|| read(&json)).ok().flatten().ok_or_else(|| {
                (Fault::ResultLost, format!("the task ran, but its result is not a `{}`", type_name::<R>()))
            }),
            Reply::Failed(fault, why) => Err((fault, why)),
        };
        resolver.answer(outcome.map_err(|(fault, why)| task_error(executor, fault.kind(), why)));
    }

    fn give_up(self: Box<Self>, error: TaskError) {
        self.resolver.answer(Err(error));
    }

    fn fail(self: Box<Self>, error: TaskError) -> Option<Unreported> {
        self.resolver.fail_without_reporting(error)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use offhand_core::hooks::broker as remote;
    use offhand_core::hooks::macros::{
        BodyKind, ErrorView, ResultShape, SendShape, Site, ValueShape, ViewError, no_error,
    };
    use offhand_core::{ExecutorBuilder, TaskErrorKind};

    use super::*;
    use crate::message::{Codec, CodecProbe, ErrorAsText};
    use crate::task::Invocation;

    static SITE: Site = Site::new(|| "task", "mail", std::panic::Location::caller(), BodyKind::Plain, None);

    /// Checks that a worker writes `output` as `expected`, and gives what a caller reads from that reply.
    fn exchange<S: SendShape<R>, R: Send + 'static>(
        output: R,
        codec: Codec<R>,
        expected: (&str, &str),
        view: impl ViewError<S::Error>,
    ) -> Result<S::Value, TaskError<S::Error>> {
        let (invocation, read) = (Invocation { receiver: None, wants_reply: true }, codec.read);
        let reply = invocation.returned::<S, R>(output, codec, view, |_| true).reply.unwrap();
        let (outcome, body) = reply.to_parts();
        assert_eq!((outcome, str::from_utf8(&body).unwrap()), expected);
        let executor = ExecutorBuilder::fixed(1).name("mail").build().unwrap();
        let (resolver, _, handle) = remote::promise::<S, R>(&executor, &SITE, view);
        Box::new(TypedResolver { resolver, read }).reply(&executor, Reply::from_parts(outcome, body.into_owned()));
        handle.join()
    }

    #[test]
    fn a_version_1_reply_is_the_json_of_the_return_type_as_written() {
        let number = exchange::<ValueShape, _>(250, CodecProbe::<u16>::NEW.codec(), ("returned", "250"), no_error);
        assert_eq!(number.unwrap(), 250);
        exchange::<ValueShape, _>((), CodecProbe::<()>::NEW.codec(), ("returned", "null"), no_error).unwrap();

        let result = |output, json| {
            let codec = CodecProbe::<Result<u16, String>>::NEW.codec();
            exchange::<ResultShape, _>(output, codec, ("returned", json), |error| ErrorView::Display(error))
        };
        assert_eq!(result(Ok(250), r#"{"Ok":250}"#).unwrap(), 250);
        let error = result(Err("full".into()), r#"{"Err":"full"}"#).unwrap_err();
        assert_eq!((error.kind(), error.executor()), (TaskErrorKind::Failed, "mail"));
        assert_eq!(error.into_returned().unwrap(), "full");
    }

    #[test]
    fn an_error_that_is_no_serde_type_comes_back_as_its_text() {
        let (output, codec) = (Err(std::io::Error::other("full")), CodecProbe::<std::io::Result<()>>::NEW.codec());
        let expected = ("failed", r#""it returned an error: full""#);
        let error = exchange::<ResultShape, _>(output, codec, expected, |error| ErrorView::Error(error)).unwrap_err();
        assert!(error.kind() == TaskErrorKind::Failed && error.returned().is_none());
        assert_eq!(error.to_string(), "executor `mail`: it returned an error: full");
    }

    #[test]
    fn a_result_that_would_arrive_changed_is_an_error() {
        let (codec, invocation) =
            (CodecProbe::<Option<f64>>::NEW.codec(), Invocation { receiver: None, wants_reply: true });
        let reply = invocation.returned::<ValueShape, _>(Some(f64::NAN), codec, no_error, |_| true).reply;
        assert!(matches!(reply, Some(Reply::Failed(Fault::ResultLost, why)) if why.contains("result holds a NaN")));
    }

    #[test]
    fn a_confirmed_call_is_not_taken_for_a_finished_one() {
        let executor = ExecutorBuilder::fixed(1).build().unwrap();
        let (resolver, promise, handle) = remote::promise::<ValueShape, u16>(&executor, &SITE, no_error);
        let mut order = offhand_core::finishing_order([handle], Some(Duration::ZERO));
        promise.confirm();
        assert!(order.next().is_none());
        resolver.answer(Ok(250));
        assert_eq!(order.next().unwrap().1.unwrap(), 250);
    }
}
