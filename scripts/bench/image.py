"""The one image that every contestant runs on."""

import hashlib
import sys
import tempfile
from pathlib import Path

from docker import DockerClient

from sandloop_executor.images import ensure_image, image_tag
from sandloop_executor.images.builder import remove_stage
from sandloop_executor.images.pip_settings import pip_files, proxy_arguments
from sandloop_executor.images.registry import is_present


def ensure_benchmark_image(client: DockerClient) -> str:
    dockerfile = Path(__file__).with_name("Dockerfile").read_bytes()
    digest = hashlib.sha256(dockerfile + image_tag().encode()).hexdigest()
    tag = f"sandloop-benchmark:{digest[:12]}"
    if is_present(client, tag):
        return tag

    print(f"Building {tag}", file=sys.stderr)
    arguments = {"BASE": ensure_image(client, "default"), **proxy_arguments()}
    with tempfile.TemporaryDirectory() as context:
        for name, content in {"Dockerfile": dockerfile, **pip_files()}.items():
            Path(context, name).write_bytes(content)
        try:
            client.images.build(
                path=context, tag=tag, buildargs=arguments, network_mode="host", forcerm=True
            )
        finally:
            remove_stage(client, "benchmark")
    return tag
