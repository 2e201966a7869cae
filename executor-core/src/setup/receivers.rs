//! The values on which scheduled methods are called.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::scope;
use crate::sys::lock;

pub(super) type Receiver = Arc<dyn Any + Send + Sync>;

/// The type of an `#[offhand::service]` block.
#[derive(Clone, Copy)]
pub struct ReceiverType {
    id: fn() -> TypeId,
    pub(super) name: fn() -> &'static str,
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
    /// A test scope also has those of the process.
    pub(super) fn find(&self, wanted: ReceiverType) -> Option<Receiver> {
        [self, &OF_PROCESS].into_iter().find_map(|receivers| lock(&receivers.0).get(&(wanted.id)()).cloned())
    }
}

/// Registers the value on which `T`'s `#[scheduled]` methods are called.
///
/// Call it before [`start_background`](crate::start_background), which takes the last value of each
/// type. In a [`test_scope`](crate::test_scope) the value belongs to that scope.
pub fn provide<T: Send + Sync + 'static>(receiver: Arc<T>) {
    let scope = scope::current();
    let receivers = scope.as_ref().map_or(&OF_PROCESS, |registry| &registry.receivers);
    let replaced = lock(&receivers.0).insert(TypeId::of::<T>(), receiver);
    drop(replaced);
}
