cosched(1)

# NAME

cosched - check, watch and switch the co-scheduler for Slurm, and study system noise

# SYNOPSIS

*cosched* [*--conf* _PATH_] _SUBCOMMAND_ [_OPTION_...]

# DESCRIPTION

Jobs ask for co-scheduling with *srun --cosched*; see *spank_cosched*(8). This command acts on the
node where it runs. *--conf* names another policy than /etc/cosched.conf, and *--version* prints the
version. Each subcommand has *--help*, and each that reports has *--json*: one object, whose
*format* is 1, with times as integers in nanoseconds.

# SUBCOMMANDS

*check* [_FILE_]
	Validate a policy, and print each class's schedule. See *cosched.conf*(5).

*status* [*--job* _ID_] [*--prometheus*]
	Show the switch, the clock, what is isolated, and the steps: all of them to root, and their
	own to others. *--job* adds each thread's level and the reason for it, and fails if the job
	has no such step here. *--prometheus* prints metrics, each with its own help.

*doctor* [*--quick*]
	Check the node, and give the remedy for each finding; see FINDINGS. Under *srun*, the first
	node also compares all of them, and prints the one report. For that the tasks need a working
	folder that they all share and can write; it waits 20 s for stragglers. *--quick* looks for
	faults alone, is silent if there are none, starts nothing and compares nothing.

*off* [*--job* _ID_] [*--reason* _TEXT_]
	Let the node's steps run as they would without cosched: their levels and CPUs are restored
	when it returns, and the rest is being undone. New steps run normally, with a
	notice that quotes the reason, of up to 127 bytes; *strict* ones fail. If the daemon does not
	answer root within 0.4 s, it is killed. No policy is read. The switch lasts until *on* or a
	reboot.

	With *--job* it frees one job on this node, also for its later steps. The job's owner may do that
	too, while the job has a co-scheduled step here.

*on* [*--job* _ID_]
	Take back *off*; the steps rejoin. A job's owner cannot take back root's.

*report* [*--plot* _FILE_] _DIR_
	Merge the records that *report=*_DIR_ has left, and judge each step. *--plot* draws the
	nodes' timelines, in the format that the file's suffix names.

*detached* *--* _COMMAND_
	Run a command and its children outside the schedule. The status is the command's own.

*noise measure*|*report*|*inject*|*simulate*
	Record what interrupts each CPU, sum that up, make noise, or predict its cost at scale. See
	noise.md and simulator.md in the manual.

*profile* *--* _COMMAND_
	Find an MPI program's grain, and its time computing and waiting.

*compare* [*--class* _CLASS_]... *--* _COMMAND_
	Time a command plain and under each class, in turns.

# FINDINGS

A *fault* keeps jobs from being co-scheduled, a *warning* lessens the gain, and *advice* leaves
the exit status alone.

*plugin*
	Its line in plugstack.conf is missing, double or wrong; its file or the daemon is missing;
	or it is built for another release of Slurm.

*policy*, *switch*
	What *check* says of the policy and its ownership; *Enabled=no*; *cosched off*.

*realtime*
	The job's CPU cgroup or, outside a job, slurmd's has no real-time budget.

*kernel-guard*
	Real-time throttling or the fair server would interrupt a class's favored span.

*daemon*, *clock*
	The daemon does not start or answer, or its clock is not good enough. For root the doctor
	starts a daemon to measure that, for up to 9 s. Others, and *--quick*, need one running.

*protect*
	A name in *Protect* matches no process. ptp4l, phc2sys and chronyd are excused.

*services*
	stalld, irqbalance or tuned runs.

*tick*
	The kernel has *skew_tick=1*, or no CPU in *nohz_full*.

*nodes*
	A node's policy, or the time source that it follows, is not that of most nodes; or the nodes
	could not be compared. Comments and spelling in a policy make no difference.

# VERDICTS

A node has fallen out if it was paused or out of sync for over 1% of the step. Time detached is
the program's own choice, and does not count against it.

*co-scheduled*
	Every node has a record, and none fell out.

*partly co-scheduled*
	Some node fell out.

*unproven*
	None is known to have fallen out, but records are missing.

*not co-scheduled*
	The step followed its schedule for 1% of its time at most.

# JSON

## status

*daemon*
	*pid*, *guard_pid* and *clerk_pid*; null if no daemon runs.

*off*
	The *reason*, if the node is switched off; else null.

*clock*
	*source* and *why* it was chosen, *synchronized*, *offset_ns*, *error_ns* (null without a
	bound), *max_error_ns*, the *reference* that it follows, and any *trouble*.

*isolation*
	The lists *job_cpus* and *system_cpus*, and what is *unmoved*; null if there is none.

*steps*
	Each has *job*, *step*, *uid* and *class*; its *state* (favored, window or paused, with a
	*reason*); *threads*, *busy_threads*, *detached_threads* and *barred_threads*; the count of
	*flips*, the *median* and *max* of the last 256 in *lateness_ns*, and those in *recent_flips*
	with *boundary_ns*, *lateness_ns* and *duration_ns*; the class's *pin*, *isolate* and
	*balance*; and their effects, *pinned_threads*, *isolated*, *balanced_ranks*,
	*balance_changes* and *balance_retreats*.

	With *--job*, *thread_levels* lists each thread's *tid*, *pid*, *name*, *cpus*, *level* and
	*reason*: busy, helper, window, light, detached, paused, strayed or limited. For a rank that *Balance*
	measures, *computing* and *waiting* are its shares of time since MPI_Init; else null.

## doctor

*healthy*
	Whether there is no fault and no warning.

*findings*
	Each has its *check*, *severity*, *text* and *remedy*, and the *nodes* that have it.

*nodes*
	Each has its *name*, and its *clock*: *source*, *reference* and *error_ns*, or null.

## report

*steps*
	Each has *job*, *step*, *class*, *verdict*, *node_count* and *elapsed_ns*; the *shares* of its
	time that were *favored*, *unfavored*, *detached*, *out_of_sync* and *paused*;
	*flips*, *mean_lateness_ns*, *max_lateness_ns* and *max_clock_error_ns*; the sums
	*context_switches* and *migrations*; a node's mean *waited_favored_ns* and
	*waited_window_ns*; the nodes that *fell_out*, each with *node*, *share* and *cause*; and the
	names of those *missing*.

*damaged*
	A line for each record that could not be read, or is over 1 MiB.

# EXIT STATUS

0 for success, 1 for a failure or a finding, and 2 for wrong usage.

# ENVIRONMENT

*COSCHED_SOCKET*
	The daemon's public socket, if it is not /run/cosched/public.sock.

*SLURM_CONF*
	Where *doctor* finds slurm.conf.

# SEE ALSO

*cosched.conf*(5), *coschedd*(8), *spank_cosched*(8), *libcosched*(3), and the manual, which
packages install into /usr/share/doc/cosched.
