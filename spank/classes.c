#include "spank/classes.h"

#include "spank/plugin.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void tell(int fd)
{
    const struct policy *policy = plugin_load_policy(&(struct problem){""});
    struct classes classes = {0};
    char *end = classes.names;

    if (!policy)
        return;
    const struct policy_class *general = policy_default_without_facts(policy);
    if (general && policy->node.enabled) {
        memcpy(classes.general_default, general->class.name, CLASS_NAME_SIZE);
        classes.default_only_watches = class_only_watches(&general->class);
    }
    for (size_t i = 0; i < policy->class_count; i++)
        end = stpcpy(stpcpy(end, i ? "," : ""), policy->classes[i].class.name);
    send(fd, &classes, sizeof(classes), MSG_NOSIGNAL);
}

/* No thread will do: one that hangs in the file system blocks slurmstepd's next seteuid(). */
static bool ask_child(struct classes *classes, int patience_ms)
{
    int ends[2], ready;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        tell(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    while ((ready = poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, patience_ms)) < 0 &&
           errno == EINTR)
        continue;
    bool told = recv(ends[0], classes, sizeof(*classes), MSG_DONTWAIT) == sizeof(*classes);
    close(ends[0]);
    /* slurmstepd reaps one that is late with its tasks. */
    if (pid > 0 && waitpid(pid, NULL, ready > 0 ? 0 : WNOHANG) == 0)
        kill(pid, SIGKILL);
    return told;
}

const struct classes *classes_read(int patience_ms)
{
    static struct classes classes;
    static bool tried, told;

    if (!tried)
        told = ask_child(&classes, patience_ms);
    tried = true;
    return told ? &classes : NULL;
}
