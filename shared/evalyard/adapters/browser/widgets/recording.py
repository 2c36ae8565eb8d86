"""Gathers what a page does during a call: the reports of media.js, its uploads and its bubbles."""

import base64
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright.async_api import Page

from evalyard.adapters.browser.widgets.panel import Panel
from evalyard.adapters.browser.widgets.session_ids import watch_session_ids
from evalyard.core.browser import pcm
from evalyard.core.browser.call_tasks import RETURNED, SENT
from evalyard.core.browser.calls import Bubble, Call, Playback, Traffic, View
from evalyard.core.browser.widgets import SessionSource

LONGEST_SOUND = 120 * pcm.BYTES_PER_SECOND

_MOST_EVENTS = 5_000
_MOST_SOURCES = 50
_TOTALS = ("audio_packets_sent", "video_frames_sent", "video_frames_decoded", "picture_changes")
_BUBBLES = """(all, user) => all.slice(0, 50)
    .map((one) => ({role: one.matches(user) ? "user" : "agent", text: one.innerText.trim().slice(0, 10000)}))
    .filter((bubble) => bubble.text)"""


class CallRecording:
    """What was sent is the audio published over WebRTC, or else the binary messages of a WebSocket."""

    def __init__(self, webrtc: bool) -> None:
        self.call = Call(began_at=time.time())
        self._webrtc = webrtc
        self._session_ids: Iterable[str] = ()
        self._sounds: dict[tuple[str, str], bytearray] = defaultdict(bytearray)
        self._audible: Counter[tuple[str, str]] = Counter()
        self._frames: dict[str, Traffic] = {}
        self._looked_at = self.call.began_at

    async def attach(self, page: Page, where: SessionSource) -> None:
        """Call it before the page loads."""
        self._session_ids = watch_session_ids(page, where)
        if not self._webrtc:
            page.on("websocket", lambda socket: socket.on("framesent", lambda data: self._upload(socket.url, data)))
        await page.expose_function("evalyardMedia", lambda event: self._take(event))
        await page.add_init_script(path=Path(__file__).with_name("media.js"))

    def note(self, **fields: object) -> None:
        self.call = self.call.model_copy(update=fields)

    async def look(self, panel: Panel) -> None:
        selectors, asked_at = panel.embedding.selectors, time.time()
        found = panel.visible(selectors.user_bubble).or_(panel.visible(selectors.agent_bubble))
        bubbles = [Bubble(**one) for one in await found.evaluate_all(_BUBBLES, selectors.user_bubble)]
        if bubbles != (self.call.views[-1].bubbles if self.call.views else []):
            self._append("views", View(after=self._looked_at, at=time.time(), bubbles=bubbles))
        self._looked_at = asked_at
        self.note(session_ids=list(self._session_ids)[:10])

    def media(self) -> dict[str, bytes]:
        """In each direction, the source with the most to hear."""
        quietest_first = sorted(self._sounds, key=lambda key: (self._audible[key], len(self._sounds[key])))
        return {key[0]: bytes(self._sounds[key]) for key in quietest_first}

    def _upload(self, address: str, data: str | bytes) -> None:
        if isinstance(data, bytes):
            self._keep(SENT, address, data)

    def _take(self, event: Any) -> None:
        # The page can call this too, with anything.
        with suppress(ValueError, TypeError, KeyError):
            match event:
                case {"type": "device", "kind": "audio" | "video" as kind}:
                    self.note(devices=self.call.devices | {kind: time.time()})
                case {"type": "denial", "reason": str(reason)}:
                    self.note(denial=reason[:200])
                case {"type": "worklet"}:
                    self.note(worklet=True)
                case {"type": "opaque_sound"}:
                    self._append("playbacks", Playback(at=event["at"], how="media element"))
                case {"type": "sound", "how": str(how), "source": str(source), "pcm": str(data)}:
                    self._hear(event["at"], how[:50], source, base64.b64decode(data))
                case {"type": "traffic", "frame": str(frame)}:
                    self._count(frame, Traffic(**{name: event[name] for name in Traffic.model_fields}))

    def _hear(self, at: float, how: str, source: str, sound: bytes) -> None:
        if how == "published":
            if self._webrtc:
                self._keep(SENT, source, sound)
        elif self._keep(RETURNED, source, sound) >= pcm.FEWEST_AUDIBLE:
            self._append("playbacks", Playback(at=at, how=how))

    def _keep(self, name: str, source: str, sound: bytes) -> int:
        audible = pcm.audible(sound[:LONGEST_SOUND])
        if (name, source) in self._sounds or len(self._sounds) < _MOST_SOURCES:
            kept = self._sounds[name, source]
            kept += sound[: LONGEST_SOUND - len(kept)]
            self._audible[name, source] += audible
        return audible

    def _count(self, frame: str, sample: Traffic) -> None:
        self._frames[frame] = sample
        totals = {name: sum(getattr(one, name) for one in self._frames.values()) for name in _TOTALS}
        connected = any(one.connected for one in self._frames.values())
        self._append("traffic", Traffic(at=sample.at, connected=connected, **totals))

    def _append(self, field: str, event: object) -> None:
        if len(events := getattr(self.call, field)) < _MOST_EVENTS:
            self.note(**{field: [*events, event]})
