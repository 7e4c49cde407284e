/* A user-space file system's daemon: each block that it is sent costs it 1 ms of CPU time. */
#include "stopwatch.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int main(void)
{
    struct sockaddr_un address = {AF_UNIX, "\0iodaemon"};
    int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    char block[4096];

    if (bind(listener, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(listener, 1) < 0)
        return 1;
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        while (recv(client, block, sizeof(block), 0) > 0) {
            spin(CLOCK_THREAD_CPUTIME_ID, NS_PER_MS);
            send(client, "", 1, MSG_NOSIGNAL);
        }
    }
    return 1;
}
