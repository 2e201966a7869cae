use offhand::async_task;

type AppResult<T> = Result<T, String>;

#[async_task]
fn generic_alias<T: Default>() -> AppResult<T> {
    Ok(T::default())
}

#[async_task]
async fn hidden_by_impl_trait() -> impl std::fmt::Debug {
    Err::<u8, u8>(1)
}

struct Service;

impl Service {
    #[async_task]
    fn alias_of_self() -> AppResult<Self> {
        Ok(Self)
    }
}

mod wrapped {
    type Result<T, E> = std::result::Result<T, Box<E>>;

    #[offhand::async_task]
    fn other_arguments() -> Result<u8, u16> {
        Ok(1)
    }
}

mod search {
    pub struct Result<T>(pub T);

    #[offhand::async_task]
    fn only_the_name() -> Result<u8> {
        Result(1)
    }
}

fn main() {
    offhand::Executor::named("default").unwrap().spawn(async { 7_u8 });
}
