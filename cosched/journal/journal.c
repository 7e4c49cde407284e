#include "cosched/journal/journal.h"

#include "cosched/core/cpus.h"
#include "cosched/linux/log.h"
#include "cosched/linux/rundir.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC 0x6c6e726a
#define VERSION 2
#define FIRST_SIZE 866312 /* as of release 1.0.0 */

#define FIRST_KEPT_MASK (CPU_SETSIZE + 1) /* the ids below it are single CPUs */

static struct journal *map(int fd)
{
    void *journal = mmap(NULL, sizeof(struct journal), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    return journal == MAP_FAILED ? NULL : journal;
}

struct journal *journal_open(void)
{
    int fd = open(JOURNAL_PATH, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    struct journal *journal = NULL;
    struct stat info;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &info) == 0 && info.st_size >= FIRST_SIZE &&
        !posix_fallocate(fd, 0, sizeof(*journal)))
        journal = map(fd);
    close(fd);
    if (journal && journal->magic == MAGIC && journal->version == VERSION)
        return journal;
    log_line(LOG_WARNING, JOURNAL_PATH " is damaged, and is replaced");
    journal_close(journal);
    return NULL;
}

struct journal *journal_create(struct problem *problem)
{
    struct journal *journal = NULL;

    unlink(JOURNAL_PATH);
    int fd = open(JOURNAL_PATH, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    /* All space is taken now: on a full file system a later store would raise SIGBUS. */
    if (fd >= 0 && !(errno = posix_fallocate(fd, 0, sizeof(*journal))))
        journal = map(fd);
    if (journal) {
        journal->version = VERSION;
        journal->magic = MAGIC;
    } else {
        problem_set(problem, "cannot create " JOURNAL_PATH ": %m");
        unlink(JOURNAL_PATH);
    }
    if (fd >= 0)
        close(fd);
    return journal;
}

void journal_close(struct journal *journal)
{
    if (journal)
        munmap(journal, sizeof(*journal));
}

bool journal_has_steps(const struct journal *journal)
{
    for (size_t i = 0; i < JOURNAL_STEPS; i++)
        if (journal->steps[i].state == STEP_LIVE)
            return true;
    return false;
}

void journal_vacate_step(struct journal *journal, struct journal_step *step)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++)
        if (journal->threads[i].tid && journal->threads[i].step == step - journal->steps)
            journal->threads[i].tid = 0;
    for (size_t i = 0; i < JOURNAL_MASKS; i++)
        if (journal->masks[i].owner == step - journal->steps + 1)
            journal->masks[i].owner = 0;
    step->state = STEP_VACANT;
}

static bool is_negative_nice(struct level level)
{
    return level.kind == LEVEL_NICE && level.value < 0;
}

bool journal_raised(const struct journal_step *step, struct setting setting)
{
    int highest = level_is_realtime(step->favored) ? step->favored.value + 1 : 0; /* a helper's */

    if (!setting.resets_on_fork)
        return false;
    if (setting.nice < 0 && (is_negative_nice(step->favored) || is_negative_nice(step->unfavored)))
        return true;
    return setting_is_realtime(setting) &&
           setting.priority <= (step->allows_noise ? RUNG_HARD_NOISE : highest);
}

struct id_list journal_list_members(const struct journal *journal, const struct journal_step *step)
{
    struct id_list members = {0};

    for (size_t i = 0; step->membership.kind == MEMBERSHIP_DESCENT && i < JOURNAL_THREADS; i++) {
        const struct journal_thread *record = &journal->threads[i];
        struct task_status status;
        if (record->tid && record->step == step - journal->steps &&
            taskstat_born_by(record->tid, record->seen_ticks) &&
            task_read_status(record->tid, &status))
            id_list_add(&members, status.process);
    }
    membership_list(&step->membership, &members);
    return members;
}

const struct journal_thread *journal_find(const struct journal *journal,
                                          const struct journal_step *step, pid_t tid)
{
    for (size_t i = 0; i < JOURNAL_THREADS; i++) {
        const struct journal_thread *record = &journal->threads[(tid + i) % JOURNAL_THREADS];
        if (record->tid == tid &&
            (step ? record->step == step - journal->steps : record->state != JOURNAL_INJECTOR))
            return record;
    }
    return NULL;
}

struct journal_thread *journal_add(struct journal_thread *records, size_t count, pid_t tid,
                                   uint16_t step, uint8_t state, struct setting own,
                                   int64_t seen_ticks)
{
    /* Ids mostly come in a row, so the first try mostly succeeds. */
    for (size_t i = 0; i < count; i++) {
        struct journal_thread *record = &records[(tid + i) % count];
        if (record->tid)
            continue;
        record->changed = false;
        record->state = state;
        record->step = step;
        record->own = own;
        record->given_cpus = 0;
        record->seen_ticks = seen_ticks;
        record->tid = tid;
        return record;
    }
    return NULL;
}

mask_id journal_keep_mask(struct journal *journal, uint16_t step, const cpu_set_t *cpus)
{
    int vacant = -1;

    if (CPU_COUNT(cpus) <= 1)
        return cpus_sole(cpus) + 1;
    for (int i = JOURNAL_MASKS - 1; i >= 0; i--) {
        if (journal->masks[i].owner == step + 1 && CPU_EQUAL(&journal->masks[i].cpus, cpus))
            return FIRST_KEPT_MASK + i;
        vacant = journal->masks[i].owner ? vacant : i;
    }
    if (vacant < 0)
        return 0;
    journal->masks[vacant].cpus = *cpus;
    journal->masks[vacant].owner = step + 1;
    return FIRST_KEPT_MASK + vacant;
}

cpu_set_t journal_mask(const struct journal *journal, mask_id id)
{
    if (!id || id >= FIRST_KEPT_MASK + JOURNAL_MASKS)
        return (cpu_set_t){0};
    return id < FIRST_KEPT_MASK ? cpus_of_one(id - 1) : journal->masks[id - FIRST_KEPT_MASK].cpus;
}
