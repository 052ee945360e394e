kind: swarm
name: desk
description: A front desk answers what it can, and hands work that needs code to a coder.
members:
  - name: desk
    description: Talks with the user.
    system_message: >-
      You talk with the user. If the task needs code or data, transfer to the coder. Otherwise, or
      once the result is known, give the answer in plain words.
    handoffs: [coder]
  - name: coder
    description: Works things out with Python.
    system_message: >-
      Write one complete Python script in a ```python block, and then transfer to the sandbox,
      which runs it. Mend it if it fails. When its output answers the task, transfer to the desk.
    handoffs: [sandbox, desk]
  - kind: executor
    name: sandbox
    description: Runs the script that was just written.
    sources: [coder]
until:
  - kind: text_message
    source: desk
max_turns: 12
