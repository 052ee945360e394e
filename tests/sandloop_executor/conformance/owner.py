"""A program that owns a sandbox, for tests that end it. Arguments: its options, and its habit."""

import json
import os
import sys
import threading

from sandloop import Sandbox

BLOCK = """
import subprocess, time
subprocess.Popen(['sleep', '600'], start_new_session=True)
open('kept', 'w').close()
subprocess.run('mkdir -p locked/inner && chmod a-w locked', shell=True, check=True)
print('running')
time.sleep(600)
"""


def main(options, habit):
    box = Sandbox(**options)
    starter = threading.Thread(target=box.start)
    starter.start()
    starter.join()  # The sandbox must outlive the thread that started it.
    child = None
    if habit == "forks" and (child := os.fork()) == 0:
        sys.stdin.read()
        os._exit(0)

    def announce(text):
        if "running" in text:
            print(json.dumps({"child": child}), flush=True)

    with box:
        box.run(BLOCK, on_output=announce)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2])
