#include "spank/filter.h"

#include "cosched/core/level.h"
#include "cosched/wire/wire.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define X32_BIT 0x40000000 /* in the number of a call; the rest is that of x86-64 */
#define POLICIES 8         /* from SCHED_OTHER to SCHED_EXT */

struct numbers {
    uint32_t set_policy, set_priority, set_attributes, least_priority, most_priority, set_nice,
        set_limit, swap_limit;
};

static const struct numbers native = {
    SYS_sched_setscheduler,     SYS_sched_setparam, SYS_sched_setattr, SYS_sched_get_priority_min,
    SYS_sched_get_priority_max, SYS_setpriority,    SYS_setrlimit,     SYS_prlimit64};

/* Those of a 32-bit program, for which the headers of a 64-bit build have no names. */
#if defined(__x86_64__)
#define NARROW ((struct numbers){156, 154, 351, 160, 159, 97, 75, 340})
#elif defined(__aarch64__)
#define NARROW ((struct numbers){156, 154, 380, 160, 159, 97, 75, 369})
#else
#define NARROW native
#endif

/* The call succeeds if that argument is one of `count` values from `first` on. */
struct rule {
    uint32_t call, argument;
    int32_t first, count;
    uint32_t result; /* if not 0, the argument for a result, which must be NULL */
};

struct program {
    struct sock_filter code[160];
    unsigned short length;
};

struct filter filter_for(const struct wire_class *class)
{
    const int32_t *levels[] = {class->favored, class->unfavored};
    struct filter filter = {0};
    int strongest = 0, weakest = 0;

    if (wire_class_only_watches(class))
        return filter;
    for (int i = 0; i < (class->favored_ns < class->period_ns ? 2 : 1); i++) {
        bool is_nice = levels[i][0] == LEVEL_NICE;
        int nice = is_nice ? levels[i][1] : 0;
        /* A user can neither leave SCHED_IDLE, nor clear the flag with which we raise a thread. */
        filter.policies |= !is_nice || nice < 0;
        filter.realtime_limit |= level_is_realtime((struct level){levels[i][0], levels[i][1]});
        strongest = nice < strongest ? nice : strongest;
        weakest = nice > weakest ? nice : weakest;
        if (is_nice && class->balance)
            weakest = LEVEL_WEAKEST_NICE;
    }
    /* A value that is as weak as any of ours is never refused, and becomes the thread's own. */
    filter.first_nice = strongest;
    filter.nices_count = weakest - strongest;
    return filter;
}

static void emit(struct program *program, uint16_t code, uint32_t value, uint8_t if_true,
                 uint8_t if_false)
{
    program->code[program->length++] = (struct sock_filter){code, if_true, if_false, value};
}

static uint32_t place_of(uint32_t argument)
{
    return offsetof(struct seccomp_data, args) + argument * sizeof(uint64_t);
}

static void emit_rule(struct program *program, struct rule rule)
{
    uint32_t low_half = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? sizeof(uint32_t) : 0;
    uint8_t null_test = rule.result ? 4 : 0; /* its length */

    if (!rule.count)
        return;
    emit(program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
    emit(program, BPF_ALU | BPF_AND | BPF_K, ~X32_BIT, 0, 0);
    emit(program, BPF_JMP | BPF_JEQ | BPF_K, rule.call, 0, null_test + 4);
    emit(program, BPF_LD | BPF_W | BPF_ABS, place_of(rule.argument) + low_half, 0, 0);
    emit(program, BPF_ALU | BPF_SUB | BPF_K, rule.first, 0, 0);
    emit(program, BPF_JMP | BPF_JGE | BPF_K, rule.count, null_test + 1, 0);
    if (rule.result) {
        emit(program, BPF_LD | BPF_W | BPF_ABS, place_of(rule.result), 0, 0);
        emit(program, BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 3);
        emit(program, BPF_LD | BPF_W | BPF_ABS, place_of(rule.result) + sizeof(uint32_t), 0, 0);
        emit(program, BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1);
    }
    emit(program, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0, 0, 0);
}

/*
 * A request for real-time priority succeeds too. A filter cannot tell it from the writing back of
 * a level that was read in the favored span, which in a plain job would have been SCHED_OTHER.
 */
static void emit_rules(struct program *program, struct filter filter, struct numbers calls)
{
    int32_t policies = filter.policies ? POLICIES : 0, any_thread = INT32_MAX;
    const struct rule rules[] = {
        {calls.set_policy, 1, 0, policies, 0},
        {calls.set_policy, 1, SCHED_RESET_ON_FORK, policies, 0},
        {calls.least_priority, 0, SCHED_RESET_ON_FORK, policies, 0},
        {calls.most_priority, 0, SCHED_RESET_ON_FORK, policies, 0},
        {calls.set_priority, 0, 0, filter.policies ? any_thread : 0, 0},
        {calls.set_attributes, 0, 0, any_thread, 0},
        {calls.set_nice, 2, filter.first_nice, filter.nices_count, 0},
        {calls.set_limit, 0, RLIMIT_RTTIME, filter.realtime_limit, 0},
        {calls.swap_limit, 1, RLIMIT_RTTIME, filter.realtime_limit, 3},
    };

    for (size_t i = 0; i < sizeof(rules) / sizeof(*rules); i++)
        emit_rule(program, rules[i]);
    emit(program, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

bool filter_install(struct filter filter)
{
    struct program program = {0};
    struct rlimit limit;

    if (!filter.policies && !filter.nices_count)
        return true;
    /* A task that has inherited a limit must be able to raise it. */
    filter.realtime_limit &=
        getrlimit(RLIMIT_RTTIME, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY;
    emit(&program, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
    emit(&program, BPF_JMP | BPF_JSET | BPF_K, __AUDIT_ARCH_64BIT, 0, 0);
    emit_rules(&program, filter, native);
    program.code[1].jf = program.length - 2;
    emit_rules(&program, filter, NARROW);
    /* Without that flag, kernels before 5.16 slow the task down with speculation barriers. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &(struct sock_fprog){program.length, program.code}) == 0;
}
