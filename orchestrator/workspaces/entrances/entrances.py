"""One workspace's sites, for visitors and for its browser box, and the links into them."""

from collections.abc import Awaitable, Callable
from functools import partial

from orchestrator.base.names import OPERATOR, Caller
from orchestrator.door import Exchange, FrameRule, Site, Traffic
from orchestrator.engine.engine import Engine
from orchestrator.engine.inspect import InspectTokens
from orchestrator.evals.browser import Pages
from orchestrator.playground.calls import Edited
from orchestrator.playground.routes import Playground
from orchestrator.workspaces.counting import Meters
from orchestrator.workspaces.entrances.addresses import Addresses, Entrance, spelled_origin
from orchestrator.workspaces.entrances.playground_sites import BoxsPlayground, PersonsPlayground
from orchestrator.workspaces.entrances.signed_links import SignedLinks
from orchestrator.workspaces.entrances.sites import Admission, BoxsSite, VisitorsSite
from orchestrator.workspaces.grounds import Grounds
from orchestrator.workspaces.records import Record


class Entrances:
    def __init__(
        self, workspace: Edited, record: Record, grounds: Grounds, engine: Engine, meters: Meters
    ) -> None:
        self._workspace = workspace
        self._record = record
        self._grounds = grounds
        self._engine = engine
        self._meters = meters
        self._playground = Playground(workspace, grounds.door.assets)
        session = grounds.config.door.session
        self._links = {
            one: SignedLinks(record.signing_key, one.value, grounds.records, session)
            for one in Entrance
        }

    def link(
        self, entrance: Entrance, user: Caller, path: str = "/", expires: float | str | None = None
    ) -> str:
        address = self._grounds.addresses.url(self._record.id, entrance)
        return address + self._links[entrance].make(user, path, expires)

    def inspect_token(self, origin: str) -> str:
        return InspectTokens(self._record.signing_key).make(spelled_origin(origin))

    def hang_up(self) -> None:
        """End the streams that would otherwise never end."""
        self._engine.hang_up()
        self._playground.hang_up()

    def for_visitors(self, answer_live: Callable[[Exchange], Awaitable[None]]) -> dict[str, Site]:
        addresses, access, id = self._grounds.addresses, self._grounds.access, self._record.id
        test, live = self._meters["test"].traffic, self._meters["live"].traffic

        def admission(entrance: Entrance) -> Admission:
            is_open = entrance is Entrance.LIVE or access.previews_are_open
            return Admission(self._record, access, self._links[entrance], is_open)

        live_frames = FrameRule(addresses.framers(id), live=True)
        sites: dict[Entrance, Site] = {
            Entrance.TEST: VisitorsSite(
                self._frames(addresses), test, self._engine.answer, admission(Entrance.TEST)
            ),
            Entrance.LIVE: VisitorsSite(
                live_frames, live, answer_live, admission(Entrance.LIVE), live=True
            ),
            Entrance.PLAYGROUND: PersonsPlayground(
                self._workspace, self._playground, test, admission(Entrance.PLAYGROUND), self._frame
            ),
        }
        return addresses.by_host(id, sites)

    def for_a_browser_box(self) -> Pages:
        addresses, workspace = self._grounds.addresses_in_boxes, self._workspace
        traffic, output = self._meters["test"].traffic, addresses.url(workspace.id, Entrance.TEST)
        # A browser box loads each version when it is told to, never in the middle of an eval.
        # And it is so near that compressing a file takes longer than sending it.
        serve = partial(self._engine.answer, reloading=False, plain=True)
        # Apart from the preview's, so that a busy page cannot hold up `io` evals.
        own = Traffic(self._grounds.config.door.rate, self._grounds.config.door.open_requests)
        sites: dict[Entrance, Site] = {
            Entrance.TEST: BoxsSite(
                self._frames(addresses), traffic, serve, lambda: workspace.evaluator.user
            ),
            Entrance.PLAYGROUND: BoxsPlayground(workspace, self._playground, own, output),
        }
        look_up = addresses.by_host(workspace.id, sites).get
        return Pages(
            playground=addresses.url(workspace.id, Entrance.PLAYGROUND) + "/",
            output=output + "/",
            on_visit=partial(self._grounds.door.attend, look_up=look_up),
        )

    def _frames(self, addresses: Addresses) -> FrameRule:
        own = addresses.url(self._record.id, Entrance.PLAYGROUND)
        return FrameRule([*addresses.framers(self._record.id), own], live=False)

    def _frame(self, user: Caller) -> dict[str, str]:
        """What a person's playground needs to show the output, and to inspect it."""
        # A session would also change whom the preview sees in the operator's other tabs.
        as_nobody = user == OPERATOR and self._grounds.access.previews_are_open
        playground = self._grounds.addresses.url(self._record.id, Entrance.PLAYGROUND)
        return {
            "url": f"{self._workspace.url}/" if as_nobody else self.link(Entrance.TEST, user),
            "inspect": self.inspect_token(playground),
        }
