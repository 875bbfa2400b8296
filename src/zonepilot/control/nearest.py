from zonepilot.core.decision import Action, Decision, Transition
from zonepilot.core.observation import Observation, Site
from zonepilot.demos.encoders import State
from zonepilot.demos.selection import Selector


class Nearest:
    """Copies the closest demonstration: what a model must beat to be doing more than that."""

    def __init__(self, site: Site, selector: Selector) -> None:
        self._site = site
        self._selector = selector

    def decide(self, observation: Observation) -> Decision:
        (closest,) = self._selector.nearest(State.of(self._site, observation), 1, same_size=True)
        return Decision(action=Action(valve=closest.valve), trace={"demonstration": closest.label})

    def observe(self, transition: Transition) -> None:
        pass
