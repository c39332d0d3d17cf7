/* How far a thread has come, kept by the marks that _progress.py puts into device functions. */
#define CIEL_INLINE __attribute__((always_inline))

namespace ciel_host {
template <int Loops> struct frame : ciel_frame {
    volatile long long own_loops[2 * Loops + 1];
    CIEL_INLINE frame() { loops = own_loops; now = 0; caller = ciel_innermost; ciel_innermost = this; }
    CIEL_INLINE ~frame() { ciel_innermost = caller; }
};

/* One pass through a loop's body. However the pass ends, the lanes are then at one place for the loop's test. */
struct pass {
    volatile long long &now;
    long long end;
    CIEL_INLINE pass(volatile long long &now, volatile long long &passes, long long end) : now(now), end(end)
    {
        passes = passes + 1;
    }
    CIEL_INLINE ~pass() { now = end; }
};
}

#ifdef CIEL_CHECK_RACES
namespace ciel_checks_races {}
#define CIEL_UNCHECKED __attribute__((no_sanitize("thread")))
#else
#define CIEL_UNCHECKED
#if !defined(__clang__) && !defined(__SANITIZE_THREAD__)
/* -fsanitize=thread is used only to hear of volatile accesses. gcc drops the other calls once they are declared to have
   no effect, and does so before it vectorises, so the arithmetic stays what it is without the flag. */
#define CIEL_UNHEARD(size, ...) \
    void __builtin___tsan_read##size(__VA_ARGS__) noexcept __attribute__((const)); \
    void __builtin___tsan_write##size(__VA_ARGS__) noexcept __attribute__((const));
extern "C" {
CIEL_UNHEARD(1, void *) CIEL_UNHEARD(2, void *) CIEL_UNHEARD(4, void *) CIEL_UNHEARD(8, void *)
CIEL_UNHEARD(16, void *) CIEL_UNHEARD(_range, void *, long)
}
#endif
#endif
