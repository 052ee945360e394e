"""Two models play chess and chat, and a board checks each move. Needs `pip install chess`."""

import os
import re

import chess

from sandloop import AssistantAgent, ConversableAgent

llm_config = {"model": os.environ.get("OPENAI_MODEL", "local"), "max_tokens": 40}
board = chess.Board()


class Referee(ConversableAgent):
    """Talks with the player whose turn it is, until they name a legal move."""

    def generate_reply(self, messages=None, sender=None, **options):
        for named in re.findall(r"\b[a-h][1-8][a-h][1-8][qrbn]?\b", messages[-1]["content"]):
            if named in legal_moves():
                board.push_uci(named)
                return None
        return f"That is no legal move. Choose one of: {' '.join(legal_moves())}"


def legal_moves():
    return [move.uci() for move in board.legal_moves]


def player(colour):
    role = f"You play chess as {colour}. Name one move, such as g1f3, and add a friendly remark."
    return AssistantAgent(colour, role, llm_config)


referee, players = Referee("board"), {chess.WHITE: player("White"), chess.BLACK: player("Black")}
remark = "Your move."
while board.ply() < 4 and not board.is_game_over():
    side = board.turn
    position = f"{remark}\n\n{board}\n\nLegal moves: {' '.join(legal_moves())}"
    said = referee.initiate_chat(players[side], message=position, max_turns=4).summary
    if board.turn == side:
        print(f"{players[side].name} found no legal move, and loses.")
        break
    remark = f"{players[side].name} says: {said}"
print(board)
