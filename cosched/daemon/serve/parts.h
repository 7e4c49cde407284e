/* The parts of serve(), and of the answers on the public socket. */
#pragma once

#include "cosched/daemon/serve/books.h"

/* totals.c. A step that rejoins goes on from the totals of the daemon that died. */
void totals_prepare(struct totals *totals, const struct admission *terms);
void totals_start(struct step_books *step, const struct facts *facts);
void totals_book(struct step_books *step, const struct facts *facts);
void totals_count_collections(struct totals *totals, const struct wire_collections *news);
struct wire_details totals_details(const struct step_books *step);
void totals_send(const struct step_books *step);

/* counting.c. The first is for when the totals have started, and the rest for after that. */
void counting_start(struct step_books *step);
void counting_add_totals(struct step_books *step);
void counting_add_second(struct step_books *step, int64_t now_ns);
void counting_add_cause(struct step_books *step, int32_t kind, const char *name, int64_t taken_ns,
                        int64_t now_ns);

/* labels.c. Returns the counter to which that time goes: the cause's own, or that of the rest. */
struct cause_counter *labels_choose(struct counters *counters, int32_t kind, const char *own_name,
                                    int64_t taken_ns, int64_t now_ns);

/* rivals.c */
void rivals_add(struct noise_program *rivals, size_t room, const char *name, int64_t taken_ns);

/* noise.c. The first is for when the totals have started, and the rest for after that. */
void noise_start(struct step_books *step, const struct facts *facts);
void noise_book(struct step_books *step, const struct facts *facts);
void noise_conclude(struct step_books *step, const struct facts *facts);

/* stalls.c */
void stalls_book(struct step_books *step, const struct facts *facts);

/* culprits.c. Returns the index of that cause, which is added if need be. */
unsigned culprits_find(struct noise_books *books, enum noise_kind kind, const char *name,
                       int64_t taken_ns);
void culprits_note_second(struct noise_cause *cause, int64_t taken_ns, int64_t from_ns,
                          int64_t to_ns);
void culprits_make_room(struct noise_books *books);

/* samples.c. A loss takes that share of the time between its ends. */
void samples_pass_time(struct noise_detail *detail, int64_t from_ns, int64_t to_ns);
void samples_add_stall(struct noise_detail *detail, struct noise_long_stall stall);
void samples_add_loss(struct noise_detail *detail, unsigned cause, int64_t from_ns, int64_t to_ns,
                      double share);
void samples_forget_cause(struct noise_detail *detail, unsigned cause);

/* pace.c. The second gives the index of the rank that the thread belongs to, or NOISE_NO_RANK. */
void pace_hear(struct step_books *step, pid_t process, const struct wire_pace *pace,
               int64_t grid_ns);
uint16_t pace_find_rank(const struct step_books *step, const struct thread *thread);

/* causes.c: a pause in words, or "" for none. */
struct problem pause_cause(const struct step_plan *step, enum wire_pause pause,
                           const struct facts *facts);

/* notices.c */
void notices_pass_time(struct step_books *step, int64_t now_ns);
bool notices_are_out_of_patience(const struct step_books *step, const struct facts *facts);
void notices_review(struct step_books *step, const struct facts *facts);
void notices_end(const struct step_books *step, const struct facts *facts);

/* decisions.c, for LogLevel=debug */
void log_decisions(struct books *books);

/* status.c. Each returns false if the peer did not take its answer. */
bool status_send_node(const struct books *books, int peer);
bool status_send_step(const struct books *books, int peer, uid_t uid, int32_t cursor);
bool status_send_threads(const struct books *books, int peer, uid_t uid,
                         const struct wire_get_threads *request);
