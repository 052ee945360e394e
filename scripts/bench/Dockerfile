# Sandloop's default image, with what the peers expect of theirs. Every contestant runs on it.
ARG BASE

FROM ${BASE} AS gateway
LABEL sandloop.build-stage=benchmark
COPY . /recipe
RUN PIP_CONFIG_FILE=/recipe/pip.conf pip install --quiet --no-cache-dir --prefix /additions \
    jupyter-kernel-gateway==3.0.1

FROM ${BASE}
COPY --from=gateway /additions /opt/venv
# llm-sandbox's pooled and interactive sessions look for their environment here.
RUN mkdir /sandbox && ln -s /opt/venv /sandbox/.sandbox-venv
EXPOSE 8888
# AutoGen passes the gateway's token as TOKEN, and smolagents as KG_AUTH_TOKEN.
CMD KG_AUTH_TOKEN="${TOKEN:-$KG_AUTH_TOKEN}" exec jupyter-kernelgateway --ip=0.0.0.0 --port=8888
