coschedd(8)

# NAME

coschedd - the daemon of the co-scheduler for Slurm

# SYNOPSIS

*coschedd* [*--conf* _PATH_] [*--foreground* | *--on-demand* | *--stop*]

# DESCRIPTION

One coschedd on each node flips the threads of co-scheduled steps between their class's levels, on
boundaries that all nodes share. It needs root, and never sets or slews a clock. A guard process
restores every thread if the daemon dies or stalls.

No service is needed: the plugin starts the daemon for the first step that asks for a class. If the
daemon runs its own ptp4l, the first measurement of the clock takes some seconds, during which the
job runs normally. Enable the unit *coschedd.service* to spare jobs that delay. Enable it on the
host named in *PtpMaster* too, which serves time only while its daemon runs, and where
Slurm gives jobs a PID namespace of their own.

Where the kernel refuses it real-time priority, the daemon runs at normal priority and logs a warning.
Until it is started again, it admits only steps whose class has *Favored=none*, and refuses the others
with that cause.

When an upgrade has replaced its file, the daemon exits as soon as it has no step, with the status
75. The unit, or else the next step, then starts the new one. Until then, a step whose plugin is of
another release runs normally, and is told why.

# OPTIONS

*--foreground*
	Run until SIGTERM, SIGINT or an upgrade. This is the default, and needs a valid policy.

*--on-demand*
	Go into the background, and exit 10 s after the last step has ended. The plugin starts the
	daemon this way.

*--stop*
	End the running daemon, by force if need be. Undo any changes that it or a dead daemon has left
	behind, and return when that is done. Running steps go on normally. The next step starts a
	daemon again; to prevent that, see *off* in *cosched*(1).

*--conf* _PATH_
	Read the policy from _PATH_. A *conf=* on the plugin's line in plugstack.conf overrides this.
	The policy is read again for each step.

*--help*, *--version*
	Print the usage or the version.

# LOG

The daemon logs to syslog, and so to systemd's journal, as coschedd with the facility daemon. Each
step has one line at its start and one at its end:

```
step 42.0 of uid 1042 joins class class90
step 42.0 leaves after 120 flips, favored for 90.0% of 60s
```

# LIMITS

Steps on a node
	The limit is 256, of which the last 32 are not for watched steps. Beyond it, the new step is
	refused.

Threads
	The limit is 8,192 a step, 16,384 a node. Beyond it, the step is paused, and its user is told. A
	watched step goes on without its further threads, and does not count for the node.

New threads and processes
	The limit is 300 a second for a step, after 256 and 16 more for each of its CPUs. Beyond it, the
	step is paused, and its user is told once that has lasted a second. A watched step has no such
	limit.

Distinct sets of more than one CPU that *Pin* keeps track of
	The limit is 512 a node. Beyond it, the thread keeps the CPUs that it has.

Tasks that the observer follows
	The limit is 32,768 a node. Beyond it, records of tasks outside the steps give way, as do those
	of a watched step's helper threads. A step whose thread finds none is paused.

Causes of a step's noise
	The limit is 27 a node. Beyond it, the least count as one.

Names of the system's work
	The limit is 1,024 while the observer is attached. Beyond it, further tasks stay unnamed.

Ranks with a profile
	The limit is 1,024 a node. Beyond it, further ranks meet no slack in the report.

Records that wait for one folder of *Records*
	The limit is 256 a node. Beyond it, the oldest is lost, and the log says so.

Writers for one folder of *Records*
	The limit is one a node, and one process that watches it. Beyond it, further records wait in its
	queue.

Classes in the node's counters
	The limit is 15 between two reboots. Beyond it, further classes count as one.

Causes with a series in the node's counters
	The limit is 24 at a time, and 255 between two reboots. Beyond it, the least count as one.

CPUs on a node
	The limit is 1,024. Beyond it, steps are refused.

Connections to the public socket
	The limit is 1,024 for a user who has a step on the node, 16 for any other, and 3,072 in all.
	Beyond it, the new connection is closed at once.

The daemon's time for one user's requests
	The limit is 10%, after a burst of 200 ms. Beyond it, that user's requests wait.

The daemon's time for the observer's events
	The limit is 25%, after a burst of 500 ms. Beyond it, events wait, for 1 ms or for four times as
	long as the last pass took.

Size of a request
	The limit is one fixed size for each type, 144 bytes at most on the public socket. Beyond it,
	the connection is closed.

Unread replies
	The limit is the socket's buffer. Beyond it, the connection is closed.

Steps being admitted at once
	The limit is 32. Beyond it, further steps wait their turn.

An admission's wait for the policy's file system, or for the name service
	The limit is 5 s each. Beyond it, the step is refused.

# FAULTS

When a step is refused, its user gets a one-line message, and the job runs plain or, with
*strict*, fails.

The daemon is killed
	The guard restores every thread at once. The steps start a new daemon and rejoin, with the class
	and the clock that they had. Their records give the time between as *no daemon*.

The daemon is stopped or stuck
	Its lease lapses 300 to 400 ms after it was due to act. Unless it renews the lease within
	another 30 ms, as it does when the whole machine has stood still, the guard kills it and
	restores every thread. The steps start a new daemon and rejoin.

The guard or the clerk is killed or stopped, or the clerk has not answered for 5 s
	The daemon restores every thread and exits, and the steps rejoin.

Daemon and guard are killed together
	Any step's plugin, or the next launch, starts a daemon that undoes the journal.

