/* The input is one packet, which readers with buffers of several sizes receive from a socket. */
#include "cosched/wire/wire.h"

#include <assert.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define ENDS(text) (memchr(text, '\0', sizeof(text)) != NULL)

union message {
    struct wire_header header;
    struct wire_join join;
    struct wire_joined joined;
    struct wire_word word;
    struct wire_node node;
    struct wire_step step;
    struct wire_switch throw;
    struct wire_tally tally;
    struct wire_details details;
    struct wire_threads threads;
    struct wire_noise noise;
};

static bool is_safe_to_use(const union message *m)
{
    switch (m->header.type) {
    case WIRE_JOIN:
        return ENDS(m->join.class_name) && ENDS(m->join.policy_path) && ENDS(m->join.cgroups) &&
               ENDS(m->join.account) && ENDS(m->join.partition) &&
               ENDS(m->join.details.rescues.held_up_by) && m->join.group_count <= WIRE_MAX_GROUPS;
    case WIRE_DONE:
    case WIRE_REFUSED:
    case WIRE_NOTICE:
    case WIRE_FAREWELL:
        return ENDS(m->word.text);
    case WIRE_NODE:
        return ENDS(m->node.source) && ENDS(m->node.why) && ENDS(m->node.reference) &&
               ENDS(m->node.trouble) && ENDS(m->node.release) && ENDS(m->node.untraced);
    case WIRE_STEP:
        return ENDS(m->step.class_name) && ENDS(m->step.state) && ENDS(m->step.reason) &&
               ENDS(m->step.details.rescues.held_up_by);
    case WIRE_JOINED:
        return ENDS(m->joined.details.rescues.held_up_by);
    case WIRE_DETAILS:
        return ENDS(m->details.rescues.held_up_by);
    case WIRE_NOISE:
        return ENDS(m->noise.sums.causes[1].name) && m->noise.detail.stall_count <= NOISE_STALLS &&
               m->noise.detail.rank_count <= NOISE_RANKS;
    case WIRE_SWITCH:
        return ENDS(m->throw.reason);
    case WIRE_THREADS:
        return m->threads.count <= WIRE_MAX_THREADS;
    default:
        return true;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const size_t rooms[] = {sizeof(struct wire_header), sizeof(struct wire_word),
                                   sizeof(union message)};
    static int ends[2] = {-1, -1};

    if (ends[0] < 0 && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) < 0)
        abort();
    for (size_t i = 0; i < sizeof(rooms) / sizeof(*rooms); i++) {
        if (send(ends[0], data, size, 0) < 0)
            abort();
        /* A buffer of the exact size lets the sanitizer see an access past the end. */
        union message *buffer = malloc(rooms[i]);
        if (wire_receive(ends[1], buffer, rooms[i]) == 0)
            assert(wire_size(buffer->header.type) <= rooms[i] && is_safe_to_use(buffer));
        free(buffer);
    }
    return 0;
}
