- name: Find the package manager
  ansible.builtin.setup:
    gather_subset: ["!all", "!min", pkg_mgr]
  tags: always

- name: Install the packages
  ansible.builtin.import_tasks: packages.yml
  tags: cosched_packages

# The check wants a file that only root can change, in the folder from which Include starts.
- name: Write the policy
  ansible.builtin.copy:
    src: "{{ cosched_policy }}"
    dest: /etc/cosched.conf
    owner: root
    group: root
    mode: "0644"
    backup: true
    validate: >-
      sh -ec 'draft=$(mktemp /etc/.cosched.XXXXXX); trap "rm $draft" EXIT;
      cat "$0" >"$draft"; cosched check "$draft"' %s
  tags: cosched_policy

- name: Load the plugin
  ansible.builtin.import_tasks: plugstack.yml
  tags: cosched_plugstack

- name: Start the units
  ansible.builtin.systemd:
    name: "{{ item }}"
    enabled: true
    state: started
  loop: "{{ cosched_units }}"

- name: Let slurmd see the plugin
  ansible.builtin.meta: flush_handlers

- name: Check the host
  ansible.builtin.import_tasks: doctor.yml
  tags: cosched_doctor