Daemon and guard are both stopped
	Threads keep their level until one of the two is continued or killed. *cosched off* kills the
	daemon in this case.

The daemon dies four times in a row, each within a minute of the step's rejoining
	The step stops rejoining, and runs normally from then on.

The daemon gets *SIGTERM*
	It ends every real-time level, takes leave of the steps, and has the guard restore the rest.
	Running steps go on normally, and do not rejoin.

slurmstepd is killed
	Its step's threads are restored.

slurmstepd is stopped
	The step is paused within a second, until slurmstepd is continued.

*ptp4l* dies or is stopped
	It is started again, after a pause that grows to 16 s.

The clock is lost
	The node pauses its steps when the error bound passes *MaxClockError*. They rejoin when the
	clock is good again.

*/run* is full or read-only
	New steps are refused.

A stale socket, lock or journal is left
	The next daemon replaces it. If the journal is valid, its changes are undone first.

The daemon has no free descriptors
	New steps are refused, and running steps go on.

The name service hangs
	The step that waits for it is refused after 5 s. Other steps are not held up.

The folder of *Records* is slow, full or unsafe
	Steps end as usual. Their records wait, and the log says why.

The file of the counters is damaged, or */run* has no room for it
	The next daemon starts it anew, or runs without it, and logs that. Steps are not affected.

Syslog is blocked
	Log lines are dropped and counted.

The kernel refuses real-time priority to the daemon or the guard
	Steps whose class only watches are admitted, and all others are refused.

The observer cannot be loaded
	New steps are refused with the cause, and *cosched doctor* gives the remedy.

*cosched-attach* is killed
	The steps are paused until the observer is attached again, which is tried every 5 s.

The kernel skips an event
	The observer's state heals by itself, as observer.md in the manual describes.

A request has timed out
	The daemon drops it, so it cannot take effect after a later one.

Slurm suspends a step
	The step is paused, and changes nothing on the node until it is resumed.

The daemon dies during a nudge
	The guard gives the rank its own CPUs back.

Another job starts while Slurm's scope weighs little
	The scope has its weight back as soon as the job has a cgroup.

Another job wants one of a step's CPUs
	The step is paused for as long as that lasts, and its user is told once.

The policy is broken
	New steps are refused, and running steps keep their class.

Plugin and daemon are of different releases
	A new step runs normally, with one line that names the remedy. Running steps go on to their end,
	and an outdated daemon exits after the last.

A process has a finite *RLIMIT_RTTIME*
	The process stays at its own level, since the kernel would kill it at a real-time one. The limit
	is read when a process starts, runs another program or turns busy, and once in each window. A
	task's filter keeps it from setting one. A limit that gets past the filter, as
	*spank_cosched*(8) describes, can kill a busy process before the next window.

The system's work starves
	It is named to the user and in the log. Before it is *StarvationLimit* late, the step is paused
	until it has caught up.

# PRIVILEGES

Each process keeps only these capabilities:

*coschedd*
	*SYS_NICE*, *IPC_LOCK*, *SYS_PTRACE* and *DAC_OVERRIDE* (both for */proc*), and *SYS_RESOURCE*
	(to read limits).

guard
	*SYS_NICE*, *IPC_LOCK*, *SYS_PTRACE*, *DAC_OVERRIDE*, and *SYS_ADMIN* (to lift the rate limit on
	autogroups).

clerk
	*SYS_NICE*, *IPC_LOCK*, *SYS_PTRACE*, *DAC_OVERRIDE* and *SYS_ADMIN*; and *NET_ADMIN*, *NET_RAW*
	and *NET_BIND_SERVICE* (to pass on to *ptp4l*).

*ptp4l*
	*NET_ADMIN*, *NET_RAW*, *NET_BIND_SERVICE*.

*cosched-isolate*
	*SYS_NICE*, *IPC_LOCK*, *SYS_PTRACE*, *DAC_OVERRIDE*.

*cosched-admit*
	*DAC_OVERRIDE*.

*cosched-attach*
	*SYS_ADMIN* while it loads the observer. Afterwards it has none, unless the observer is that of
	a trial.

All these processes have *no_new_privs*.

# FILES

/run/cosched/control.sock, /run/cosched/public.sock
	The daemon's sockets. The control socket is for the plugin, and only root can open it. The
	public socket is open to all users.

/run/cosched/journal, /run/cosched/isolation
	The changes that cosched has made and must undo. Those of *Isolate* are in the second file.

/run/cosched/counters
	The node's counters, for *cosched status --prometheus*. Each daemon goes on from the last one's,
	until the node reboots. Only root can read the file. A daemon that finds it damaged starts it
	anew, and one that has no room for it runs without it. Both log a warning.

cosched-clock._N_
	A socket beside that of chronyd or ptp4l, for its replies. Only that daemon can write to it.

/run/cosched/clock-failure
	Why the last measurement of the clock failed. The next that succeeds removes it.

/run/cosched/off, /run/cosched/off._JOB_
	These files exist while *cosched off* holds for the node, or for that job.

/run/cosched/job._JOB_
	A job's account, partition and QOS, if the policy needs them. When there are 1,024 of these files,
	the next job's prolog keeps the 768 that were used last. It does the same with off._JOB_.

# SEE ALSO

*cosched*(1), *cosched.conf*(5), *spank_cosched*(8), and safety.md in the manual.
