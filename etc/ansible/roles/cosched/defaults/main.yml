# ../meta/argument_specs.yml describes these.
cosched_package_folder: ""
cosched_package_names: [cosched-slurm]
cosched_plugstack: /etc/slurm/plugstack.conf
cosched_units: []
cosched_is_node: true
