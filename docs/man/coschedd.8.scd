coschedd(8)

# NAME

coschedd - the daemon of the co-scheduler for Slurm

# SYNOPSIS

*coschedd* [*--conf* _PATH_] [*--foreground* | *--on-demand* | *--stop*]

# DESCRIPTION

One coschedd on each node flips the threads of co-scheduled steps between their class's levels, on
boundaries that all nodes share. It needs root, and never sets or slews a clock. A guard process
restores every thread if the daemon dies or stalls.

No service is needed: the plugin starts the daemon for the first step that asks. With its own
ptp4l, a cold node needs some seconds for its first measurement, in which the job runs normally.
The unit *coschedd.service* spares jobs that, and keeps the host in *PtpMaster* serving.

# OPTIONS

*--foreground*
	Run until SIGTERM or SIGINT. This is the default, and needs a valid policy.

*--on-demand*
	Detach, and exit 10 s after the last step.

*--stop*
	End the running daemon, by force if need be, undo what it or a dead one has left, and return
	when that is done. Running steps go on normally. The next step starts a daemon again; to
	prevent that, see *off* in *cosched*(1).

*--conf* _PATH_
	The policy, unless the plugin's line names one. It is read again for each step.

*--help*, *--version*
	Print the usage or the version.

# LOG

It logs to syslog, and so to the journal, as coschedd with the facility daemon. Each step has one
line at its start and one at its end:

```
step 42.0 of uid 1042 joins class class90
step 42.0 leaves after 120 flips, favored for 90.0% of 60s
```

# FILES

/run/cosched/control.sock, /run/cosched/public.sock
	For the plugin, and for all users.

/run/cosched/journal, /run/cosched/isolation
	What must be undone.

/run/cosched/off, /run/cosched/off._JOB_
	The switches of *cosched off*.

/run/cosched/job._JOB_
	A job's account and partition, if the policy needs them. Of these, and of the jobs' switches,
	the latest 1,024 are kept.

# SEE ALSO

*cosched*(1), *cosched.conf*(5), *spank_cosched*(8)
