/* Opens and closes that many ZeroMQ contexts. Their threads abort if they cannot set their policy.
 */
#include "../programs/timed.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>
#include <zmq.h>

int main(int argc, char **argv)
{
    struct sched_param own;
    double start_s = now_s();
    int policy;

    alarm(DEADLINE_S);
    pthread_getschedparam(pthread_self(), &policy, &own);
    for (long round = strtol(argv[argc - 1], NULL, 10); round > 0; round--) {
        double since_s = now_s();
        void *context = zmq_ctx_new();
        if (round % 2)
            zmq_ctx_set(context, ZMQ_THREAD_SCHED_POLICY, SCHED_OTHER);
        zmq_close(zmq_socket(context, ZMQ_PAIR));
        zmq_ctx_term(context);
        note_stall(since_s);
        usleep(10000);
    }
    report(start_s);
    return 0;
}
