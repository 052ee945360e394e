"""Step-by-step decisions: an environment answers each action with what it leads to."""

import os

from sandloop import AssistantAgent, ConversableAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 30}

ROOMS = {
    "hall": ("A locked door leads out.", {"go to the kitchen": "kitchen"}),
    "kitchen": ("There is a drawer.", {"go to the hall": "hall", "open the drawer": "drawer"}),
    "drawer": ("A key lies in it.", {"take the key": "key", "shut the drawer": "kitchen"}),
    "key": ("You hold the key.", {"unlock the door": "outside"}),
}


class House(ConversableAgent):
    room = "hall"

    def look(self):
        sight, actions = ROOMS[self.room]
        return f"{sight} You can: {'; '.join(actions)}."

    def generate_reply(self, messages=None, sender=None, **options):
        said, actions = messages[-1]["content"].lower(), ROOMS[self.room][1]
        chosen = next((action for action in actions if action in said), None)
        if chosen is None:
            return f"That is not possible. {self.look()}"
        self.room = actions[chosen]
        return None if self.room == "outside" else self.look()


house = House("house")
player = AssistantAgent("player", "Get out of the house. Reply with one action.", llm_config)
house.initiate_chat(player, message=house.look(), max_turns=12)
print("Got out." if house.room == "outside" else "Still inside.")
