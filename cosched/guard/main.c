/* cosched-guard: tells the daemon that it is ready, and keeps watch. */
#include "cosched/guard/watch.h"
#include "cosched/linux/process.h"

#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t daemon = getppid();
    struct journal *journal = journal_open(); /* first, so that it is locked into memory too */

    helper_begin(PROCESS_GUARD, argc, argv, 0);
    helper_hold(PROCESS_ISOLATE);
    if (!journal || write(HELPER_FD_CLIENT, "", 1) != 1)
        return 1;
    guard_watch(journal, daemon, HELPER_FD_PEER, HELPER_FD_CLIENT);
    return 0;
}
