//! The values on which scheduled methods are called.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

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

    /// `scope` has the receivers of the caller's test scope.
    pub(super) fn insert<T: Send + Sync + 'static>(scope: Option<&Self>, receiver: Arc<T>) {
        let replaced = lock(&scope.unwrap_or(&OF_PROCESS).0).insert(TypeId::of::<T>(), receiver);
        drop(replaced);
    }
}
