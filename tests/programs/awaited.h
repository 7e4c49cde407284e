/* The calls for which waits.c waits: how each is begun, and how its end is learnt. */
#pragma once

#include "relay.h"

#include <linux/aio_abi.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>

/* A call that has only begin() sleeps in there, in state D. */
struct call {
    void (*begin)(void);
    void (*sleep)(void);     /* in state S, until the end */
    bool (*poll)(void);      /* by a system call that does not block */
    bool (*in_memory)(void); /* with no system call before the end */
};

/* A request to a relay */

static struct endpoint server, reply;
static atomic_long *answers;
static long answers_before;

static void ask_begin(void)
{
    answers_before = answers ? *answers : 0;
    endpoint_send(&server);
}

static void ask_sleep(void)
{
    while (!endpoint_receive(&reply, 0))
        continue;
}

static bool ask_poll(void)
{
    return endpoint_receive(&reply, MSG_DONTWAIT);
}

static bool ask_in_memory(void)
{
    return *answers != answers_before;
}

static struct call ask_open(const char *to, const char *from)
{
    server = endpoint_to(to);
    if (is(from, "memory")) {
        answers = share("answers");
        return (struct call){.begin = ask_begin, .in_memory = ask_in_memory};
    }
    reply = endpoint_at(from);
    return (struct call){.begin = ask_begin, .sleep = ask_sleep, .poll = ask_poll};
}

static void *serve_in_thread(void *relay)
{
    relay_serve(relay);
}

/* The thread inherits the caller's CPU. */
static void start_relay_thread(char **words)
{
    static struct relay relay;
    pthread_t thread;

    relay = relay_open(words);
    if (pthread_create(&thread, NULL, serve_in_thread, &relay))
        errx(1, "cannot start a thread");
}

/* A direct write into a hole, which a worker completes on the CPU of the disk's interrupt */

#define SPARSE_BYTES (1L << 34)

static int disk;
static off_t disk_offset;
static aio_context_t aio;

/* A bare DEVICE has no holes. There the worker is needed for the flush after each write. */
static void open_disk(const char *device)
{
    if (device) {
        disk = (int)must(open(device, O_WRONLY | O_DIRECT | O_DSYNC | O_CLOEXEC), device);
    } else {
        disk = open_direct();
        must(ftruncate(disk, SPARSE_BYTES), "ftruncate");
    }
}

static void aio_begin(void)
{
    struct iocb write = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                         .aio_fildes = (unsigned)disk,
                         .aio_buf = (unsigned long)block,
                         .aio_nbytes = BLOCK,
                         .aio_offset = disk_offset += BLOCK};

    must(syscall(SYS_io_submit, aio, 1L, (struct iocb *[]){&write}), "io_submit");
}

static bool aio_reap(long at_least)
{
    struct io_event event;

    if (syscall(SYS_io_getevents, aio, at_least, 1L, &event, NULL) != 1)
        return false;
    if (event.res != BLOCK)
        errx(1, "a direct write has failed: %s", strerror((int)-event.res));
    return true;
}

static void aio_sleep(void)
{
    while (!aio_reap(1))
        continue;
}

static bool aio_poll(void)
{
    return aio_reap(0);
}

/* A context is the address of its ring of completions, which begins thus. */
static bool aio_in_memory(void)
{
    const volatile struct {
        unsigned id, size, head, tail;
    } *ring = (void *)aio; /* NOLINT(performance-no-int-to-ptr) */

    return ring->head != ring->tail && aio_poll();
}

static struct call aio_open(const char *device)
{
    open_disk(device);
    must(syscall(SYS_io_setup, 1L, &aio), "io_setup");
    return (struct call){aio_begin, aio_sleep, aio_poll, aio_in_memory};
}

/* A synced write, which needs the journal's thread and the block layer's worker */

static void sync_begin(void)
{
    must(pwrite(disk, block, BLOCK, disk_offset += BLOCK), "pwrite");
    must(fdatasync(disk), "fdatasync");
}

static struct call sync_open(const char *device)
{
    open_disk(device);
    return (struct call){.begin = sync_begin};
}

/*
 * A byte through a terminal, which an unbound worker carries. A read or a poll that comes before
 * the byte would sleep in state D for that worker, so the byte's arrival is learnt in other ways.
 */

static int master, terminal, terminal_events;
static volatile sig_atomic_t signalled;

static void note_signal(int number)
{
    signalled = number;
}

static void pty_begin(void)
{
    signalled = 0;
    must(write(master, "", 1), "write");
}

static bool pty_poll(void)
{
    int count = 0;

    must(ioctl(terminal, FIONREAD, &count), "FIONREAD");
    return count && must(read(terminal, block, 1), "read");
}

static void pty_sleep(void)
{
    struct epoll_event event;

    do
        epoll_wait(terminal_events, &event, 1, -1);
    while (!pty_poll());
}

static bool pty_in_memory(void)
{
    return signalled && pty_poll();
}

static struct call pty_open(bool in_memory)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    struct termios raw = {0};

    master = (int)must(posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
    must(unlockpt(master), "unlockpt");
    terminal = (int)must(ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY), "TIOCGPTPEER");
    must(tcgetattr(terminal, &raw), "tcgetattr");
    cfmakeraw(&raw);
    must(tcsetattr(terminal, TCSANOW, &raw), "tcsetattr");
    terminal_events = (int)must(epoll_create1(0), "epoll_create1");
    must(epoll_ctl(terminal_events, EPOLL_CTL_ADD, terminal, &edge), "epoll_ctl");
    if (in_memory) {
        signal(SIGIO, note_signal);
        must(fcntl(terminal, F_SETOWN, getpid()), "F_SETOWN");
        must(fcntl(terminal, F_SETFL, O_ASYNC), "O_ASYNC");
    }
    return (struct call){pty_begin, pty_sleep, pty_poll, pty_in_memory};
}

/* Before it moves pages, even none, the kernel has each CPU's worker hand back its new pages. */

/* For the other rank, whose CPU's worker would be left out if it had none. */
static void drain_prepare(void)
{
    static void *page;

    if (page)
        munmap(page, 1);
    page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void drain_begin(void)
{
    must(syscall(SYS_move_pages, 0, 0L, NULL, (int[]){0}, NULL, 0), "move_pages");
}

/* A read of a page that is in no cache, as from FUSE. The files after the first lie behind it. */

#define MOST_FILES 3

static int files[MOST_FILES], file_count;

static void read_begin(void)
{
    for (int i = 0; i < file_count; i++)
        posix_fadvise(files[i], 0, 0, POSIX_FADV_DONTNEED);
    must(pread(files[0], block, BLOCK, 0), "pread");
}

static struct call read_open(char **paths)
{
    for (; *paths && file_count < MOST_FILES; paths++)
        files[file_count++] = (int)must(open(*paths, O_RDONLY | O_CLOEXEC), *paths);
    return (struct call){.begin = read_begin};
}
