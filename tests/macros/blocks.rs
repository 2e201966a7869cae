//! The attribute on impl blocks and traits.

use std::sync::Arc;

use offhand::{SharedHandle, TaskErrorKind, async_task};

use crate::fixtures::pool;

#[derive(Clone)]
struct Service;

impl SharedHandle for Service {}

#[async_task("first")]
impl Service {
    pub const POOL: fn() -> String = pool;

    pub fn new() -> Self {
        Self
    }

    pub fn covered(&self) -> String {
        self.private()
    }

    pub(crate) async fn restricted(self: &Arc<Self>) -> String {
        pool()
    }

    pub fn panics(&self) {
        panic!("in the body");
    }

    #[async_task("second")]
    pub fn renamed(&self) -> String {
        pool()
    }

    #[offhand::async_task]
    pub fn bare(&self) -> String {
        pool()
    }

    #[async_task(skip)]
    pub fn skipped(&mut self) -> String {
        self.private()
    }

    #[cfg_attr(test, async_task(skip))]
    pub fn skipped_in_tests(&self) -> String {
        self.private()
    }

    #[cfg(not(test))]
    pub fn absent(&mut self) {}

    #[expect(clippy::unused_self)]
    fn private(&self) -> String {
        Self::POOL()
    }
}

#[test]
fn a_block_covers_its_visible_methods() {
    assert_eq!(Service::new().covered().join().unwrap(), "first");
    assert_eq!(Arc::new(Service).restricted().join().unwrap(), "first");
    assert_eq!(Service.panics().join().unwrap_err().kind(), TaskErrorKind::Panicked);
}

#[test]
fn private_and_skipped_methods_run_on_the_caller() {
    let here = pool();
    assert_eq!([Service.private(), Service.skipped(), Service.skipped_in_tests()], [&*here; 3]);
}

#[test]
fn a_methods_own_attribute_replaces_the_blocks_entirely() {
    assert_eq!(Service.renamed().join().unwrap(), "second");
    assert_eq!(Service.bare().join().unwrap(), "configured");
}

#[async_task]
trait Listener: Send + Sync + 'static {
    fn on_event(&self, event: &str) -> String;

    async fn on_close(self: Arc<Self>, code: u8) -> (u8, String);

    fn provided(self: Arc<Self>) -> String {
        format!("{} on {}", self.name(), pool())
    }

    #[async_task(skip)]
    fn name(&self) -> &str;
}

#[async_task("second")]
impl Listener for Service {
    fn on_event(&self, event: &str) -> String {
        format!("{event} on {}", pool())
    }

    async fn on_close(self: Arc<Self>, code: u8) -> (u8, String) {
        (code, pool())
    }

    #[async_task(skip)]
    fn name(&self) -> &'static str {
        "service"
    }
}

#[test]
fn a_trait_object_runs_on_the_executor_that_its_impl_chose() {
    let listener: Arc<dyn Listener> = Arc::new(Service);
    assert_eq!(listener.on_event("start").join().unwrap(), "start on second");
    assert_eq!(listener.on_close(20).join().unwrap(), (20, "second".to_owned()));
}

#[test]
fn a_provided_method_runs_on_the_traits_executor() {
    let listener: Arc<dyn Listener> = Arc::new(Service);
    assert_eq!(listener.provided().join().unwrap(), "service on configured");
}

#[test]
fn only_the_annotated_methods_of_a_trait_are_tasks() {
    trait Mixed {
        type Output;

        #[async_task]
        fn elsewhere<T: ToString>(&self, items: &[T], end: impl Into<String>) -> Self::Output;

        fn here(&self) -> String;
    }

    impl Mixed for Service {
        type Output = String;

        #[async_task("first")]
        fn elsewhere<T: ToString>(&self, items: &[T], end: impl Into<String>) -> Self::Output {
            items[0].to_string() + &pool() + &end.into()
        }

        fn here(&self) -> String {
            pool()
        }
    }

    assert_eq!(Service.elsewhere(&[20], "!").join().unwrap(), "20first!");
    assert_eq!(Service.here(), pool());
}
