- name: Run cosched doctor
  ansible.builtin.command: cosched doctor --json
  register: cosched_doctor
  changed_when: false
  failed_when: cosched_doctor.rc not in [0, 1] or not cosched_doctor.stdout

- name: Show its findings, and fail on a fault
  ansible.builtin.debug:
    msg: "{{ item.severity }}: {{ item.text }}. {{ item.remedy }}"
  loop: "{{ (cosched_doctor.stdout | default('{}', true) | from_json).findings | default([]) }}"
  loop_control:
    label: "{{ item.check }}"
  failed_when: item.severity == 'fault'
  when: cosched_is_node | bool or item.check in ['plugin', 'policy']
