//! The allocator. musl's has one lock for all threads, and glibc's keeps what one thread has freed from the others.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// `mi_option_purge_delay`, for which the bindings have no name.
const PURGE_DELAY: libmimalloc_sys::mi_option_t = 15;

/// Has free pages go back after 10 ms. The usual second costs a fifth more memory in a large run, and no delay at all a
/// tenth more time in a small one. Call it before any thread starts.
#[expect(unsafe_code)]
pub fn configure() {
    // SAFETY: it takes no pointer, and no other thread reads the options yet.
    unsafe { libmimalloc_sys::mi_option_set_default(PURGE_DELAY, 10) }
}
