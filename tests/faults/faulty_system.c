/* FAIL_ALLOCATION fails an allocation of ours, SQLite's or Jansson's. CLOCK_FALLS=1 sets the wall
 * clock back an hour at each reading. FILE_SYSTEM=MAGIC is what statfs reports. */
#include "faulty.h"

#include <errno.h>
#include <sqlite3.h>
#include <sys/vfs.h>
#include <time.h>

#define WRAP(type, name, parameters)                                        \
    type __real_##name parameters; /* NOLINT(bugprone-macro-parentheses) */ \
    type __wrap_##name parameters; /* NOLINT(bugprone-macro-parentheses) */ \
    type __wrap_##name parameters

static bool is_set_up;

static bool allocation_fails(void)
{
    static _Atomic long allocations;
    bool fails = is_set_up && is_due("FAIL_ALLOCATION", &allocations);
    if (fails)
        errno = ENOMEM;
    return fails;
}

WRAP(void *, malloc, (size_t size))
{
    return allocation_fails() ? NULL : __real_malloc(size);
}

WRAP(void *, calloc, (size_t count, size_t size))
{
    return allocation_fails() ? NULL : __real_calloc(count, size);
}

WRAP(void *, realloc, (void *old, size_t size))
{
    return allocation_fails() ? NULL : __real_realloc(old, size);
}

WRAP(int, clock_gettime, (clockid_t which, struct timespec *out))
{
    static _Atomic long readings;
    int code = __real_clock_gettime(which, out);
    if (which == CLOCK_REALTIME && setting("CLOCK_FALLS", 0))
        out->tv_sec -= 3600 * ++readings;
    return code;
}

WRAP(int, statfs, (const char *path, struct statfs *out))
{
    int code = __real_statfs(path, out);
    if (code == 0)
        out->f_type = setting("FILE_SYSTEM", out->f_type);
    return code;
}

static sqlite3_mem_methods sqlite_memory;

static void *sqlite_allocate(int size)
{
    return allocation_fails() ? NULL : sqlite_memory.xMalloc(size);
}

__attribute__((constructor(101))) static void install_allocators(void)
{
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &sqlite_memory);
    sqlite3_mem_methods faulty = sqlite_memory;
    faulty.xMalloc = sqlite_allocate;
    sqlite3_config(SQLITE_CONFIG_MALLOC, &faulty);
}

__attribute__((constructor(103))) static void finish_setting_up(void)
{
    is_set_up = true;
}
