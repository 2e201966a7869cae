//! The values on which scheduled and remote methods are called.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::site::Site;
use crate::executor::{Problem, problem_of_none};
use crate::sys::lock;

/// A provided value, without its type.
pub type Receiver = Arc<dyn Any + Send + Sync>;

/// The type of an `#[offhand::service]` block.
#[derive(Clone, Copy)]
pub struct ReceiverType {
    id: fn() -> TypeId,
    name: fn() -> &'static str,
}

impl ReceiverType {
    /// Describes `T`.
    pub const fn of<T: Send + Sync + 'static>() -> Self {
        Self { id: TypeId::of::<T>, name: type_name::<T> }
    }
}

#[derive(Default)]
pub(super) struct Receivers(Mutex<BTreeMap<TypeId, Receiver>>);

static OF_PROCESS: Receivers = Receivers(Mutex::new(BTreeMap::new()));

impl Receivers {
    /// The value on which to call `site`, which is `()` for a function without `self`. A test scope also has
    /// those of the process.
    pub(super) fn for_site(&self, site: &Site, wanted: Option<ReceiverType>) -> Result<Receiver, Problem> {
        let Some(wanted) = wanted else { return Ok(Arc::new(())) };
        let found =
            [self, &OF_PROCESS].into_iter().find_map(|receivers| lock(&receivers.0).get(&(wanted.id)()).cloned());
        found.ok_or_else(|| {
            problem_of_none(format!(
                "{} is called in the background, and no `{}` was provided; call `offhand::provide` with one first",
                site.origin(),
                (wanted.name)()
            ))
        })
    }

    /// `scope` has the receivers of the caller's test scope.
    pub(super) fn insert<T: Send + Sync + 'static>(scope: Option<&Self>, receiver: Arc<T>) {
        let replaced = lock(&scope.unwrap_or(&OF_PROCESS).0).insert(TypeId::of::<T>(), receiver);
        drop(replaced);
    }
}
