argument_specs:
  main:
    short_description: Install and check cosched, the co-scheduler for Slurm
    options:
      cosched_policy:
        description: >-
          The policy's file on the control host. It replaces /etc/cosched.conf only if the host
          finds it valid, and the old one is kept beside it.
        type: path
        required: true
      cosched_package_folder:
        description: >-
          A folder on the control host, all of whose debs or rpms are installed. If this is empty,
          cosched_package_names come from the host's repositories.
        type: str
        default: ""
      cosched_package_names:
        description: The packages to install from the host's repositories.
        type: list
        elements: str
        default: [cosched-slurm]
      cosched_plugstack:
        description: Slurm's plugstack.conf.
        type: path
        default: /etc/slurm/plugstack.conf
      cosched_units:
        description: The units to enable and start, such as coschedd or cosched-metrics.timer.
        type: list
        elements: str
        default: []
      cosched_is_node:
        description: >-
          Whether the host runs jobs. If not, slurmd is not restarted, and only the doctor's faults
          in the plugin and the policy count.
        type: bool
        default: true
