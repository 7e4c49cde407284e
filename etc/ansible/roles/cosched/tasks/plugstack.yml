# The site may have its own line, and the deb has a link in plugstack.conf.d.
- name: Look for the plugin's line
  ansible.builtin.command:
    argv: [grep, -qsE, "^[^#]*({{ ways | join('|') }})", "{{ cosched_plugstack }}"]
  vars:
    ways: >-
      {{ ['spank_cosched[.]so', 'cosched/plugstack[.]conf']
         + (['/etc/slurm/plugstack[.]conf[.]d/[*]'] if ansible_facts.pkg_mgr == 'apt' else []) }}
  register: cosched_line
  changed_when: false
  failed_when: false
  check_mode: false

- name: Add the plugin's line
  ansible.builtin.lineinfile:
    path: "{{ cosched_plugstack }}"
    line: include /usr/share/cosched/plugstack.conf
    create: true
    mode: "0644"
  notify: Restart slurmd
  when: cosched_line.rc != 0
