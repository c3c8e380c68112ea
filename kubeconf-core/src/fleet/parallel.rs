//! Spreads work over the thread pool that the caller is in, if any. It never starts a thread, nor
//! rayon's global pool, which would hang in a process that has forked.

/// Maps `items`, keeping their order.
pub(crate) fn in_parallel<'a, T: Sync, R: Send>(
    items: &'a [T],
    each: impl Fn(&'a T) -> R + Sync,
) -> Vec<R> {
    #[cfg(feature = "host")]
    if rayon::current_thread_index().is_some() {
        use rayon::prelude::*;
        return items.par_iter().map(&each).collect();
    }
    items.iter().map(each).collect()
}
