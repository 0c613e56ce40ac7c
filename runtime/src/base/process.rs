//! State that a forked child must not inherit.
//!
//! A child has only the thread that forked. Any lock that another thread held stays locked in it for ever.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// The forks between this process and its first ancestor that asked. So it differs from that of every such ancestor.
#[inline]
pub(crate) fn generation() -> usize {
    #[cfg(unix)]
    count_forks();
    FORKS.load(Relaxed)
}

#[cfg(unix)]
#[inline]
fn count_forks() {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::Release;

    extern "C" fn in_child() {
        FORKS.fetch_add(1, Relaxed);
    }

    // A `Once` is a lock too. If threads race here, a fork is counted twice, which does no harm.
    static IS_COUNTING: AtomicBool = AtomicBool::new(false);
    if !IS_COUNTING.load(Acquire) {
        // SAFETY: the handler only adds to an atomic number.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
        IS_COUNTING.store(true, Release);
    }
}

/// A value that each process makes for itself, on first use. A child leaks the one that it inherited.
pub(crate) struct PerProcess<T> {
    entry: AtomicPtr<Entry<T>>,
    value: PhantomData<T>,
}

struct Entry<T> {
    generation: usize,
    value: T,
}

impl<T: Send + Sync> PerProcess<T> {
    pub const fn new() -> Self {
        Self { entry: AtomicPtr::new(std::ptr::null_mut()), value: PhantomData }
    }

    /// This process's value. It takes no lock, so threads that race may each call `make`. One result is kept.
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        let generation = generation();
        let known = self.entry.load(Acquire);
        // SAFETY: an entry that has been stored is freed only when `self` is dropped.
        if let Some(entry) = unsafe { known.as_ref() }.filter(|entry| entry.generation == generation) {
            return &entry.value;
        }
        let new = Box::into_raw(Box::new(Entry { generation, value: make() }));
        let kept = self.entry.compare_exchange(known, new, AcqRel, Acquire).map_or_else(
            |winner| {
                // SAFETY: it was never shared.
                drop(unsafe { Box::from_raw(new) });
                winner
            },
            |_| new,
        );
        // SAFETY: it has been stored, by this thread or by another of this process.
        unsafe { &(*kept).value }
    }

    pub fn get(&self) -> &T
    where
        T: Default,
    {
        self.get_or_init(T::default)
    }
}

impl<T: Send + Sync> Default for PerProcess<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let entry = *self.entry.get_mut();
        // SAFETY: the entry came from a box, and nothing borrows it any more.
        unsafe {
            if entry.as_ref().is_some_and(|entry| entry.generation == generation()) {
                drop(Box::from_raw(entry));
            }
        }
    }
}
