"""How an agent comes by its reply: a chain of steps, of which the first with an answer wins."""
