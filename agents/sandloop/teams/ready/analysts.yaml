kind: selector
name: analysts
description: A model picks who is needed next, of a coder, the sandbox and a writer.
members:
  - name: coder
    description: Writes Python to get the figures, and mends it when it fails. Goes first.
  - kind: executor
    name: sandbox
    description: Runs the coder's code. Goes after the coder.
    sources: [coder]
  - name: writer
    description: Explains the figures in plain words, once the code has printed them. Goes last.
    system_message: >-
      You explain results to the user in a few plain sentences, with no code. Use only figures that
      the sandbox has printed. If they answer the task, end with the word TERMINATE. If not, say
      what is missing.
until:
  - kind: text_mention
    text: TERMINATE
    sources: [writer]
max_turns: 12
