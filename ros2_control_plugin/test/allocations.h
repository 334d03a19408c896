/* Counts this thread's calls to glibc's allocator, from any library. Include it once a program. */
#include <errno.h>
#include <stddef.h>

#ifdef __cplusplus
#define NO_THROW noexcept
extern "C" {
#else
#define NO_THROW
#endif

static __thread long allocations;

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

void *malloc(size_t size) NO_THROW { return ++allocations, __libc_malloc(size); }
void *calloc(size_t n, size_t size) NO_THROW { return ++allocations, __libc_calloc(n, size); }
void *realloc(void *old, size_t size) NO_THROW { return ++allocations, __libc_realloc(old, size); }
void *aligned_alloc(size_t to, size_t size) NO_THROW {
  return ++allocations, __libc_memalign(to, size);
}
int posix_memalign(void **out, size_t to, size_t size) NO_THROW {
  return (*out = aligned_alloc(to, size)) ? 0 : ENOMEM;
}

#ifdef __cplusplus
}
#endif
