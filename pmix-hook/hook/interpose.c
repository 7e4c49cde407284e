/*
 * Puts the wrappers in place. The hook exports none of their names, for a program that probes for a
 * function would find ours where it has none. Instead it redirects the definitions of each library
 * that is loaded, in that library's own table of symbols. The dynamic linker thus still decides
 * whether a name exists, and which library's function a caller gets.
 */
#include "pmix-hook/hook/calls.h"
#include "pmix-hook/hook/effort.h"
#include "pmix-hook/hook/events.h"
#include "pmix-hook/hook/mpi.h"
#include "pmix-hook/hook/withdraw.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

__attribute__((weak)) const char *gnu_get_libc_version(void);

static void library_starts(void);
static intptr_t open_call(const struct call *call);

static bool is_musl(void)
{
    return !gnu_get_libc_version;
}

static const struct wrapper musl_wrappers[] = {
    {{"dlopen"}, open_call, .is_wanted = is_musl},
    {.run = NULL},
};

/* New objects come last in the dynamic linker's list, and these many at its start are not new. */
static struct {
    size_t count;
    unsigned long long unloads; /* by then */
} known;

/* A walk over the new objects. */
struct walk {
    void (*visit)(struct walk *walk, const struct object *object);
    const void *starting;
    bool starting_is_new, has_wrapped;
    size_t passed;
};

static int step(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct walk *walk = argument;
    unsigned long long gone = info->dlpi_subs - known.unloads;

    (void)size;
    known.count -= gone < known.count ? gone : known.count;
    known.unloads = info->dlpi_subs;
    if (walk->passed++ >= known.count) {
        struct object object = symbols_read(info);
        walk->visit(walk, &object);
    }
    return 0;
}

static void for_new_objects(struct walk *walk, void (*visit)(struct walk *, const struct object *))
{
    walk->visit = visit;
    walk->passed = 0;
    dl_iterate_phdr(step, walk);
}

static void look_for_starting(struct walk *walk, const struct object *object)
{
    walk->starting_is_new |= symbols_contain(object, walk->starting);
}

static bool wrap(const struct object *object, const struct wrapper *wrapper, const char *name)
{
    void *function = name ? symbols_find(object, name) : NULL;

    if (!function || wrapper_is_entry(function) || (wrapper->is_wanted && !wrapper->is_wanted()))
        return false;
    void *entry = wrapper_add_entry(&(struct wrapped){wrapper, function, *object});
    if (entry)
        symbols_redefine(object, name, entry);
    return entry;
}

static void wrap_definitions(struct walk *walk, const struct object *object)
{
    const struct wrapper *tables[] = {mpi_wrappers,  calls_wrappers,  effort_wrappers,
                                      musl_wrappers, events_wrappers, NULL};

    for (const struct wrapper **table = tables; *table; table++)
        for (const struct wrapper *wrapper = *table; wrapper->run; wrapper++)
            for (int i = 0; i < 2; i++)
                walk->has_wrapped |= wrap(object, wrapper, wrapper->names[i]);

    /* A program that is built for gprof has one too, which it calls by itself. */
    if (walk->passed == 1 && symbols_find(object, "__gmon_start__"))
        symbols_redefine(object, "__gmon_start__", library_starts);
}

/* Those that came with a library were bound to it before we could redirect it. */
static void rebind_references(struct walk *walk, const struct object *object)
{
    (void)walk;
    symbols_rebind(object, wrapper_find_entry);
}

/* They must all be relocated, and no other thread may be here. */
static void wrap_new_objects(void)
{
    struct walk walk = {0};
    int error = errno;

    for_new_objects(&walk, wrap_definitions);
    size_t count = walk.passed;
    if (walk.has_wrapped)
        for_new_objects(&walk, rebind_references);
    known.count = count;
    errno = error;
}

/* If the object that is being initialized is old, another thread may be loading the new ones. */
static void wrap_if_new(const void *starting)
{
    static bool has_withdrawn;
    struct walk walk = {.starting = starting};

    /* Before a library's constructor can start a child, or copy the environment. */
    if (!has_withdrawn && environ) {
        has_withdrawn = true;
        withdraw_from_environment();
    }
    for_new_objects(&walk, look_for_starting);
    if (walk.starting_is_new)
        wrap_new_objects();
}

static void library_starts(void)
{
    wrap_if_new(__builtin_return_address(0));
}

/*
 * glibc's start-up code in every library calls this, for gprof's sake, before the library's
 * constructors. A wrapper of dlopen() would not do there: that searches the run path of its caller.
 */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__attribute__((visibility("default"), alias("library_starts"))) void __gmon_start__(void);

/* musl has no such call, but its dlopen() ignores its caller, and it lists only complete objects.
 */
static intptr_t open_call(const struct call *call)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    intptr_t (*open_library)(uintptr_t, uintptr_t) = call->wrapped->function;
    intptr_t handle = open_library(call->words[0], call->words[1]);

    pthread_mutex_lock(&lock);
    wrap_new_objects();
    pthread_mutex_unlock(&lock);
    return handle;
}

__attribute__((constructor)) static void initialize(void)
{
    wrap_if_new(initialize);
}
