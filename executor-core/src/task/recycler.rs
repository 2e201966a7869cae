//! Memory for cells.
//!
//! Allocating on the caller and freeing on the worker is the system allocator's slowest case, and
//! was most of a call's cost. So small cells are recycled: each thread keeps a few, and trades
//! them in batches with a shared store. The store never frees, so it is capped; past the cap, and
//! for big cells, the ordinary allocator serves. The last few huge blocks are kept too.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Mutex, OnceLock};

use crate::sys::lock;
use crate::sys::os::prefetch_for_write;

const CLASSES: usize = 4;
/// One cache line, so that no two cells share one. Each further class doubles it.
const SMALLEST: usize = 64;
const BATCH: usize = 64;
const PREFETCH_DISTANCE: usize = 12;
/// Enough of the smallest cells for two full default queues.
const BYTES_PER_CLASS: usize = 8 << 20;

/// From here on, a few blocks in flight make the allocator grow and trim its heap at every turn.
const HUGE: usize = 16 << 10;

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
pub(super) struct Shape {
    layout: Layout,
    /// `CLASSES` or more if the cell fits none.
    class: usize,
}

impl Shape {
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

    #[inline]
    fn is_huge(self) -> bool {
        self.layout.size() >= HUGE && !cfg!(offhand_no_recycling)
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

/// The huge blocks that were freed last, newest at the back.
struct HugeBlocks {
    free: VecDeque<(Block, Layout)>,
    bytes: usize,
}

static HUGE_BLOCKS: Mutex<HugeBlocks> = Mutex::new(HugeBlocks { free: VecDeque::new(), bytes: 0 });

impl HugeBlocks {
    fn take(layout: Layout) -> Option<NonNull<u8>> {
        let mut huge = lock(&HUGE_BLOCKS);
        let position = huge.free.iter().rposition(|(_, other)| *other == layout)?;
        huge.bytes -= layout.size();
        huge.free.remove(position).map(|(block, _)| block.0)
    }

    /// # Safety
    /// `heap` allocated `block` with `layout`, and it is not used again.
    unsafe fn keep(block: NonNull<u8>, layout: Layout) {
        let mut huge = lock(&HUGE_BLOCKS);
        huge.free.push_back((Block(block), layout));
        huge.bytes += layout.size();
        while huge.bytes > BYTES_PER_CLASS
            && let Some((oldest, layout)) = huge.free.pop_front()
        {
            huge.bytes -= layout.size();
            // SAFETY: it came here as this block did.
            unsafe { alloc::dealloc(oldest.0.as_ptr(), layout) };
        }
    }
}

fn heap(layout: Layout) -> NonNull<u8> {
    // SAFETY: neither a shape nor a slab is empty.
    NonNull::new(unsafe { alloc::alloc(layout) }).unwrap_or_else(|| alloc::handle_alloc_error(layout))
}

/// Uninitialised memory that fits `shape`.
#[inline]
pub(super) fn allocate(shape: Shape) -> (NonNull<u8>, Source) {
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
    (
        shape.is_huge().then(|| HugeBlocks::take(shape.layout)).flatten().unwrap_or_else(|| heap(shape.layout)),
        Source::Heap,
    )
}

/// # Safety
/// `block` and `source` came from `allocate(shape)`, and the block is not used again.
#[inline]
pub(super) unsafe fn free(block: NonNull<u8>, shape: Shape, source: Source) {
    if shape.is_huge() {
        // SAFETY: `heap` allocated it with this layout, and the caller gives it up.
        return unsafe { HugeBlocks::keep(block, shape.layout) };
    }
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

/// A `Box` whose memory comes from here.
pub(super) struct Parcel<T> {
    block: NonNull<T>,
    source: Source,
}

// SAFETY: it owns its `T`, as a `Box` does.
unsafe impl<T: Send> Send for Parcel<T> {}

/// Frees a parcel's block, whose value is gone.
struct Wrapping<T>(NonNull<T>, Source);

impl<T> Drop for Wrapping<T> {
    fn drop(&mut self) {
        // SAFETY: `Parcel::new` allocated it, and the parcel is no more.
        unsafe { free(self.0.cast(), const { Shape::of::<T>() }, self.1) }
    }
}

impl<T> Parcel<T> {
    #[inline]
    pub(super) fn new(value: T) -> Self {
        let (block, source) = allocate(const { Shape::of::<T>() });
        // SAFETY: the block is ours, and fits a `T`.
        unsafe { block.cast().write(value) };
        Self { block: block.cast(), source }
    }

    /// The block outlives `consume`, so that the value need not be copied out first.
    #[inline]
    pub(super) fn open<R>(self, consume: impl FnOnce(T) -> R) -> R {
        let parcel = ManuallyDrop::new(self);
        let _wrapping = Wrapping(parcel.block, parcel.source);
        // SAFETY: it holds a `T`, which moves out, as our destructor is skipped.
        consume(unsafe { parcel.block.read() })
    }
}

impl<T> Drop for Parcel<T> {
    fn drop(&mut self) {
        let _wrapping = Wrapping(self.block, self.source);
        // SAFETY: it holds a `T`.
        unsafe { self.block.drop_in_place() }
    }
}

/// A value that is set at most once, from any thread, and lives in a recycled block.
pub(super) struct OnceBlock<T> {
    /// Null, or the value's address, plus one if it is on the heap.
    tagged: AtomicPtr<T>,
    owns: PhantomData<OnceLock<T>>,
}

impl<T> OnceBlock<T> {
    const SHAPE: Shape = {
        assert!(align_of::<T>() > 1, "the lowest bit is the tag");
        Shape::of::<T>()
    };

    #[inline]
    pub(super) fn new() -> Self {
        Self { tagged: AtomicPtr::default(), owns: PhantomData }
    }

    #[inline]
    pub(super) fn get(&self) -> Option<&T> {
        // SAFETY: once set, it points to a value that lives as long as we do.
        unsafe { self.tagged.load(Acquire).map_addr(|address| address & !1).as_ref() }
    }

    pub(super) fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        if self.get().is_none() {
            let value = make();
            let (block, source) = allocate(Self::SHAPE);
            // SAFETY: the block is ours, and fits a `T`.
            unsafe { block.cast().write(value) };
            let tagged = block.cast::<T>().as_ptr().map_addr(|address| address | usize::from(source == Source::Heap));
            if self.tagged.compare_exchange(null_mut(), tagged, AcqRel, Acquire).is_err() {
                drop(Self { tagged: AtomicPtr::new(tagged), owns: PhantomData });
            }
        }
        self.get().expect("it has just been set")
    }
}

impl<T> Drop for OnceBlock<T> {
    fn drop(&mut self) {
        let tagged = *self.tagged.get_mut();
        let Some(value) = NonNull::new(tagged.map_addr(|address| address & !1)) else { return };
        // SAFETY: `get_or_init` allocated and wrote it, and nobody else can reach it any more.
        unsafe {
            value.drop_in_place();
            free(value.cast(), Self::SHAPE, if tagged.addr() & 1 == 0 { Source::Recycled } else { Source::Heap });
        }
    }
}
