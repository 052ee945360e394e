# `sandloop serve`. From the project's top: docker build -f deploy/Dockerfile -t sandloop-service .
ARG BASE=python:3.11-slim

# A pip.conf at the top of the context is used, and only this stage sees it.
FROM ${BASE} AS packages
LABEL sandloop.build-stage=service
COPY . /recipe
RUN export PIP_CONFIG_FILE=/recipe/pip.conf PIP_DISABLE_PIP_VERSION_CHECK=1 \
    && python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --progress-bar=off \
        --constraint /recipe/constraints.txt '/recipe[kubernetes]'

FROM ${BASE}
COPY --from=packages /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:/usr/local/bin:/usr/bin:/bin LANG=C.UTF-8 HOME=/tmp
USER 10001:10001
EXPOSE 8765
ENTRYPOINT ["sandloop"]
CMD ["serve", "--host=0.0.0.0", "--backend=kubernetes"]
