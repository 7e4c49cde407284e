# slurmd runs a plugin's prolog only if the plugin was there at its start. Running jobs go on.
- name: Restart slurmd
  ansible.builtin.command: systemctl try-restart slurmd # noqa: command-instead-of-module
  changed_when: true
  when: cosched_is_node | bool
