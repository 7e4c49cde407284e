# An example. See install.md in the manual, and ansible-doc --type role --roles-path roles cosched.
- name: Install cosched
  hosts: all
  become: true
  gather_facts: false
  roles: [cosched]
