"""What the model is told, as text files."""

from ...prompting import Prompts

prompt = Prompts(__file__)
