"""The sandbox. It knows nothing of models or agents; its public names come from `sandloop`.

sandbox, pool, blocking     the public classes
single_use                  a sandbox for one program, as in CI
execution, session          one block, and the one guest that runs it
result, notebook            what came of it, and how a notebook shows that
workdir, delivery           files going in, and files coming out
network/                    the allow-list and the proxy that holds code to it
backends/                   each only starts the guest and returns its stream
guest/                      the program inside
"""
