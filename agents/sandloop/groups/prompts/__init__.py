"""What a group says to its members and to the model that picks the speaker."""

from ...prompting import Prompts

prompt = Prompts(__file__)
