- name: List the packages' files
  ansible.builtin.set_fact:
    cosched_files: "{{ query('fileglob', pattern) if cosched_package_folder else [] }}"
  vars:
    pattern: "{{ cosched_package_folder }}/*.{{ 'deb' if ansible_facts.pkg_mgr == 'apt' else 'rpm' }}"

- name: Refuse a folder without any
  ansible.builtin.fail:
    msg: "{{ cosched_package_folder }} has no package for {{ ansible_facts.pkg_mgr }}"
  when: cosched_package_folder | length > 0 and cosched_files | length == 0

- name: Copy them
  ansible.builtin.copy:
    src: "{{ item }}"
    dest: /var/cache/cosched/
    mode: "0644"
    directory_mode: "0755"
  loop: "{{ cosched_files }}"

- name: Install them
  vars:
    copies: "{{ cosched_files | map('basename') | map('regex_replace', '^', '/var/cache/cosched/') }}"
    wanted: "{{ copies if cosched_package_folder else cosched_package_names }}"
  block:
    # The module apt cannot install files that depend on each other.
    - name: Install them with apt
      ansible.builtin.command:
        argv: "{{ ['apt-get', 'install', '--yes', '--no-remove'] + wanted }}"
      environment: {LC_ALL: C, DEBIAN_FRONTEND: noninteractive}
      register: cosched_apt
      changed_when: "'Setting up' in cosched_apt.stdout"
      notify: Restart slurmd
      when: ansible_facts.pkg_mgr == 'apt'

    # make rpm signs nothing.
    - name: Install them with dnf
      ansible.builtin.dnf:
        name: "{{ wanted }}"
        disable_gpg_check: "{{ cosched_package_folder | length > 0 }}"
      notify: Restart slurmd
      when: ansible_facts.pkg_mgr != 'apt'
