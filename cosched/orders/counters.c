#include "cosched/orders/counters.h"

#include "cosched/core/printable.h"
#include "cosched/linux/log.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* The numbers of the pauses and the kinds are the wire's. */
#define LAYOUT (UINT64_C(0x73746e63) << 32 | WIRE_VERSION << 8 | 1)
#define OPENING (O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)
#define MOST_READINGS 100

static struct counters unseen, *mapped = &unseen;

struct counters *counters_mapped(void)
{
    return mapped;
}

static bool is_sum(double value)
{
    return isfinite(value) && value >= 0;
}

static bool is_name(const char *name, size_t size)
{
    char printable[NOISE_NAME_SIZE];

    snprintf(printable, size, "%.*s", (int)size - 1, name);
    make_printable(printable);
    return *name && !strncmp(printable, name, size);
}

/* node_exporter drops a whole file for one bad label, or for a series that comes twice. */
static bool has_sound_classes(const struct class_counters *classes)
{
    for (const struct class_counters *one = classes; one < classes + COUNTED_CLASSES; one++) {
        for (int count = 0; count < COUNTS; count++)
            if (!is_sum(one->counts[count]))
                return false;
        if (one->is_named && !is_name(one->name, sizeof(one->name)))
            return false;
        for (const struct class_counters *other = classes; one->is_named && other < one; other++)
            if (other->is_named && !strcmp(other->name, one->name))
                return false;
    }
    return true;
}

static bool has_sound_causes(const struct cause_counter *causes)
{
    int labelled = 0;

    for (const struct cause_counter *cause = causes; cause < causes + COUNTED_CAUSES; cause++) {
        if (!is_sum(cause->taken_ns) || !is_sum(cause->lately_ns))
            return false;
        if (!cause->is_labelled)
            continue;
        if (++labelled > LABELLED_CAUSES || (uint32_t)cause->kind >= NOISE_KINDS ||
            !is_name(cause->name, sizeof(cause->name)))
            return false;
        for (const struct cause_counter *other = causes; other < cause; other++)
            if (other->is_labelled && other->kind == cause->kind &&
                !strcmp(other->name, cause->name))
                return false;
    }
    return true;
}

/* The daemon may be writing, so this reads until it has found the same twice. */
static bool read_sound(int fd, struct counters *copy)
{
    unsigned char again[sizeof(*copy)];
    struct stat info;

    if (fstat(fd, &info) < 0 || !S_ISREG(info.st_mode) || info.st_size != sizeof(*copy) ||
        info.st_uid != geteuid() || info.st_mode & (S_IRWXG | S_IRWXO))
        return false;
    for (int i = 0; i < MOST_READINGS; i++) {
        if (pread(fd, copy, sizeof(*copy), 0) != sizeof(*copy) ||
            pread(fd, again, sizeof(again), 0) != sizeof(again))
            return false;
        if (!memcmp((const unsigned char *)copy, again, sizeof(again)))
            break;
    }
    return copy->layout == LAYOUT && has_sound_classes(copy->classes) &&
           has_sound_causes(copy->causes);
}

/* All space is taken now: on a full file system a later store would raise SIGBUS. */
static bool map(int fd)
{
    if ((errno = posix_fallocate(fd, 0, sizeof(*mapped))))
        return false;
    void *file = mmap(NULL, sizeof(*mapped), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    mapped = file == MAP_FAILED ? mapped : file;
    return file != MAP_FAILED;
}

bool counters_attach(const char *path)
{
    struct counters copy;
    int fd = open(path, O_RDWR | OPENING);

    if (fd < 0)
        return false;
    bool is_mapped = read_sound(fd, &copy) && map(fd);
    close(fd);
    return is_mapped;
}

void counters_open(const char *path)
{
    if (counters_attach(path))
        return;
    if (unlink(path) == 0)
        log_line(LOG_WARNING, "%s is damaged or of another release, and starts anew", path);
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL | OPENING, 0600);

    if (fd >= 0 && map(fd)) {
        mapped->layout = LAYOUT;
    } else {
        log_line(LOG_WARNING,
                 "cannot create %s, so the metrics count none of this daemon's steps: %m", path);
        unlink(path);
    }
    if (fd >= 0)
        close(fd);
}

void counters_add_refusal(enum wire_blame blame)
{
    mapped->refused[blame]++;
}

bool counters_read(const char *path, struct counters *copy)
{
    int fd = open(path, O_RDONLY | OPENING);

    memset(copy, 0, sizeof(*copy));
    if (fd < 0)
        return errno == ENOENT;
    bool is_sound = read_sound(fd, copy);
    close(fd);
    return is_sound;
}

void counters_name_cause(int32_t kind, const char *own_name, char name[NOISE_NAME_SIZE])
{
    snprintf(name, NOISE_NAME_SIZE, "%s",
             kind == NOISE_HELPER ? "the job's own threads" : own_name);
    make_printable(name);
}
