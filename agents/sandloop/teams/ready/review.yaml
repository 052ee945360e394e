kind: round_robin
name: review
description: A coder writes a script, the sandbox runs it, and a reviewer has to approve the result.
members:
  - name: coder
    description: Writes Python.
  - kind: executor
    name: sandbox
    sources: [coder]
  - name: reviewer
    description: Judges whether the result does what was asked.
    system_message: >-
      You review another's work, and never write code. If the code ran and its output does what
      the task asks, reply with the one word APPROVE. If not, say in a sentence what must change.
until:
  - kind: all
    of:
      - kind: checks_pass
      - kind: text_mention
        text: APPROVE
        sources: [reviewer]
max_turns: 12
