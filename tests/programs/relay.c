/* relay MANNER FROM TO: the daemon that waits.c asks; see relay.h. Prints a line once it listens.
 */
#include "relay.h"

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: relay message|timer|disk|wire FROM TO");
    alarm(2 * DEADLINE_S);
    struct relay relay = relay_open(argv + 1);
    puts("ready");
    fflush(stdout);
    relay_serve(&relay);
}
