//! Finished handles, and mockall's `#[automock]` below `#[async_task]`.

use std::io;
use std::sync::Arc;

use offhand::{TaskErrorKind, TaskHandle, async_task, test_scope};

use crate::support::block_on;

type Receipt = Result<u16, String>;

#[async_task]
#[cfg_attr(test, mockall::automock)]
trait Mailer: Send + Sync {
    async fn send(&self, to: &str) -> io::Result<()>;

    #[async_task("first")]
    fn deliver(self: Arc<Self>, id: u32) -> Receipt;

    fn backlog(&self) -> usize;

    #[async_task(skip)]
    fn host(&self) -> String;
}

#[derive(Clone)]
struct Smtp;

impl offhand::SharedHandle for Smtp {}

#[async_task]
impl Mailer for Smtp {
    async fn send(&self, _to: &str) -> io::Result<()> {
        Ok(())
    }

    fn deliver(self: Arc<Self>, _id: u32) -> Receipt {
        Ok(250)
    }

    fn backlog(&self) -> usize {
        0
    }

    #[async_task(skip)]
    fn host(&self) -> String {
        "real".into()
    }
}

#[test]
fn a_mock_returns_finished_handles() {
    let mut mock = MockMailer::new();
    mock.expect_send().withf(|to| to == "ann").returning(|_| TaskHandle::err(io::ErrorKind::NotFound.into()));
    mock.expect_deliver().returning(|_| TaskHandle::ok(451));
    mock.expect_backlog().returning(|| TaskHandle::ok(3));
    mock.expect_host().return_const("mock");

    let answers = |mailer: Arc<dyn Mailer>| {
        let sent = block_on(mailer.send("ann").flatten()).map_err(|error| error.kind());
        (sent, mailer.backlog().join().unwrap(), mailer.host(), mailer.deliver(1).join().unwrap())
    };
    assert_eq!(answers(Arc::new(mock)), (Err(io::ErrorKind::NotFound), 3, "mock".into(), 451));
    assert_eq!(answers(Arc::new(Smtp)), (Ok(()), 0, "real".into(), 250));
}

#[test]
fn a_finished_handle_acts_as_a_call_that_has_ended_but_is_never_reported() {
    let _scope = test_scope();
    let handle = TaskHandle::<(), _>::err("no");
    assert!(handle.is_finished() && !handle.cancel());
    let error = handle.accepted().unwrap().confirmed().join().unwrap().join().unwrap_err();
    assert_eq!((error.kind(), error.executor(), error.returned()), (TaskErrorKind::Failed, "", Some(&"no")));
    drop(TaskHandle::<(), _>::err("dropped"));
}
