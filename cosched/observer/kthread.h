/* For the BPF programs: whether the running task is a kernel thread. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>

#include <bpf/bpf_helpers.h>
#include <stdbool.h>

#define NO_SUCH_SIGNAL 0x7fffffff

/*
 * A task's flags are closed to a program without a licence, and a PID namespace hides kernel
 * threads from /proc. But this helper tests the flags before it rejects the signal, so that nothing
 * is ever sent. Besides kernel threads, it refuses init and a task that is exiting.
 */
static __always_inline bool current_is_kthread(void)
{
    return bpf_send_signal(NO_SUCH_SIGNAL) == -EPERM;
}
