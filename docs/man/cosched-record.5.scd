cosched-record(5)

# NAME

cosched-record - what one node knows of one step

# DESCRIPTION

When a step ends, also by *scancel* or its time limit, each of its nodes can write a record for
*cosched-report*(1). A node that crashes, or whose slurmstepd is killed, leaves none. A record
stays under 256 KiB for a run of any length.

# A USER'S RECORDS

With *--cosched=report=*_DIR_, each node writes _DIR_/_JOB_._STEP_._NODE_.json as the job's
user, and creates any missing folders. Later runs of a requeued job have .run2 and so on before
the suffix. If the writing fails, the user gets a one-line message. If the file system hangs,
the step waits 2 s and then ends; the writing process goes on outside the step, and gives up
after two minutes.

# THE SITE'S RECORDS

If the step's class has *Records=*_DIR_ and the step ran for 10 s or more, root writes the same
record to _DIR_/YYYY-MM-DD/_JOB_._STEP_._NODE_.json, with or without *report=*. The day is that
of the step's end, in UTC. The user is told nothing. A step keeps the folder that it started
with, and a refused step leaves no record there. If a file of that name exists, it stays, and
the new name has .at and the time before the suffix.

A node makes _DIR_ if only its last part is missing. Root must own the folder and every part of
its path, links included, and nobody else may write to them. Only a folder above it may be open
to all with the sticky bit. The days' folders have mode 0700, and the records 0600.

A step never waits for the folder. Its record goes into a queue in /run/cosched, and one writer
for each node and folder takes it from there. That writer has left the step's cgroups and
mounts. Where a job has a PID namespace of its own, the writer ends with the job, and what is
left waits for the next step's end. A reboot empties the queue. The node's syslog tells of each
of these faults:

The folder does not answer
	Records wait, and are written as soon as it answers. After two minutes the writer is killed, and
	the next step's end starts another. A writer that cannot be killed stays the only one.

The folder is full, read-only or unsafe
	Records wait, and the next step's end tries again.

256 records are waiting
	Each new record takes the place of the oldest.

# THE NAME OF A PROGRAM

A record names the program that did the work, and not its launcher or its batch script.
slurmstepd looks at up to 64 of the step's processes, first after half a second and then each
time that the step has grown older by half. Each look gives the time since the last to the
process that has used the most CPU time in it. The program with the most time gives the name,
unless it has since started another that works in its place. An interpreter is named by its
script or module.

So a batch script that runs *mpirun lmp* is named lmp on every node, *srun torchrun train.py* is
named train.py, and *python -m pkg.train* is named pkg.train. A process that has left the step's
tree of processes is not seen. A user chooses the name, so treat it as text that may be false.

# FIELDS

A record is one JSON object. Times are integers in nanoseconds. Later releases may add fields
without changing *format*. Records of release 1.0.0 lack *restart*, *program*, *rescues*, *windows*,
*pauses* and *trial*. Those of releases 1.0.0 and 1.1.0 lack *longest_pause*, and their *pause_cause*
is that of the last pause.

*format*
	The version of the record's format, which is 1.

