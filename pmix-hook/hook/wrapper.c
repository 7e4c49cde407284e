#include "pmix-hook/hook/wrapper.h"

#include <string.h>

#define ENTRIES 02000 /* one MPI takes up to 250 */

static struct wrapped entered[ENTRIES];
static int entry_count;
static uintptr_t lowest = UINTPTR_MAX, highest; /* of their functions */

typedef uintptr_t word;

int wrapper_pass_on(const struct call *call)
{
    int (*few)(word, word, word, word, word, word) = call->wrapped->function;
    int (*many)(word, word, word, word, word, word, word, word, word, word, word, word) =
        call->wrapped->function;
    const word *w = call->words;

    if (!call->wrapped->wrapper->has_many_words)
        return few(w[0], w[1], w[2], w[3], w[4], w[5]);
    return many(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], w[11]);
}

/*
 * The words that come in registers, and how far above the caller's stack pointer the others lie.
 * An entry cannot be variadic: on POWER it would save registers where its caller has left no room.
 */
#ifdef __x86_64__
#define IN_REGISTERS(type) type a, type b, type c, type d, type e, type f
#else
#define IN_REGISTERS(type) type a, type b, type c, type d, type e, type f, type g, type h
#endif
#ifdef __powerpc64__
#define FIRST_ON_STACK 12
#else
#define FIRST_ON_STACK 0
#endif

__attribute__((noinline)) static intptr_t enter(IN_REGISTERS(word), const word *stack, int index)
{
    const struct wrapper *wrapper = entered[index].wrapper;
    const word first[] = {IN_REGISTERS()};
    struct call call; /* clearing the words that go unused would slow every call */

    call.wrapped = &entered[index];
    memcpy(call.words, first, sizeof(first));
    if (wrapper->has_many_words)
        memcpy(call.words + sizeof(first) / sizeof(word), stack + FIRST_ON_STACK,
               sizeof(call.words) - sizeof(first));
    return wrapper->run(&call);
}

/* C has no closures, so each definition gets one of these, which are numbered in octal. */
#define DEFINE_ENTRY(index)                                                                        \
    static intptr_t entry_##index(IN_REGISTERS(word))                                              \
    {                                                                                              \
        return enter(IN_REGISTERS(), __builtin_dwarf_cfa(), index);                                \
    }
#define NAME_ENTRY(index) entry_##index,
// clang-format off
#define TIMES_8(each, n) \
    each(n##0) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7)
#define TIMES_64(each, n) \
    TIMES_8(each, n##0) TIMES_8(each, n##1) TIMES_8(each, n##2) TIMES_8(each, n##3) \
    TIMES_8(each, n##4) TIMES_8(each, n##5) TIMES_8(each, n##6) TIMES_8(each, n##7)
#define TIMES_512(each, n) \
    TIMES_64(each, n##0) TIMES_64(each, n##1) TIMES_64(each, n##2) TIMES_64(each, n##3) \
    TIMES_64(each, n##4) TIMES_64(each, n##5) TIMES_64(each, n##6) TIMES_64(each, n##7)
#define EVERY_ENTRY(each) TIMES_512(each, 00) TIMES_512(each, 01)
// clang-format on

EVERY_ENTRY(DEFINE_ENTRY)

static void *const entries[ENTRIES] = {EVERY_ENTRY(NAME_ENTRY)};

void *wrapper_add_entry(const struct wrapped *wrapped)
{
    uintptr_t address = (uintptr_t)wrapped->function;
    int i = 0;

    /* Its other name may have one, or a library that was loaded at the same place before. */
    while (i < entry_count &&
           (entered[i].function != wrapped->function || entered[i].wrapper != wrapped->wrapper))
        i++;
    if (i == ENTRIES)
        return NULL;
    entered[i] = *wrapped;
    entry_count += i == entry_count;
    lowest = address < lowest ? address : lowest;
    highest = address > highest ? address : highest;
    return entries[i];
}

void *wrapper_find_entry(const char *name, void *function)
{
    if ((uintptr_t)function < lowest || (uintptr_t)function > highest)
        return NULL;
    for (int i = 0; i < entry_count; i++) {
        const char *const *names = entered[i].wrapper->names;
        if (entered[i].function == function &&
            (!strcmp(name, names[0]) || (names[1] && !strcmp(name, names[1]))))
            return entries[i];
    }
    return NULL;
}

bool wrapper_is_entry(const void *function)
{
    for (int i = 0; i < entry_count; i++)
        if (entries[i] == function)
            return true;
    return false;
}
