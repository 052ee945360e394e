"""The commands that have a model, under CI."""

from tests.rig.model_server import ModelServer

CI = {"GITHUB_ACTIONS": "true", "FORCE_COLOR": "1"}


def test_neither_a_model_nor_its_code_commands_the_runner(sandloop, require):
    reply = "&#58;:error::from the model\n\n```python\nprint('#' * 2 + '[error]from the code')\n```"
    with ModelServer([reply, "Done."]) as server:
        model = ("--model", "m", "--base-url", server.base_url)
        done = sandloop("run", "x", *model, "--backend", require("native"), env=CI)
    assert done.returncode == 0 and "\x1b" not in done.stdout + done.stderr
    assert "\n\\u003a:error::from the model" in done.stdout
    assert "#\\u0023[error]from the code" in done.stdout


def test_the_checkout_does_not_choose_the_model(sandloop, tmp_path):
    with ModelServer([]) as server:
        listing = f'[{{"model": "m", "base_url": "{server.base_url}"}}]'
        (tmp_path / "OAI_CONFIG_LIST").write_text(listing)
        env = CI | {"GITHUB_WORKSPACE": str(tmp_path), "OAI_CONFIG_LIST": "OAI_CONFIG_LIST"}
        done = sandloop("run", "x", env=env)
    assert done.returncode == 2 and "no model configuration is read" in done.stderr
    assert not server.requests


def test_an_input_is_not_read_through_a_link_out_of_the_checkout(sandloop, tmp_path):
    (tmp_path / "data.csv").symlink_to(__file__)
    done = sandloop("run", "x", "--file", "data.csv", env=CI | {"GITHUB_WORKSPACE": str(tmp_path)})
    assert done.returncode == 2 and "data.csv leads through a link" in done.stderr