*summary*
	The first line of the file is *{"summary":*, this field's object and a comma, so that it can be read
	without the rest. It repeats the other fields, but not *noise* or the *blocks* of *trial*. Its *sums* is
	null if *noise* is. Otherwise it has the times and the *tick* of *noise*, *profiled* to say whether there is a
	profile, and *causes*, with one list for each of *kind*, *name*, *taken_ns*, *least_ns*, *stalled_ns*,
	*brief_ns*, *briefs* and *realtime_ns*. *rest_bytes* is the length of the file after the first line.
	Releases up to 1.1.0 lack the field.

*job*, *step*, *node*, *node_index*, *node_count*, *node_list*
	The step and the node that the record describes. *node_list* names all the step's nodes. It is
	null for a batch step, or if it would be longer than 16 KiB.

*restart*
	How often the job had been requeued.

*program*
	The name of the program that did most of the step's work on this node, or of its script or module
	if it is an interpreter. A launcher or a wrapper gives way to what it runs. A step that ended
	within half a second, or that hardly used a CPU, is named by its command line, and such a batch step
	by its job's name. Releases up to 1.1.0 always used the command line.

*only_waited*
	True for a batch step whose script only waited, as for its *srun* commands. Their steps have records
	of their own, so the time of this one is not to be added to theirs. Releases up to 1.1.0 lack it.

*class*, *period_ns*, *span_ns*, *start_ns*
	The class, its period, its favored time in each period, and the grid time at which the step
	began.

*refusal*
	Why the step was refused, or null if it was not.

*exemption*
	Why some of the step's threads were left out of the schedule, or null. Releases up to 1.1.0 lack it.

*longest_pause*, *pause_cause*
	The cause in *pauses* that took the most time, other than *trial*, *warm-up* and *suspended*, and
	the same in words. If there is no such cause, *longest_pause* is null, and *pause_cause* says why
	the step last had a thread or all of them out of its schedule, or is null too.

*time*
	How the step spent its time: *favored_ns*, *unfavored_ns*, *detached_ns*, *out_of_sync_ns* and
	*paused_ns*, which add up to its length. While only some threads are detached, *detached_ns*
	gets a share of the time in proportion to their number. A window counts at its nominal length,
	and a trial's blocks without the class count as paused.

*flips*
	The *count* of the step's flips, and how late they were: *mean_lateness_ns* and
	*max_lateness_ns*.

*max_clock_error_ns*
	The widest bound on the clock's error during the step, or null if there never was a bound.

*context_switches*, *migrations*
	The totals over all the step's threads on this node. Counting them slows each switch, so they
	are null without *report=*, for a watched step, and for a step with a trial. They are also null if
	the kernel has no perf events.

*waited*
	How long the threads together waited for a CPU, in the favored spans (*favored_ns*) and in the
	windows (*window_ns*).

*rescues*
	The *count* of the step's rescues on this node, and their time in *time_ns*. *held_up_ns* is how
	long system tasks that the job was seen to wait for could not get a CPU, and *held_up_by* names
	the task of the longest such wait, or says "another job", "another user" or "another process" if the
	name is not known to be the user's or the system's. The field is null if the daemon has not sent
	these figures.

*windows*
	Whether they were *elastic*, their *count*, and how long they really were: *time_ns* in all,
	*longest_ns* and *last_ns*. *floor_ns* is the least that those of a second add up to.
	*overflowed* counts those that ended on work which had been waiting at their start.

*pauses*
	A list with the *time_ns* of each *cause* for which the step was out of its schedule. The
	causes are *switched off*, *priority refused*, *slurmstepd stopped*, *displaced*,
	*too many threads*, *slow flips*, *clock*, *starvation*, *held up*, *many births*, *crowding*,
	*trial*, *warm-up*, *no observer* while the scheduler's events were not being read, *another job*
	while a task of another job wanted one of the step's CPUs, *suspended* while Slurm had suspended
	the step, and *no daemon* after *coschedd* had died or was told to exit. The times add up to
	*paused_ns* and *out_of_sync_ns* together. The field is null for a step that was refused.

	The daemon sends a step's totals in one window of each second that has any. If it dies, the time
	since it last did so counts as *no daemon* too, since nothing shows that the step was favored then.

*collections*
	Python's full collections, or null if no process has told of any. *processes* counts those that
	have. *aligned*, *forced* and *other* each have a *count* and a *time_ns*. A forced collection is
	one that Python made by itself before the process's turn came.

*helpers*
	Up to eight entries with the *name* of helper threads, and the *time_ns* that they took from the
	ranks in the favored span. The longest comes first.

*watched*
	True if the class has *Favored=none*. The step's time then counts as *unfavored_ns*.

*noise*
	Who kept the ranks from their CPUs; see NOISE IN A RECORD. It is null if the step was refused, or if
	the daemon died before it had sent any of it. Releases up to 1.1.0 lack it, and *watched*.

*trial*
	It is null without a trial. *value* is the speed-up, and *low* and *high* its 95% interval; all
	three are null if the node can claim nothing. *pairs* counts the pairs of blocks that were used,
	and *block_ns* is the length of the last with the class. *needed_ns* is how long a run would give
	an interval of 5% to either side, or 0. *spoiled* says that windows overflowed. *counts* is calls,
	steps, collectives or null, and *stayed_on* names the class's measures that were never switched
	off. Releases up to 1.1.0 lack the rest.

	*origin_ns* is when the blocks began, and *repetition_ns* is about the longest of the last few
	repetitions. *class_blocks* counts the blocks with the class. In *aside_blocks* of them the class had
	paused the step, and the pairs of *lost_blocks* were spoiled by something else. *cause* is that of
	the last such block: a cause of a pause, "observed" if another job or a pause kept the observer at work in
	a plain block, or "another step" if the step kept to the blocks of its job's ranks.

	*blocks* lists up to 96 blocks, spread over the run. Each has the *start_ns* and *length_ns* of
	its counted part, and the *rate* of progress in a second. *class*, *aside* and *counts* say whether
	it had the class, whether the step was paused in it, and whether its pair was used.

*timeline*
	*slots* is a string of up to 128 letters, each of which covers *slot_ns* of the step: s for on
	schedule, d for mostly detached, p for paused, and c for a clock out of sync. If several applied
	in a slot, it shows the one that comes last in this list.

# NOISE IN A RECORD

A stall is a time in which a rank wanted a CPU and something else had it. A stall of 50 µs or more is
timed, up to the 512 longest of a node's second and about 256 of a CPU's. The others are brief, and
are only added up. Each cause that has a part in a stall has an entry of its own, which can be shorter.
Instants are grid time. The field *noise* of a record has these parts.

*seen_ns*, *ranks_ns*, *asleep_ns*
	The time in which the step had ranks that ran, and was observed; that time once for each of those
	ranks; and the part of the latter in which they slept.

*unsynchronized_ns*
	The part of *seen_ns* in which the node's clock was not known to be within *MaxClockError*.

*taken_ns*, *least_ns*, *stalled_ns*
	What all ranks together lost; the sum, over the seconds, of what the rank lost that lost the least in
	that second; and the time in which any rank was in a timed stall. A second in which a rank was
	not busy adds nothing to *least_ns*.

*causes*
	Up to 32 entries. Each has a *name*, a *kind*, and a systemd *unit* or null. The kinds are
	*service*, *script*, *process*, *kernel-thread*, *interrupt*, *tick*, *steal*, *helper* for the
	job's own threads, *cosched*, *job* and *user* for another job or user, and *unknown*.

	An entry has its own *taken_ns*, *least_ns* and *stalled_ns*. *stalls* counts its timed stalls, and
	*briefs* and *brief_ns* are the number and the time of its brief ones, on all ranks together. Steal
	time is all in *brief_ns*, with no number. *realtime_ns* is the part of *taken_ns* that it took at
	a real-time priority. *programs* has the *name* and *time_ns* of up to four programs that ran beneath it.
	Where there were more, these times can be too low.

	A spell is a run of seconds in each of which the cause took 1 ms or more. *spells* counts them,
	*spells_ns* is their length in all, and *first_spell_ns* and *last_spell_ns* are the starts of the
	first and the last, or 0.

*tick*
	The *period_ns* of the timer's tick, and its *phase_ns*, which is the grid time of a tick modulo the period.

*timeline*
	Up to 128 slots of *slot_ns* from *start_ns*. For each slot, *lost_us* has the time in which any
	rank was in a timed stall, plus the brief stalls of a mean rank. *causes* has the index of the
	slot's chief cause.

*longest*
	The step's 64 longest stalls, as one string of integers with spaces between them. Each stall has
	four: its start in microseconds after the timeline's *start_ns*, its length in microseconds, the index of its
	cause, and the index of its rank in *profile* or -1. A stall is cut at each whole second.

*sample*
	Every timed stall of up to 64 *seconds*, which are listed as whole seconds of grid time. Each second
	has a draw, which is a hash of its number, and a node keeps those of the lowest draws that it has
	room for. So the nodes of a step have the same seconds, but for their number. *stalls* has a string for
	each second, like *longest*, with starts in microseconds into that second. Stalls of one cause
	and rank that overlap are merged.

*profile*
	Null without the word *profile*. *ranks* has a list for each rank on the node: its number, the share
	of its time that it spent outside MPI's waiting calls, and the share that others took from it.
	The other fields are those of the rank that computed the most. It was followed for *time_ns* from
	*start_ns*, and made *waits* calls in which it could wait for others. *grains* has the *count* and the
	*time_ns* of its stretches of computing between two collectives, in up to 12 groups by their length.

# SEE ALSO

*cosched-report*(1), *cosched.conf*(5), *spank_cosched*(8), and watch.md and records.md in the
manual.
