# Any Debian-like base with Python 3.11+ and its venv module will do. The default has the same
# Python as the base that Sandloop bootstraps where there is no registry, so one lock fits both.
ARG BASE=python:3.11-slim

# pip's settings may hold credentials, so only this stage sees them.
FROM ${BASE} AS packages
ARG NAME=default
LABEL sandloop.build-stage=${NAME}
COPY . /recipe
# setuptools goes because its .pth file is run at every start of the interpreter.
RUN export PIP_CONFIG_FILE=/recipe/pip.conf PIP_DISABLE_PIP_VERSION_CHECK=1 \
    && python3 -m venv /opt/venv \
    && /opt/venv/bin/pip uninstall --quiet --yes setuptools \
    && /opt/venv/bin/pip install --no-cache-dir --no-compile --no-deps --only-binary=:all: \
        --progress-bar=off --requirement /recipe/${NAME}.txt \
    && /opt/venv/bin/python /recipe/precompile.py packages

FROM ${BASE}
COPY precompile.py /tmp/
RUN python3 /tmp/precompile.py standard-library && rm /tmp/precompile.py
COPY --from=packages /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8
CMD ["python3"]
