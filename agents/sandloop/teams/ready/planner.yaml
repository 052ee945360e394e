kind: magentic_one
name: planner
description: An orchestrator plans, directs a coder and the sandbox, and plans anew when they stall.
members:
  - name: coder
    description: Writes Python. It cannot run it.
  - kind: executor
    name: sandbox
    description: Runs the code that the coder has just written.
    sources: [coder]
max_turns: 12
