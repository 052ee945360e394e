from sandloop import Sandbox
from tests.rig.model_server import ModelServer


def test_tries_each_backend_and_the_model(sandloop, require):
    require("native")
    with Sandbox(backend=require("docker")), ModelServer(["OK then"]) as server:
        done = sandloop("doctor", "--model=m", f"--base-url={server.base_url}")
    assert done.returncode == 0
    for subject in ("docker limits", "native limits", "image", "model"):
        assert f"✓ {subject}" in done.stdout


def test_gives_a_remedy_for_each_part_that_is_missing(sandloop, dead_url):
    env = {"DOCKER_HOST": "unix:///no/such.sock", "PATH": ""}
    done = sandloop("doctor", "--model=m", f"--base-url={dead_url}", env=env)
    assert done.returncode == 1
    for remedy in ("unset DOCKER_HOST", "apt install bubblewrap", dead_url):
        assert remedy in done.stdout


def test_image_build_names_the_images_there_are(sandloop, require):
    require("docker")
    done = sandloop("image", "build", "tiny")
    assert done.returncode == 2
    assert "minimal" in done.stderr
