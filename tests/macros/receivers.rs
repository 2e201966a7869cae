//! Every receiver, and what `self` means in the body.

use std::fmt::Write;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};

use offhand::{SharedHandle, async_task};

use crate::fixtures::{Noisy, pool};

#[derive(Debug, Default)]
struct Counter {
    count: Mutex<u32>,
}

impl Counter {
    fn bump(&self) -> u32 {
        let mut count = self.count.lock().unwrap();
        *count += 1;
        *count
    }

    #[async_task("first")]
    fn by_borrowed_arc(self: &Arc<Self>) -> u32 {
        self.bump();
        *self.count.lock().unwrap()
    }

    #[async_task("first")]
    async fn by_borrowed_arc_async(self: &Arc<Self>) -> u32 {
        std::future::ready(()).await;
        self.bump()
    }

    #[async_task]
    fn by_arc(self: Arc<Self>) -> u32 {
        self.bump()
    }

    #[async_task]
    fn by_static(&'static self) -> u32 {
        self.bump()
    }

    #[async_task]
    fn by_box(self: Box<Self>) -> u32 {
        self.bump()
    }

    #[async_task]
    fn by_value(mut self) -> Self {
        *self.count.get_mut().unwrap() += 1;
        self
    }

    #[async_task]
    fn associated(count: u32) -> Self {
        Self { count: count.into() }
    }
}

#[test]
fn shared_receivers_reach_the_callers_object() {
    let counter = Arc::new(Counter::default());
    assert_eq!(counter.by_borrowed_arc().join().unwrap(), 1);
    assert_eq!(counter.by_borrowed_arc_async().join().unwrap(), 2);
    assert_eq!(Arc::clone(&counter).by_arc().join().unwrap(), 3);
    assert_eq!((counter.bump(), Arc::strong_count(&counter)), (4, 1));
}

#[test]
fn owned_and_static_receivers_are_passed_through() {
    static COUNTER: Counter = Counter { count: Mutex::new(5) };
    assert_eq!(COUNTER.by_static().join().unwrap(), 6);

    let counter = Counter::associated(1).join().unwrap().by_value().join().unwrap();
    assert_eq!(Box::new(counter).by_box().join().unwrap(), 3);
}

#[test]
fn an_owned_receiver_drops_whole_on_the_worker_after_the_arguments() {
    struct Pair(u8, #[expect(dead_code)] Noisy);
    impl Pair {
        #[async_task("first")]
        fn number(self, _argument: Noisy) -> u8 {
            self.0
        }
    }

    let (log, drops) = channel();
    Pair(1, Noisy("self", log.clone())).number(Noisy("argument", log)).join().unwrap();
    let drops: Vec<_> = drops.try_iter().collect();
    assert_eq!(drops, [("argument", "first".to_owned()), ("self", "first".to_owned())]);
}

#[derive(Clone, Debug, Default)]
struct Handle(Arc<Counter>);

impl SharedHandle for Handle {}

impl Handle {
    #[async_task]
    fn bump_both(&self, other: &Self) {
        self.0.bump();
        other.0.bump();
    }
}

#[test]
fn a_shared_handle_may_be_borrowed() {
    let handle = Handle::default();
    handle.bump_both(&handle).join().unwrap();
    assert_eq!(handle.0.bump(), 3);
}

impl Handle {
    fn plain_caller(&self) -> String {
        self.callee().join().unwrap()
    }

    #[async_task("first")]
    fn task_caller(&self) -> [String; 2] {
        [pool(), self.callee().join().unwrap()]
    }

    #[async_task("second")]
    fn callee(&self) -> String {
        pool()
    }
}

#[test]
fn a_call_from_the_same_object_still_goes_to_its_executor() {
    assert_eq!(Handle::default().plain_caller(), "second");
    assert_eq!(Handle::default().task_caller().join().unwrap(), ["first", "second"]);
}

#[derive(Clone, Debug)]
struct Id(u8);

impl SharedHandle for Id {}

impl Id {
    #[async_task]
    fn texts(&self) -> Vec<String> {
        let mut written = String::new();
        write!(written, "{self:?} {}", self.0,).unwrap();
        assert_eq!(format!("{{self}}{}", self.0), "{self}7", "{self:?}");
        let mut data = vec!["{self}"];
        data.push(stringify!(self));
        vec![written, format!("{}{}", "{self}", self.0), data.join(" ")]
    }
}

#[test]
fn self_works_in_format_strings_and_other_strings_are_left_alone() {
    assert_eq!(Id(7).texts().join().unwrap(), ["Id(7) 7", "{self}7", "{self} self"]);
}

const BASE: u8 = 100;

impl Id {
    #[async_task]
    fn sum(&self) -> u8 {
        use std::cmp::{self};
        struct Nested(u8);
        impl Nested {
            fn double(&self) -> u8 {
                self.0 * 2
            }
        }
        macro_rules! own {
            () => {
                self.0
            };
        }
        let double: fn(&Nested) -> u8 = Nested::double;
        let in_closure = || self.0;
        self::BASE + double(&Nested(10)) + cmp::max(own!(), 0) + in_closure()
    }
}

#[test]
fn self_keeps_its_other_meanings() {
    assert_eq!(Id(1).sum().join().unwrap(), 122);
}

#[test]
fn the_impls_generics_are_the_users_to_bound() {
    struct Slot<T>(T);
    impl<T: Clone + Send + Sync + 'static> Slot<T> {
        #[async_task]
        fn paired<U>(self: &Arc<Self>, other: U) -> (T, U) {
            (self.0.clone(), other)
        }
    }

    assert_eq!(Arc::new(Slot(1)).paired('a').join().unwrap(), (1, 'a'));
    assert_eq!(Arc::new(Slot("b")).paired(2).join().unwrap(), ("b", 2));
}
