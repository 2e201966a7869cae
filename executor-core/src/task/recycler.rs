//! Memory for cells.
//!
//! Allocating on the caller and freeing on the worker is the system allocator's slowest case, and
//! was most of a call's cost. So small cells are recycled: each thread keeps a few, and trades
//! them in batches with a shared store. The store never frees, so it is capped; past the cap, and
//! for big cells, the ordinary allocator serves.

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::sys::lock;
use crate::sys::os::prefetch_for_write;

const CLASSES: usize = 4;
/// One cache line, so that no two cells share one. Each further class doubles it.
const SMALLEST: usize = 64;
const BATCH: usize = 64;
const PREFETCH_DISTANCE: usize = 12;
/// Enough of the smallest cells for two full default queues.
const BYTES_PER_CLASS: usize = 8 << 20;

/// The largest size that is recycled.
pub(super) const LARGEST: usize = SMALLEST << (CLASSES - 1);

/// Where a block came from, which decides how it is freed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Recycled,
    Heap,
}

/// A layout, with its size class worked out at compile time.
#[derive(Clone, Copy)]
pub(super) struct BlockLayout {
    layout: Layout,
    /// `CLASSES` or more if the cell fits none.
    class: usize,
}

impl BlockLayout {
    pub(super) const fn of<T>() -> Self {
        let layout = Layout::new::<T>();
        // An empty type gets a byte, so that the allocator may always be asked.
        let layout = if layout.size() == 0 { Layout::new::<(T, u8)>() } else { layout };
        // Recycling would hide a use after free from a sanitizer.
        let class = if layout.align() > SMALLEST || cfg!(offhand_no_recycling) {
            CLASSES
        } else {
            layout.size().div_ceil(SMALLEST).next_power_of_two().trailing_zeros() as usize
        };
        Self { layout, class }
    }
}

#[derive(Clone, Copy)]
struct Block(NonNull<u8>);

// SAFETY: a free block is plain memory, to which only its list points.
unsafe impl Send for Block {}

struct Store {
    free: Vec<Block>,
    /// The starts of all allocations, which also shows leak checkers that they are in use.
    slabs: Vec<Block>,
}

static STORES: [Mutex<Store>; CLASSES] = [const { Mutex::new(Store { free: Vec::new(), slabs: Vec::new() }) }; CLASSES];

struct Bin {
    free: Vec<Block>,
    /// After finding the store empty, a thread leaves its lock alone for this many calls.
    skips: usize,
}

struct Cache([Bin; CLASSES]);

impl Drop for Cache {
    fn drop(&mut self) {
        for (bin, store) in self.0.iter_mut().zip(&STORES) {
            lock(store).free.append(&mut bin.free);
        }
    }
}

thread_local! {
    static CACHE: RefCell<Cache> = const { RefCell::new(Cache([const { Bin { free: Vec::new(), skips: 0 } }; CLASSES])) };
}

impl Bin {
    #[cold]
    fn refill(&mut self, class: usize) -> Option<Block> {
        if self.skips > 0 {
            self.skips -= 1;
            return None;
        }
        let mut store = lock(&STORES[class]);
        let size = SMALLEST << class;
        if !store.free.is_empty() {
            let keep = store.free.len().saturating_sub(BATCH);
            self.free.extend(store.free.drain(keep..).rev());
        } else if store.slabs.len() * BATCH * size < BYTES_PER_CLASS {
            let slab = heap(Layout::from_size_align(BATCH * size, SMALLEST).expect("a small, aligned size"));
            store.slabs.push(Block(slab));
            // SAFETY: every offset is below the slab's size.
            self.free.extend((0..BATCH).rev().map(|index| Block(unsafe { slab.add(index * size) })));
        } else {
            self.skips = BATCH;
        }
        self.free.pop()
    }

    #[cold]
    fn spill(&mut self, class: usize) {
        lock(&STORES[class]).free.extend(self.free.drain(..BATCH));
    }
}

fn heap(layout: Layout) -> NonNull<u8> {
    // SAFETY: neither a shape nor a slab is empty.
    NonNull::new(unsafe { alloc::alloc(layout) }).unwrap_or_else(|| alloc::handle_alloc_error(layout))
}

/// Uninitialised memory that fits `shape`.
#[inline]
pub(super) fn allocate(shape: BlockLayout) -> (NonNull<u8>, Source) {
    if shape.class < CLASSES {
        let recycled = CACHE.try_with(|cache| {
            let bin = &mut cache.borrow_mut().0[shape.class];
            if let Some(soon) = bin.free.len().checked_sub(PREFETCH_DISTANCE) {
                prefetch_for_write(bin.free[soon].0.as_ptr());
            }
            bin.free.pop().or_else(|| bin.refill(shape.class))
        });
        if let Ok(Some(block)) = recycled {
            return (block.0, Source::Recycled);
        }
    }
    (heap(shape.layout), Source::Heap)
}

/// # Safety
/// `block` and `source` came from `allocate(shape)`, and the block is not used again.
#[inline]
pub(super) unsafe fn free(block: NonNull<u8>, shape: BlockLayout, source: Source) {
    if source == Source::Heap {
        // SAFETY: `heap` allocated it with this layout.
        return unsafe { alloc::dealloc(block.as_ptr(), shape.layout) };
    }
    let cached = CACHE.try_with(|cache| {
        let bin = &mut cache.borrow_mut().0[shape.class];
        bin.free.push(Block(block));
        if bin.free.len() >= 2 * BATCH {
            bin.spill(shape.class);
        }
    });
    if cached.is_err() {
        lock(&STORES[shape.class]).free.push(Block(block));
    }
}
