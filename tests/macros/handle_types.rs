//! Which `TaskHandle<T, E>` each way of writing a return type gives.

use std::fmt::{self, Debug, Display};
use std::io;
use std::sync::Arc;

use offhand::{TaskErrorKind, TaskHandle, async_task};

type Outcome = Result<u8, String>;
type AppResult<T> = Result<T, String>;

#[derive(Debug, PartialEq)]
struct SearchResult<T = u8>(T);

#[track_caller]
fn assert_failed<T, E>(handle: TaskHandle<T, E>) {
    assert_eq!(handle.join().err().map(|error| error.kind()), Some(TaskErrorKind::Failed));
}

#[test]
fn a_result_is_recognised_under_any_alias() {
    type Local = Result<(), u8>;

    macro_rules! outcome {
        () => {
            Outcome
        };
    }

    macro_rules! failing {
        ($($output:ty = $error:expr => $handle:ty;)*) => {$({
            #[async_task]
            fn plain() -> $output {
                Err($error)
            }

            #[async_task]
            async fn awaiting() -> $output {
                Err($error)
            }

            let handles: [$handle; 2] = [plain(), awaiting()];
            handles.into_iter().for_each(assert_failed);
        })*};
    }

    failing! {
        Result<u8, u8> = 1 => TaskHandle<u8, u8>;
        std::result::Result<u8, u8> = 1 => TaskHandle<u8, u8>;
        io::Result<u8> = io::Error::other("no") => TaskHandle<u8, io::Error>;
        anyhow::Result<u8> = anyhow::anyhow!("no") => TaskHandle<u8, anyhow::Error>;
        fmt::Result = fmt::Error => TaskHandle<(), fmt::Error>;
        Outcome = String::new() => TaskHandle<u8, String>;
        Local = 1 => TaskHandle<(), u8>;
        AppResult<Vec<&'static str>> = String::new() => TaskHandle<Vec<&'static str>, String>;
        <Vec<Outcome> as IntoIterator>::Item = String::new() => TaskHandle<u8, String>;
        outcome!() = String::new() => TaskHandle<u8, String>;
    }
}

#[test]
fn a_type_that_is_only_called_result_is_a_value() {
    mod search {
        pub struct Result(pub u8);
    }

    #[async_task]
    fn concrete() -> SearchResult {
        SearchResult(1)
    }

    #[async_task]
    async fn generic<Item>(item: Item) -> SearchResult<Item> {
        SearchResult(item)
    }

    #[async_task]
    fn bare() -> search::Result {
        search::Result(3)
    }

    let handles: [TaskHandle<SearchResult>; 2] = [concrete(), generic(1)];
    assert_eq!(handles.map(|handle| handle.join().unwrap()), [SearchResult(1), SearchResult(1)]);
    assert_eq!(bare().join().unwrap().0, 3);
}

#[test]
fn generics_and_impl_trait_may_be_inside_a_result() {
    #[async_task]
    fn both<Value, Fault>(result: Result<Value, Fault>) -> Result<Value, Fault> {
        result
    }

    #[async_task]
    async fn read<Value: Default>() -> io::Result<Value> {
        Err(io::Error::other("no"))
    }

    #[async_task]
    fn shown(text: &str) -> io::Result<impl Display> {
        text.parse::<u8>().map_err(io::Error::other)
    }

    #[async_task]
    async fn opaque() -> impl Debug {
        SearchResult(2)
    }

    assert_failed(both(Outcome::Err(String::new())));
    assert_failed(read::<u8>());
    assert_failed(shown("x"));
    assert_eq!(shown("4").join().unwrap().to_string(), "4");
    assert_eq!(format!("{:?}", opaque().join().unwrap()), "SearchResult(2)");
}

#[test]
fn a_result_inside_a_bare_type_parameter_stays_a_value() {
    #[async_task]
    fn same<T>(value: T) -> T {
        value
    }

    assert_eq!(same(Err::<(), _>(1)).join().unwrap(), Err(1));
}

struct Store<Item>(Item);

#[async_task]
impl<Item: Send + 'static> Store<Item> {
    pub fn covered(self) -> Item {
        self.0
    }

    #[async_task("first")]
    pub fn with_its_own_attribute(self) -> SearchResult<Item> {
        SearchResult(self.0)
    }

    pub fn aliased(self) -> Outcome {
        Err(std::any::type_name_of_val(&self.0).into())
    }
}

impl<T: Send + 'static> Store<T> {
    #[async_task]
    fn conventional(self) -> SearchResult<T> {
        SearchResult(self.0)
    }
}

impl<Item: 'static> Store<Item> {
    #[async_task]
    fn named_in_a_where_clause(self) -> Item
    where
        Item: Send,
    {
        self.0
    }
}

impl<Item: Send + 'static> Store<Item> {
    #[async_task]
    fn in_standard_types(self) -> Option<Item> {
        Some(self.0)
    }

    #[async_task]
    fn in_a_result(self) -> io::Result<Item> {
        Ok(self.0)
    }
}

#[test]
fn a_method_may_return_its_impl_blocks_parameter() {
    let values = [
        Store(1).covered().join().unwrap(),
        Store(1).with_its_own_attribute().join().unwrap().0,
        Store(1).conventional().join().unwrap().0,
        Store(1).named_in_a_where_clause().join().unwrap(),
        Store(1).in_standard_types().join().unwrap().unwrap(),
        Store(1).in_a_result().join().unwrap(),
    ];
    assert_eq!(values, [1; 6]);
    assert_failed(Store(1).aliased());
}

#[async_task]
trait Node<Label>: Send + Sync {
    async fn load(self: Arc<Self>) -> Outcome;
    fn child(self: Arc<Self>) -> AppResult<Arc<dyn Node<u8>>>;
    fn label(self: Arc<Self>) -> Label;
}

struct Leaf;

#[async_task]
impl Node<u8> for Leaf {
    async fn load(self: Arc<Self>) -> Result<u8, String> {
        Err("no".into())
    }

    fn child(self: Arc<Self>) -> AppResult<Arc<dyn Node<u8>>> {
        Ok(self)
    }

    fn label(self: Arc<Self>) -> u8 {
        5
    }
}

#[test]
fn a_trait_and_its_impl_may_spell_a_type_differently() {
    let root: Arc<dyn Node<u8>> = Arc::new(Leaf);
    let child = root.child().join().unwrap();
    assert_eq!(child.clone().label().join().unwrap(), 5);
    assert_failed(child.load());
}
