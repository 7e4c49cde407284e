/* The reader's end of the maps. */
#include "cosched/core/cpus.h"
#include "cosched/linux/procfs.h"
#include "cosched/observer/observer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

#define FIRST_PID_NAMESPACE 0xEFFFFFFC
#define MINOR_BITS 20 /* of a device's number inside the kernel */
#define TASKS_BYTES (OBSERVER_TASKS * sizeof(struct observed_task))

static size_t page_size(void)
{
    return sysconf(_SC_PAGESIZE);
}

/* The kernel maps a ring twice in a row, so that no event is split. */
static size_t ring_bytes(void)
{
    return page_size() + 2UL * OBSERVER_RING_BYTES;
}

static void *map(int fd, size_t size, int protection, size_t offset)
{
    void *start = mmap(NULL, size, protection, MAP_SHARED, fd, (off_t)offset);

    return start == MAP_FAILED ? NULL : start;
}

static bool introduce_reader(struct observed_node *node)
{
    struct stat namespace;

    if (stat("/proc/self/ns/pid", &namespace) < 0)
        return false;
    if (namespace.st_ino != FIRST_PID_NAMESPACE) {
        node->namespace_device = major(namespace.st_dev) << MINOR_BITS | minor(namespace.st_dev);
        node->namespace_inode = namespace.st_ino;
    }
    node->needs_ksoftirqd = !procfs_kernel_is_at_least(6, 5, 0);
    __atomic_store_n(&node->reader, getpid(), __ATOMIC_RELEASE);
    return true;
}

bool observer_open(struct observer *observer, const int maps[OBSERVER_MAPS])
{
    char list[4096];
    int cpu_count = procfs_possible_cpus();
    struct timespec tick = {0};

    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    size_t stalls_bytes = cpu_count * sizeof(*observer->stalls);
    *observer = (struct observer){map(maps[0], sizeof(*observer->node), PROT_READ | PROT_WRITE, 0),
                                  map(maps[1], TASKS_BYTES, PROT_READ | PROT_WRITE, 0),
                                  map(maps[3], stalls_bytes, PROT_READ | PROT_WRITE, 0),
                                  cpu_count,
                                  tick.tv_nsec,
                                  .node_fd = maps[0],
                                  maps[1],
                                  maps[3],
                                  maps[2],
                                  open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                                  map(maps[2], page_size(), PROT_READ | PROT_WRITE, 0),
                                  map(maps[2], ring_bytes(), PROT_READ, page_size())};
    bool done = observer->node && observer->tasks && observer->stalls &&
                observer->loadavg_fd >= 0 && observer->consumed && observer->produced &&
                introduce_reader(observer->node);
    int error = errno;

    if (procfs_read(list, sizeof(list), "/sys/devices/system/cpu/nohz_full"))
        cpus_add_list(&observer->tickless, list);
    if (!done)
        observer_close(observer);
    errno = error;
    return done;
}

static void unmap(const void *start, size_t size)
{
    if (start)
        munmap((void *)start, size);
}

void observer_close(struct observer *observer)
{
    if (observer->node)
        observer->node->reader = 0;
    unmap(observer->node, sizeof(*observer->node));
    unmap(observer->tasks, TASKS_BYTES);
    unmap(observer->stalls, observer->cpu_count * sizeof(*observer->stalls));
    unmap(observer->consumed, page_size());
    unmap(observer->produced, ring_bytes());
    close(observer->node_fd);
    close(observer->tasks_fd);
    close(observer->stalls_fd);
    close(observer->events_fd);
    close(observer->loadavg_fd);
    *observer = (struct observer){0};
}

/* libbpf's reader of rings begins with a call of bpf(), which older kernels refuse to us. */
bool observer_next(struct observer *observer, struct observer_event *event)
{
    unsigned long at = *observer->consumed;

    if (at == __atomic_load_n(observer->produced, __ATOMIC_ACQUIRE))
        return false;
    const char *header = (const char *)observer->produced + page_size() + at % OBSERVER_RING_BYTES;
    if (__atomic_load_n((const __u32 *)header, __ATOMIC_ACQUIRE) & BPF_RINGBUF_BUSY_BIT)
        return false;
    memcpy(event, header + BPF_RINGBUF_HDR_SZ, sizeof(*event));
    __atomic_store_n(observer->consumed, at + BPF_RINGBUF_HDR_SZ + sizeof(*event),
                     __ATOMIC_RELEASE);
    return true;
}
