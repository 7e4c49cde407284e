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

/run/cosched/clock-failure
	Why the last measurement of the clock failed. The next that succeeds removes it.

/run/cosched/off, /run/cosched/off._JOB_
	These files exist while *cosched off* holds for the node, or for that job.

/run/cosched/job._JOB_
	A job's account, partition and QOS, if the policy needs them. When there are 1,024 of these files,
	the next job's prolog keeps the 768 that were used last. It does the same with off._JOB_.

# SEE ALSO

*cosched*(1), *cosched.conf*(5), *spank_cosched*(8)
