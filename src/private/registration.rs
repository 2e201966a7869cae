//! Adapts `#[executor]` functions, `#[async_configurer]` types and receivers to core's entries.

use std::any::Any;
use std::sync::Arc;

use offhand_core::{AsyncConfigurer, BoxError, ExecutorBuilder};

#[diagnostic::on_unimplemented(
    message = "an `#[executor]` function cannot return `{Self}`",
    label = "expected `ExecutorBuilder`, or a `Result` of one",
    note = "return the builder without calling `build()`; an error must convert to `offhand::BoxError`"
)]
pub trait Definition {
    fn into_result(self) -> Result<ExecutorBuilder, BoxError>;
}

#[diagnostic::do_not_recommend]
impl Definition for ExecutorBuilder {
    fn into_result(self) -> Result<ExecutorBuilder, BoxError> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<BoxError>> Definition for Result<ExecutorBuilder, E> {
    fn into_result(self) -> Result<ExecutorBuilder, BoxError> {
        self.map_err(Into::into)
    }
}

pub fn definition<D: Definition>(returned: D) -> Result<ExecutorBuilder, BoxError> {
    returned.into_result()
}

#[diagnostic::on_unimplemented(
    message = "an `#[executor]` function cannot take `&{Self}`",
    label = "expected `&offhand::Settings`, which needs the `config` feature"
)]
pub trait IsSettings: Any {}

#[cfg(feature = "config")]
#[diagnostic::do_not_recommend]
impl IsSettings for crate::Settings {}

/// Core knows no settings format, so it passes them on untyped.
pub fn settings<T: IsSettings>(settings: &dyn Any) -> Result<&T, BoxError> {
    settings.downcast_ref().ok_or_else(|| "no settings were loaded".into())
}

pub fn make_configurer<T: AsyncConfigurer + Default + 'static>() -> Box<dyn AsyncConfigurer> {
    Box::new(T::default())
}

/// Core keeps receivers by their type, and passes them on untyped.
pub fn receiver<T: Send + Sync + 'static>(provided: Arc<dyn Any + Send + Sync>) -> Arc<T> {
    provided.downcast().expect("a receiver is found by its type")
}
