/* Small reads and writes of the kernel's text files. */
#pragma once

#include <dirent.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* A growing list of thread or process ids. Starts as all zeros; free() its `ids`. */
struct id_list {
    pid_t *ids;
    size_t count;
    size_t capacity;
    bool incomplete; /* for lack of memory or descriptors */
};

#define PATH_FORMAT(n) __attribute__((format(printf, n, (n) + 1)))

int procfs_open(int flags, const char *format, ...) PATH_FORMAT(2);
bool procfs_read(char *text, size_t size, const char *format, ...) PATH_FORMAT(3);
bool procfs_write(const char *text, const char *format, ...) PATH_FORMAT(2);

/* Appends the numbers in a file, or the numbered entries of a folder. One that is gone is empty. */
void procfs_read_ids(struct id_list *list, const char *format, ...) PATH_FORMAT(2);
void procfs_list_ids(struct id_list *list, const char *format, ...) PATH_FORMAT(2);

/* Goes through the node's processes, at any pace. Starts as all zeros. */
struct process_walk {
    DIR *folder; /* NULL between two rounds */
    bool wanted; /* another round */
};

/* 0 at the end of a round, and until another is wanted. */
pid_t procfs_walk(struct process_walk *walk);

cpu_set_t procfs_online_cpus(void);

/* One over the highest number that a CPU can have here, and at most CPU_SETSIZE. */
int procfs_possible_cpus(void);

bool procfs_kernel_is_at_least(int major, int minor, int patch);

/* The number after `label` in the text, or -1. */
int64_t procfs_field(const char *text, const char *label);

void id_list_add(struct id_list *list, pid_t id);
void id_list_sort(struct id_list *list);                /* and drops repeats */
bool id_list_has(const struct id_list *list, pid_t id); /* once sorted */
