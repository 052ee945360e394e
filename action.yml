name: Sandloop
description: Run untrusted code, such as a pull request's tests, in a sandbox with no network and no secrets.

# An input reaches a script only through `env`, so none is ever read as shell.
inputs:
  run:
    description: A shell script to run in the sandbox. Give this or `batch`.
  batch:
    description: A JSON Lines file of jobs, each of which gets a sandbox of its own.
  files:
    description: Files and folders to copy in, one a line. By default `.` for `run`, and none for `batch`.
  setup:
    description: A script that installs dependencies first. Its work is cached.
  expect:
    description: Files, folders or patterns to bring back from `run`, one a line.
  out:
    description: The folder that expected files go to.
  junit:
    description: Where to write the JUnit report of a `batch`.
  timeout:
    description: Seconds for the script, or for each job. By default 600 and 60.
  backend:
    description: docker, or native where the runner has bubblewrap.
    default: docker
  image:
    description: default, minimal, or any image with Python 3.9+.
    default: default
  options:
    description: More flags, one a line, each as `--name=value`.
  working-directory:
    description: The folder that paths start from.
    default: .

outputs:
  exit-code:
    description: That of `sandloop exec` or `sandloop batch`.
    value: ${{ steps.run.outputs.exit-code }}
  results:
    description: The results file of a `batch`.
    value: ${{ steps.run.outputs.results }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - id: version
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        sources=$(find agents executor sandbox-images pyproject.toml constraints.txt -type f -print0 |
          sort -z | xargs -0 sha256sum)
        echo "key=$(sha256sum <<<"$PYTHON $sources" | cut -c-32)" >>"$GITHUB_OUTPUT"

    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/sandloop/venv
        key: sandloop-venv-${{ runner.os }}-${{ runner.arch }}-${{ steps.version.outputs.key }}

    - id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        BACKEND: ${{ inputs.backend }}
        IMAGE: ${{ inputs.image }}
      run: |
        # Away from the checkout, where Python would import a pull request's modules.
        cd "$GITHUB_ACTION_PATH"
        venv=$RUNNER_TEMP/sandloop/venv
        if [[ ! -x $venv/bin/sandloop ]]; then
          "$PYTHON" -I -m venv "$venv"
          "$venv/bin/python" -I -m pip install --quiet --constraint constraints.txt .
        fi
        if [[ $BACKEND == docker && $IMAGE =~ ^(default|minimal)$ ]]; then
          tag=$("$venv/bin/python" -I -c \
            'import sys, sandloop_executor.images as it; print(it.image_tag(sys.argv[1]))' "$IMAGE")
          docker image inspect "$tag" >/dev/null 2>&1 || echo "missing=$tag" >>"$GITHUB_OUTPUT"
        fi

    - id: cached-image
      if: steps.install.outputs.missing
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/sandloop/image.tar
        key: ${{ steps.install.outputs.missing }}-${{ runner.arch }}

    - id: image
      if: steps.install.outputs.missing
      shell: bash
      env:
        IMAGE: ${{ inputs.image }}
        TAG: ${{ steps.install.outputs.missing }}
        WAS_CACHED: ${{ steps.cached-image.outputs.cache-hit }}
        SANDLOOP_HOME: ${{ runner.temp }}/sandloop/home
      run: |
        cd "$RUNNER_TEMP/sandloop"
        if [[ $WAS_CACHED == true ]]; then
          docker load --input image.tar
        else
          venv/bin/sandloop image build "$IMAGE"
          docker save --output image.tar "$TAG"
        fi

    # Saved now, and not at the job's end: tests that fail must not cost the next run a build.
    - if: steps.install.outputs.missing && steps.cached-image.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/sandloop/image.tar
        key: ${{ steps.install.outputs.missing }}-${{ runner.arch }}

    - id: cached-setups
      if: inputs.setup
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/sandloop/home/setups
        key: sandloop-setups-${{ github.job }}-
        restore-keys: sandloop-setups-${{ github.job }}-

    - id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        SANDLOOP_HOME: ${{ runner.temp }}/sandloop/home
        RUN: ${{ inputs.run }}
        BATCH: ${{ inputs.batch }}
        FILES: ${{ inputs.files }}
        SETUP: ${{ inputs.setup }}
        EXPECT: ${{ inputs.expect }}
        OUT: ${{ inputs.out }}
        JUNIT: ${{ inputs.junit }}
        TIMEOUT: ${{ inputs.timeout }}
        BACKEND: ${{ inputs.backend }}
        IMAGE: ${{ inputs.image }}
        OPTIONS: ${{ inputs.options }}
      run: |
        if [[ -n $RUN && -n $BATCH || -z $RUN$BATCH ]]; then
          echo "::error::Give either the run input or the batch input."
          exit 2
        fi
        flags=("--backend=$BACKEND")
        one() { [[ -z $2 ]] || flags+=("$1$2"); }
        each() { while read -r line; do one "$1" "$line"; done <<<"$2"; }
        [[ $IMAGE == default ]] || one --image= "$IMAGE"
        one --setup= "$SETUP"
        one --out= "$OUT"
        one --junit= "$JUNIT"
        each --expect= "$EXPECT"
        if [[ -n $RUN ]]; then
          each --file= "${FILES:-.}"
          one --timeout= "${TIMEOUT:-600}"
          each "" "$OPTIONS"
          # As in a step of GitHub's own, `pytest | tee log` fails when pytest does.
          strict="set -e; command set -o pipefail 2>/dev/null || :"
          arguments=(exec "${flags[@]}" --language=sh -c "$strict; $RUN")
        else
          results=$(mktemp -d "$RUNNER_TEMP/sandloop/batch-XXXXXX")/results.jsonl
          echo "results=$results" >>"$GITHUB_OUTPUT"
          each --file= "$FILES"
          one --timeout= "$TIMEOUT"
          each "" "$OPTIONS"
          arguments=(batch "--results=$results" "${flags[@]}" -- "$BATCH")
        fi
        code=0
        # A cancellation signals only this shell. Passed on, it lets a batch write its report.
        "$RUNNER_TEMP/sandloop/venv/bin/sandloop" "${arguments[@]}" &
        trap 'kill $! && wait $! || :' INT TERM
        wait $! || code=$?
        echo "exit-code=$code" >>"$GITHUB_OUTPUT"
        if [[ -d $SANDLOOP_HOME/setups ]]; then
          # An entry's name is the hash of all that made it.
          names=$(find "$SANDLOOP_HOME/setups" -name '*.tar' | sort | sha256sum | cut -c-32)
          echo "setups=sandloop-setups-$GITHUB_JOB-$names" >>"$GITHUB_OUTPUT"
        fi
        exit "$code"

    - if: >-
        always() && inputs.setup && steps.run.outputs.setups
        && steps.run.outputs.setups != steps.cached-setups.outputs.cache-matched-key
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/sandloop/home/setups
        key: ${{ steps.run.outputs.setups }}
