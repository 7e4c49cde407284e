/* The parts of act(). */
#pragma once

#include "cosched/daemon/act/acts.h"

/* levels.c */
void levels_record(struct acts *acts, struct step_acts *step, const struct thread *thread);
void levels_settle(struct step_acts *step, const struct facts *facts, const struct thread *thread);
void levels_release(struct step_acts *step, const struct thread *thread);

/* For a thread that is gone: after exec() beside others, it goes on under its process's id. */
void levels_release_heir(const struct step_acts *step, const struct facts *facts,
                         const struct thread *thread);

/* Takes what the job has done to the thread's policy or nice value for its own level. */
void levels_note_own(struct step_acts *step, const struct thread *thread);

/* Whether the kernel allows the favored level, in the cgroup that the thread really has. */
bool levels_probe(struct step_acts *step, const struct facts *facts, const struct thread *thread);

/* nudges.c */
void nudges_make(struct acts *acts, struct step_acts *step, const struct facts *facts);

/* For a new thread, which may have been made while its maker was away. */
void nudges_mend_heir(struct step_acts *step, const struct facts *facts,
                      const struct thread *thread);

/* advice.c: what the observer is to follow, and to tell us of. */
void advise_on_node(struct acts *acts, const struct plan *plan, const struct facts *facts);
void advise_on_thread(const struct step_plan *step, const struct facts *facts,
                      const struct thread *thread);
void advise_on_leaving(const struct facts *facts, const struct thread *thread);
void advise_on_end(const struct facts *facts, const struct step *step);

/* orders.c */
void order_clerk(struct acts *acts, const struct plan *plan, const struct facts *facts);
