"""The models that a server offers. A request picks one by name, and never says where it is."""

from ..models import choose_model
from ..models.choice import NoModelError, is_local
from ..models.config_list import read_list
from ..task.options import TaskOptions
from ..variables import variable
from .refusals import Conflict, TooWide


class Menu:
    """The server's model, and the others of its configuration list. It may be empty."""

    def __init__(self, options: TaskOptions) -> None:
        """Raises ConfigurationError if a model is configured and cannot be used."""
        self._model = model = options.get("model")
        self._where = TaskOptions(base_url=options.get("base_url"), config=options.get("config"))
        if model is None or isinstance(model, str):
            self.names = self._configured(model)
        else:
            self.names = [model.model]

    def options_for(self, name: str | None) -> TaskOptions:
        self.check(name)
        is_a_client = not isinstance(self._model, str | None)
        return self._where | {"model": self._model if is_a_client else name or self.names[0]}

    def check(self, name: str | None) -> None:
        if not self.names:
            raise Conflict(
                "This server has no model, so it takes no runs. Start it with --model NAME, "
                "--model local or --config FILE."
            )
        if name and name not in self.names:
            raise TooWide(
                f"This server does not offer the model {name[:200]!r}. "
                f"Choose from: {', '.join(self.names)}."
            )

    def _configured(self, model: str | None) -> list[str]:
        base_url, config = self._where["base_url"], self._where["config"]
        try:
            choose_model(model, base_url=base_url, config=config)
        except NoModelError:
            return []
        # Whoever asks for a local model has not asked for a list that is only in the environment.
        is_apart = base_url or is_local(model or "")
        listing = config or (None if is_apart else variable("OAI_CONFIG_LIST"))
        listed = [str(it["model"]) for it in read_list(listing, "--config")[0]] if listing else []
        first = model or (listed[0] if listed else variable("OPENAI_MODEL"))
        # --base-url replaces an entry's address, and the other entries' keys must not go there.
        return [first] if base_url else list(dict.fromkeys([first, *listed]))
